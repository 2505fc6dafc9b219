"""Commands that compute runs."""

from typing import Annotated

from arrayhouse.cli import options as o
from arrayhouse.warehouse.requests import DEFAULT_MIN_SIZE, DEFAULT_PERMUTATIONS, DEFAULT_SEED


def fit(
    experiment: o.Experiment,
    formula: Annotated[str, o.argument("Such as '~ group + age + factor(batch)'.", "FORMULA")],
    name: o.RunName,
    where: o.Where = None,
    ref: o.Ref = None,
    filter: Annotated[
        float | None,
        o.option("Fit one probe per gene, without this share of the least variable.", "F"),
    ] = None,
    transform: Annotated[
        str | None, o.option("By default it follows from the scale.", "none|log2|normal-scores")
    ] = None,
    trend: Annotated[
        bool, o.flag("--trend", "Let the prior variance follow mean expression.")
    ] = False,
    contrast: Annotated[
        o.Many, o.option("Such as 'stage=(II + III)/2 - I'; repeatable.", "VAR=WEIGHTS")
    ] = None,
    pairwise: Annotated[
        o.Many, o.option("Contrast every pair of levels; repeatable.", "VAR")
    ] = None,
    block: Annotated[
        str | None, o.option("Adjust for pairs or blocks, and permute within them.", "VAR")
    ] = None,
    exclude: Annotated[o.Many, o.option("Leave out a sample; repeatable.", "SAMPLE")] = None,
    fill: Annotated[
        o.Many, o.option("Fill missing values for this run; repeatable.", "[SAMPLE:]VAR=VALUE")
    ] = None,
    replace: o.Replace = False,
    db: o.Db = None,
) -> None:
    """Fit a linear model to every probe."""
    o.call("fit", locals())


def diagnose(
    fit: o.Fit,
    sets: Annotated[
        o.Many, o.option(o.SETS_HELP + " Repeatable; by default bands.", "CHOICE")
    ] = None,
    genes: Annotated[
        bool, o.flag("--genes", "Also store the values per probe and sample.")
    ] = False,
    min_size: o.MinSize = DEFAULT_MIN_SIZE,
    seed: o.Seed = DEFAULT_SEED,
    db: o.Db = None,
) -> None:
    """Find unusual arrays, and variables that a fit leaves out."""
    o.call("diagnose", locals())


def test(
    fit: o.Fit,
    name: o.RunName,
    term: o.Term = None,
    level: o.Level = None,
    sets: o.Sets = "bands",
    shift: Annotated[
        str, o.option("What is subtracted from every t.", "median|mean|none")
    ] = "median",
    permutations: Annotated[int, o.option("0 stores tau alone.", "N")] = DEFAULT_PERMUTATIONS,
    seed: o.Seed = DEFAULT_SEED,
    min_size: o.MinSize = DEFAULT_MIN_SIZE,
    block: Annotated[str | None, o.option("Permute only within these blocks.", "VAR")] = None,
    replace: o.Replace = False,
    db: o.Db = None,
) -> None:
    """Test bands or gene sets by permutation."""
    o.call("test", locals())


def pick(
    experiment: o.Experiment,
    name: o.RunName,
    by: Annotated[
        o.Many, o.option("Factor of the conditions; repeatable. Else each array is one.", "VAR")
    ] = None,
    ref: o.Ref = None,
    order: Annotated[
        o.Many, o.option("Order of a factor's levels; repeatable.", "VAR=A,B,C")
    ] = None,
    contrast: Annotated[
        o.Many, o.option("Own weights, such as 'late=C - (A + B)/2'; repeatable.", "NAME=WEIGHTS")
    ] = None,
    additive: Annotated[bool, o.flag("--additive", "Leave out the interactions.")] = False,
    where: o.Where = None,
    alpha: Annotated[float, o.option("Family-wise error rate.", "P")] = 0.05,
    alternative: Annotated[
        str, o.option("Which changes count.", "two-sided|greater|less")
    ] = "two-sided",
    top: Annotated[
        int | None, o.option("Pick this many per contrast, whatever their p.", "N")
    ] = None,
    transform: Annotated[
        str, o.option("How values become scores.", "normal-scores|log")
    ] = "normal-scores",
    offset: Annotated[float, o.option("Added before taking logs.", "X")] = 0.0,
    pooled_ranks: Annotated[bool, o.flag("--pooled-ranks", "Rank all arrays together.")] = False,
    variance: Annotated[
        str | None, o.option("By default shrunken with replicates.", "shrunken|smooth")
    ] = None,
    monotone: Annotated[bool, o.option("Make the spread fall with intensity.")] = True,
    pooled_spread: Annotated[
        bool, o.flag("--pooled-spread", "One spread for all contrasts.")
    ] = False,
    replace: o.Replace = False,
    db: o.Db = None,
) -> None:
    """Pick changed genes, even without replicates."""
    o.call("pick", locals())


def compare(
    runs: Annotated[list[str], o.argument("Two or more fits, set tests or picks.", "RUN...")],
    name: o.RunName,
    term: o.Term = None,
    level: o.Level = None,
    reference: Annotated[
        str | None, o.option("Only the effect with this reference.", "NAME")
    ] = None,
    method: Annotated[str, o.option("How fits are pooled.", "reml|dl|fixed")] = "reml",
    map: Annotated[
        o.Many, o.option("Rename a term or level; repeatable.", "[RUN:]THEIRS=OURS")
    ] = None,
    top: Annotated[int, o.option("Length of the top lists.", "N")] = 100,
    concordance_only: Annotated[
        bool, o.flag("--concordance-only", "Do not pool; the runs may then share arrays.")
    ] = False,
    replace: o.Replace = False,
    db: o.Db = None,
) -> None:
    """Pool runs across experiments, and measure their concordance.

    The first run sets the direction.
    """
    o.call("compare", locals())


def batch(
    plan: Annotated[str, o.argument("The plan.", "PLAN.toml")],
    scheduler: Annotated[str | None, o.option("Compute on this Dask cluster.", "ADDRESS")] = None,
    replace: Annotated[
        bool, o.flag("--replace", "Also replace what was made or changed by hand.")
    ] = False,
    db: o.Db = None,
) -> None:
    """Carry out a plan, skipping what is up to date."""
    o.call("batch", locals())


def refresh(db: o.Db = None) -> None:
    """Recompute the runs whose input has changed."""
    o.call("refresh", locals())
