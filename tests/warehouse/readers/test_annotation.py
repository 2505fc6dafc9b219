import pandas as pd
import pytest

from arrayhouse.warehouse.readers.gene_sets import gene_sets_from_frame, read_gene_sets
from arrayhouse.warehouse.readers.genes import read_genes
from arrayhouse.warehouse.readers.probes import probe_map_from_frame, read_probe_map
from tests.warehouse.readers.examples import FAMILY, PLATFORM, genes_of, refused, tabbed

GENES = [("a", "11", "AA"), ("a", "12", "BB"), ("b", None, None)]
SAME_MAP = {
    "plain": "probe,entrez_id,symbol\na,11,AA\na,12,BB\nb,NA,NA\n",
    "from pandas": ",probe,entrez_id,symbol\n0,a,11.0,AA\n1,a,12.0,BB\n2,b,,\n",
    "NetAffx": '#%chip_type=X\n"Probe Set ID","Gene Symbol","Entrez Gene"\n'
    '"a","AA /// BB","11 /// 12"\n"b","---","---"\n',
    "GEO annot": tabbed(
        "^Annotation\n!platform_table_begin\nID|Gene symbol|Gene ID\na|AA///BB|11///12\nb||\n"
        "!platform_table_end\n"
    ),
    "Agilent": tabbed("#ID = spot\nID|GENE|GENE_SYMBOL|GENE_NAME\na|11|AA|x y\na|12|BB|y z\nb\n"),
    "Illumina": tabbed("ID|ILMN_Gene|Entrez_Gene_ID|Symbol\na|X|11|AA\na|Y|12|BB\nb|||\n"),
    "gene_assignment": "ID\tprobeset_id\tgene_assignment\na\ta\tNM_1 // AA // one // 1p1 // 11 /// "
    "NM_2 // AA // one // 1p1 // 11 /// NM_3 // BB // two // --- // 12\nb\tb\t---\n",
}

GENE_INFO_HEADER = "#tax_id GeneID Symbol LocusTag Synonyms dbXrefs chromosome map_location "
GENE_INFO_ROW = "10090\t11\tAa\t-\tA1|A2\tMGI:1|Ensembl:ENSMUSG01\t6\t6 F3|6 63 cM\tfirst"

SETS = {"one": ["AA", "BB", "CC"], "two": ["BB"]}
SAME_SETS = {
    "GMT": "one\tthe first\tAA\tBB\tCC\tAA\ntwo\t\tBB\t\n",
    "GMT with weights": "one\t\tAA,1.0\tBB,1.0\tCC,0.5\ntwo\t\tBB,1.0\n",
    "GMX": "one\ttwo\nna\tna\nAA\tBB\nBB\t\nCC\t\n",
    "GMX with terse descriptions": "one\ttwo\nx\ty\nAA\tBB\nBB\nCC\n",
    "pairs": "one\tAA\none\tBB\ntwo\tBB\none\tCC\n",
    "pairs below a title": "My sets\n\ngene;set\nAA;one\nBB;one\nCC;one\nBB;two\n",
    "lists": 'pathway,genes\none,"AA, BB, CC"\ntwo,BB\n',
}


@pytest.mark.parametrize("content", SAME_MAP.values(), ids=SAME_MAP)
def test_probe_maps_have_a_row_per_probe_and_gene(save, content):
    assert genes_of(read_probe_map(save(content))) == GENES


def test_symbols_are_paired_with_ids_only_if_the_counts_agree(save):
    path = save("ID\tGene Symbol\tGene ID\na\tAA /// BB /// CC\t11 /// 12\n")
    assert genes_of(read_probe_map(path)) == [("a", "11", None), ("a", "12", None)]


def test_a_probe_map_keeps_bands_and_ensembl_ids(save):
    found = read_probe_map(save("ID\tEnsembl\tCYTOBAND\na\tENSG01.4\ths|Xq28|Yq12\n"))
    assert (found.ensembl_ids, found.locations) == (["ENSG01"], ["Xq28|Yq12"])


@pytest.mark.parametrize("content", [PLATFORM, FAMILY])
def test_a_soft_file_names_its_platform_and_organism(save, content):
    found = read_probe_map(save(content))
    assert (found.platform, found.organism, len(found.probes)) == ("GPL1", "Mus musculus", 4)


