"""Statistics that people add to a matrix, as columns beside it or rows below it."""

from collections.abc import Sequence

from arrayhouse.warehouse.readers import names

_DESCRIPTIVE = frozenset(
    {"mean", "average", "avg", "median", "stdev", "stddev", "standarddeviation", "variance"}
)
_OF_A_TEST = frozenset(
    {"logfc", "log2fc", "log2foldchange", "aveexpr", "adjpval", "basemean", "lfcse"}
)
# Arrays and genes have these names too, so they count only after a sure statistic.
_DOUBTFUL = frozenset({"sd", "std", "se", "sem", "cv", "var", "min", "max", "sum", "total", "stat"})


def statistic_columns(header: Sequence[str]) -> set[int]:
    """Where the columns are that summarise or test the arrays."""
    simple = list(map(names.simplified, header))
    is_tested = not _OF_A_TEST.isdisjoint(simple) or ("t" in header and "pvalue" in simple)
    found: set[int] = set()
    for at, (name, word) in enumerate(zip(header, simple, strict=True)):
        is_sure = word in _DESCRIPTIVE or word in _OF_A_TEST or (is_tested and name == "t")
        if is_sure or (
            at - 1 in found
            and (word in _DOUBTFUL or names.is_quality(name) or (is_tested and name in ("B", "F")))
        ):
            found.add(at)
    return found


def first_summary_row(ids: Sequence[str]) -> int:
    """Where the totals, means and the like start that end a table; its length if there are none."""
    start = len(ids)
    for at in reversed(range(len(ids))):
        word = names.simplified(ids[at])
        if names.is_summary(word) or word in _DESCRIPTIVE or ids[at] in ("SD", "Min"):
            start = at
        elif word not in _DOUBTFUL:
            break
    return start
