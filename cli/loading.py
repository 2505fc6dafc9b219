"""Commands that load data."""

from typing import Annotated

from arrayhouse.cli import options as o

Samples = Annotated[
    str | None, o.option("Sample sheet: text, xlsx, CLS, SDRF or a GEO file.", "FILE")
]
Probes = Annotated[str | None, o.option("Probe map: GPL, NetAffx, .chip or a plain table.", "FILE")]
Derive = Annotated[o.Many, o.option("New variable from a SQL expression; repeatable.", "VAR=SQL")]
Decimal = Annotated[str | None, o.option("Decimal mark, where a file leaves it in doubt.", ".|,")]


def demo(db: o.Db = None) -> None:
    """Analyse the bundled leukaemia study.

    Its experiment and runs are named demo_..., and nothing else in the warehouse is touched.
    """
    o.call("demo", locals())


def ingest(
    files: Annotated[list[str], o.argument("Files of arrays, or a GEO accession.", "FILE...")],
    experiment: Annotated[str, o.option("Name for the experiment.", "NAME")],
    samples: Samples = None,
    probes: Probes = None,
    scale: Annotated[
        str | None, o.option("Scale of the values; else judged from them.", "log2|linear")
    ] = None,
    platform: Annotated[
        str | None, o.option("Name the platform, or pick one of several.", "GPL96")
    ] = None,
    organism: o.Organism = None,
    derive: Derive = None,
    layout: Annotated[
        str,
        o.option("Probes in rows, samples in rows, or a row per value.", "wide|transposed|long"),
    ] = "wide",
    sheet: Annotated[str | None, o.option("The worksheet that holds the matrix.", "NAME")] = None,
    decimal: Decimal = None,
    append: Annotated[bool, o.flag("--append", "Add the arrays to the experiment.")] = False,
    replace: o.Replace = False,
    dry_run: Annotated[bool, o.flag("--dry-run", "Describe the files, and store nothing.")] = False,
    db: o.Db = None,
) -> None:
    """Load arrays as an experiment.

    The format is recognised from the content.
    """
    o.call("ingest", locals())


def annotate(
    experiment: o.Experiment,
    samples: Samples = None,
    probes: Probes = None,
    derive: Derive = None,
    organism: o.Organism = None,
    decimal: Decimal = None,
    db: o.Db = None,
) -> None:
    """Add sample variables or a probe map to an experiment."""
    o.call("annotate", locals())


def genes(
    file: Annotated[
        str, o.argument("NCBI gene_info, HGNC, UCSC cytoBand or a plain table.", "FILE")
    ],
    organism: o.Organism = None,
    db: o.Db = None,
) -> None:
    """Load a gene table or band coordinates.

    Human genes are built in.
    """
    o.call("genes", locals())


def sets(
    name: Annotated[str, o.option("Name for the collection.", "COLLECTION")],
    file: Annotated[
        str | None, o.argument("GMT, GMX, or two columns: set and gene.", "FILE")
    ] = None,
    organism: o.Organism = None,
    from_pick: Annotated[
        str | None, o.option("Save a pick's genes instead of a file's.", "RUN")
    ] = None,
    min_score: Annotated[
        float | None, o.option("Its genes beyond this score, not the picked ones.", "X")
    ] = None,
    replace: o.Replace = False,
    db: o.Db = None,
) -> None:
    """Store a collection of gene sets."""
    o.call("sets", locals())
