"""The scientific names of the organisms that arrays are commonly made for."""

_BY_TAX_ID = {
    "3702": "Arabidopsis thaliana",
    "4530": "Oryza sativa",
    "4577": "Zea mays",
    "4896": "Schizosaccharomyces pombe",
    "4932": "Saccharomyces cerevisiae",
    "562": "Escherichia coli",
    "6239": "Caenorhabditis elegans",
    "7227": "Drosophila melanogaster",
    "7955": "Danio rerio",
    "8355": "Xenopus laevis",
    "8364": "Xenopus tropicalis",
    "9031": "Gallus gallus",
    "9544": "Macaca mulatta",
    "9598": "Pan troglodytes",
    "9606": "Homo sapiens",
    "9615": "Canis lupus familiaris",
    "9796": "Equus caballus",
    "9823": "Sus scrofa",
    "9913": "Bos taurus",
    "9940": "Ovis aries",
    "9986": "Oryctolagus cuniculus",
    "10090": "Mus musculus",
    "10116": "Rattus norvegicus",
    "511145": "Escherichia coli",
    "559292": "Saccharomyces cerevisiae",
}


def organism_of(tax_id: str) -> str | None:
    """The scientific name for an NCBI taxonomy id, if it is a common one."""
    return _BY_TAX_ID.get(tax_id)
