"""Commands that draw figures and write reports."""

from typing import Annotated

import typer

from arrayhouse.cli import options as o
from arrayhouse.cli.printing import printable


def plot(
    run: Annotated[str, o.argument("An experiment or run.", "RUN")],
    figure: Annotated[str, o.argument("One of the figures listed above.", "FIGURE")],
    output: Annotated[str, o.option("A .png, .svg or .pdf file.", "FILE")],
    term: o.Term = None,
    level: Annotated[
        str | None, o.option("The term's level; by default the first.", "NAME")
    ] = None,
    contrast: Annotated[str | None, o.option("A pick's contrast.", "NAME")] = None,
    other: Annotated[
        str | None, o.option("The fit, contrast or study on the vertical axis.", "NAME")
    ] = None,
    gene: Annotated[str | None, o.option("A symbol, gene id or probe.", "NAME")] = None,
    set: Annotated[o.Many, o.option("A band or gene set; repeatable.", "NAME")] = None,
    sets: Annotated[str | None, o.option(o.SETS_HELP, "CHOICE")] = None,
    study: Annotated[o.Many, o.option("A compared run; give one or two.", "RUN")] = None,
    sample: Annotated[o.Many, o.option("Only this sample; repeatable.", "ID")] = None,
    where: o.Where = None,
    color: Annotated[
        o.Many,
        typer.Option(
            "--color", "--by", help="Group by this variable; repeatable in heatmaps.", metavar="VAR"
        ),
    ] = None,
    top: Annotated[int | None, o.option("How many to name or show.", "N")] = None,
    db: o.Db = None,
) -> None:
    """Draw a figure.

    \b
    experiment:     distributions, correlation, pca
    fit:            volcano, pvalues, mean-difference, gene, versus
    diagnosed fit:  residuals, heatmap, noise, cooks, set-cooks, leverage
    set test:       ideogram, dotplot, null
    pick:           difference, density, contrasts, heatmap
    comparison:     forest, concordance, versus
    """
    arguments = {name: value for name, value in locals().items() if name != "db"}
    with o.opened(db) as warehouse:
        warehouse.plot(**arguments)
    print(printable(f"Wrote {output}"))


def report(
    name: Annotated[list[str], o.argument("An experiment or run; or several.", "NAME")],
    output: Annotated[str, o.option("The .html file to write.", "FILE")],
    db: o.Db = None,
) -> None:
    """Write a self-contained HTML report.

    A run's report includes the diagnostics and set tests derived from it.
    """
    with o.opened(db) as warehouse:
        warehouse.report(name, output)
    print(printable(f"Wrote {output}"))