def test_a_probe_map_comes_from_a_frame():
    frame = pd.DataFrame({"entrez": [11, 12, None], "symbol": ["AA", "BB", None]}, ["a", "a", "b"])
    assert genes_of(probe_map_from_frame(frame)) == GENES


@pytest.mark.parametrize("header", [GENE_INFO_HEADER + "description a b c d e f g\n", ""])
def test_gene_info_is_read_with_or_without_its_header(save, header):
    genes = read_genes(save(header.replace(" ", "\t") + GENE_INFO_ROW + "\t-" * 7 + "\n"))
    assert (genes.gene_ids, genes.symbols, genes.names) == (["11"], ["Aa"], ["first"])
    assert (genes.aliases, genes.ensembl_ids) == ([["A1", "A2"]], [["ENSMUSG01"]])
    assert (genes.locations, genes.organism) == (["6 F3|6 63 cM"], "Mus musculus")


def test_hgnc_genes_go_by_entrez_id_where_they_have_one(save):
    content = (
        "hgnc_id\tsymbol\tstatus\tlocation\talias_symbol\tprev_symbol\tentrez_id\n"
        'HGNC:1\tAA\tApproved\t1p1\t"A1|A2"\tA0\t11\n'
        "HGNC:2\tBB\tApproved\t\t\t\t\nHGNC:3\tCC\tEntry Withdrawn\t\t\t\t\n"
    )
    genes = read_genes(save(content))
    assert (genes.gene_ids, genes.locations) == (["11", "HGNC:2"], ["1p1", None])
    assert (genes.aliases, genes.organism) == ([["A1", "A2", "A0"], []], "Homo sapiens")


@pytest.mark.parametrize("header", ["#chrom\tchromStart\tchromEnd\tname\tgieStain\n", ""])
def test_cytobands_are_read_with_or_without_a_header(save, header):
    bands = read_genes(save(header + "chr1\t0\t5e+01\tp1.1\tgneg\nchrM\t0\t9\t\tgneg\n"))
    assert (bands.chromosomes, bands.names) == (["1", "M"], ["p1.1", None])
    assert (bands.starts, bands.ends, bands.stains) == ([0, 0], [50, 9], ["gneg", "gneg"])


@pytest.mark.parametrize("content", SAME_SETS.values(), ids=SAME_SETS)
def test_gene_sets_are_the_same_in_every_format(save, content):
    assert read_gene_sets(save(content)).members == SETS


def test_sets_of_equal_size_are_oriented_by_their_descriptions(save):
    rows = [["one", "na", "AA"], ["two", "a set", "BB"], ["three", "na", "CC"]]
    for table in (rows, zip(*rows, strict=True)):
        sets = read_gene_sets(save("".join("\t".join(row) + "\n" for row in table)))
        assert sets.members == {"one": ["AA"], "two": ["BB"], "three": ["CC"]}
        assert sets.descriptions == {"two": "a set"}


def test_gene_sets_come_from_a_frame():
    frame = pd.DataFrame({"gene_id": [11, 12, 12], "note": "x", "set_name": ["a", "a", "b"]})
    assert gene_sets_from_frame(frame).members == {"a": ["11", "12"], "b": ["12"]}


@pytest.mark.parametrize(
    ("reader", "content", "message"),
    [
        (read_probe_map, "ID\tGB_ACC\na\tX1\n", "names no genes.* has ID, GB_ACC"),
        (read_probe_map, "ID,symbol,entrez\na,AA,11\nb,B", "line 3: .*cut off"),
        (read_probe_map, PLATFORM + PLATFORM.replace("GPL1", "GPL2"), "has GPL1, GPL2"),
        (read_genes, "a,b\n1,2\n", "not a gene or cytoBand table"),
        (read_genes, "tax_id,GeneID,Symbol\n9606,1,A\n10090,2,B\n", "mixes organisms"),
        (read_genes, "chr1\t0\t50\tp1\tgneg\nchr1\t50\n", "line 2: a band needs"),
        (read_gene_sets, "one\tna\tAA\none\tna\tBB\n", "repeats the set names one"),
        (read_gene_sets, "AA\nBB\nCC\n", "has one column"),
    ],
)
def test_bad_annotation_is_refused_with_the_cause(save, reader, content, message):
    with refused(message):
        reader(save(content))
