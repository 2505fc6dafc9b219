"""What a column holds, judging by its header."""

import re
from collections.abc import Iterable, Sequence

# Each list holds `simplified` headers, the most telling first.
PROBE = (
    *("idref", "probesetid", "probeset", "probesets", "probeid", "probe", "probes", "id"),
    *("probename", "probesetname", "transcriptclusterid", "ilmnid", "affyid", "affymetrixid"),
    *("reporteridentifier", "reportername", "reporterref", "compositeelementref"),
    *("compositeelementname", "featureid", "feature", "rownames", "rid"),
)
SAMPLE = (
    *("sampleid", "sample", "samplename", "samples", "samplenames", "arrayid", "array"),
    *("arrayname", "geoaccession", "gsm", "id", "assayname", "hybridizationname", "filename"),
    *("celfile", "file", "name", "rownames", "cid"),
)
GENE_ID = (
    *("entrezgeneid", "entrezid", "entrezgene", "entrez", "ncbigeneid", "ncbigene", "geneid"),
    *("entrezgeneids", "ncbigeneformerlyentrezgeneid", "ncbigeneidsuppliedbyncbi", "prgeneid"),
    *("locuslinkid", "locuslink", "llid", "egid", "geneids"),
)
SYMBOL = (
    *("genesymbol", "symbol", "genesymbols", "symbols", "approvedsymbol", "hgncsymbol"),
    *("hugosymbol", "mgisymbol", "markersymbol", "officialsymbol", "officialgenesymbol"),
    *("prgenesymbol", "externalgenename", "ilmngene"),
)
ENSEMBL = ("ensemblgeneid", "ensembl", "ensemblid", "ensemblgene", "genestableid", "ensemblids")
LOCATION = (
    *("maplocation", "cytoband", "chromosomallocation", "chromosomelocation", "map"),
    *("cytogeneticlocation", "cytogeneticband", "location", "band"),
)
VALUE = (
    *("value", "values", "expression", "expr", "exprs", "signal", "intensity", "rma", "mas5"),
    *("expressionvalue", "signalintensity", "normalizedsignal", "logratio", "log2ratio"),
)

_ANNOTATION = frozenset(
    {
        *PROBE,
        *GENE_ID,
        *SYMBOL,
        *ENSEMBL,
        *LOCATION,
        *("gene", "genes", "name", "title", "description", "definition", "identifier", "gi"),
        *("accession", "gbacc", "chr", "chrom", "chromosome", "strand", "start", "end", "stop"),
        *("position", "length", "width", "gccontent", "omim", "taxid", "row", "col"),
        *("column", "block", "index", "controltype", "spotid", "cloneid", "targetid", "gweight"),
        *("arrayaddressid", "featurenum", "systematicname", "note", "notes", "comment"),
        *("comments", "annotation", "synonyms", "aliases", "orf", "sequence", "seqname"),
        *("logfc", "log2fc", "foldchange", "log2foldchange", "aveexpr", "fdr", "qvalue", "padj"),
        *("pmid", "pubmed", "pubmedid", "hgncid", "mgiid", "totalprobes", "searchkey"),
    }
)
_ANNOTATION_PATTERN = re.compile(
    r"entrez|unigene|refseq|genbank|locuslink|swissprot|uniprot"
    r"|^(gene|probe|transcript|chrom|chromosome|chr|tx)_?"
    r"(name|title|description|type|biotype|length|start|end|stop|position|sequence|assignment|id)"
    r"|^(start|end|stop)(pos|position|bp)$"
)
_ID_PATTERN = re.compile(r"(?i:[\W_]ids?$|^ncbi)|[a-z]I[Dd]s?$")
_ALSO_SAMPLE_NAMES = re.compile(
    r"flag|call|^(gi|col|row|map|band|start|end|stop|block|index)$|.ids?$", re.IGNORECASE
)
_QUALIFIER = "(raw|norm|mean|median|avg|net|gene|processed|bgsub|corrected|level|quantile|[gr])"
_QUANTITY = re.compile(
    rf"{_QUALIFIER}*((values?|signal|intensit(y|ies)|expr(s|ession)?|normali[sz]ed|ratio|counts?"
    rf"|log(2|10)?|(gc|f)?rma|mas5|plier|vsn|abundance){_QUALIFIER}*)+"
)
_SUMMARY_ROWS = frozenset({"total", "totals", "grandtotal", "sum", "mean", "average", "median"})
_QUALITY_PATTERN = re.compile(
    r"detection|(^|[\W_])(p[\W_]?val(ue)?s?|(abs|pa|present)?[\W_]?calls?|flags?)([\W_]\d+)?\W*$"
    r"|bead_std|avg_nbeads|narrays|array_stdev|(^|[\W_])(min|max)_signal|stat[\W_]pairs",
    re.IGNORECASE,
)


def simplified(name: str) -> str:
    """`name` without the case, spaces and punctuation in which files differ."""
    return re.sub(r"[\W_]", "", name.casefold())


def positions(header: Sequence[str], wanted: Iterable[str]) -> list[int]:
    """Where the columns named in `wanted` are, the most telling first."""
    found = {simplified(name): at for at, name in reversed(list(enumerate(header)))}
    return [found[name] for name in wanted if name in found]


def position(header: Sequence[str], wanted: Iterable[str]) -> int | None:
    """Where the most telling of the columns named in `wanted` is."""
    return next(iter(positions(header, wanted)), None)


def is_annotation(name: str) -> bool:
    """Whether a column of this name describes probes."""
    simple = simplified(name)
    return simple in _ANNOTATION or bool(_ANNOTATION_PATTERN.search(simple)) or ends_in_id(name)


def could_name_a_sample(name: str) -> bool:
    """Whether this name of an annotation or a call is also given to samples, as `FLAG_1` is."""
    return _ALSO_SAMPLE_NAMES.search(name) is not None and position([name], GENE_ID) is None


def is_summary(row_id: str) -> bool:
    """Whether a last row with this id is a spreadsheet's total or average."""
    return simplified(row_id) in _SUMMARY_ROWS


def is_id(name: str) -> bool:
    """Whether a column of this name can hold the ids of probes, genes or samples."""
    return is_annotation(name) or simplified(name) in SAMPLE


def ends_in_id(name: str) -> bool:
    """Whether this is a name like `patient_id`."""
    return _ID_PATTERN.search(name) is not None


def is_quantity(name: str) -> bool:
    """Whether this header says what was measured, as `gProcessedSignal` does, and not in what."""
    return _QUANTITY.fullmatch(simplified(name)) is not None


def is_quality(name: str) -> bool:
    """Whether a column of this name holds calls, detection p-values or the like."""
    return _QUALITY_PATTERN.search(name) is not None


def made_unique(names: Sequence[str], *, reserved: Iterable[str] = ()) -> list[str]:
    """`names` with `_2`, `_3` and so on added to those already used, ignoring case."""
    taken = {name.casefold() for name in reserved}
    unique = []
    for name in names:
        candidate, count = name, 1
        while candidate.casefold() in taken:
            count += 1
            candidate = f"{name}_{count}"
        taken.add(candidate.casefold())
        unique.append(candidate)
    return unique
