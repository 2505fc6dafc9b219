"""One probe per gene, chosen without looking at the labels."""

from collections.abc import Sequence

import numpy as np

from arrayhouse.analytics.arrays import Floats, Integers
from arrayhouse.analytics.parallel import run_row_blocks


def standard_deviations(values: Floats) -> Floats:
    """Each row's standard deviation over the values that it has; NaN under two values."""
    variances: Floats = np.full(len(values), np.nan)

    def measure(rows: slice) -> None:
        block = values[rows]
        counts = np.full(len(block), block.shape[1])
        centred = block - block.mean(axis=1, keepdims=True)
        if np.isnan(centred[:, 0]).any():
            present = ~np.isnan(block)
            counts = present.sum(axis=1)
            means = np.where(present, block, 0).sum(axis=1) / np.maximum(counts, 1)
            centred = np.where(present, block - means[:, None], 0)
        squares = np.einsum("ij,ij->i", centred, centred)
        np.divide(squares, counts - 1, out=variances[rows], where=counts > 1)

    run_row_blocks(measure, *values.shape)
    return variances**0.5


def choose_representatives(
    deviations: Floats, probes: Sequence[str], genes: Sequence[str | None]
) -> Integers:
    """The rows of each gene's most variable probe, in order of probe id.

    `genes` is None where a probe maps to no gene or to several. Controls never represent a gene.
    """
    # Rounded, so that equally variable probes tie, and go by id, whatever the order of the sums.
    spread = np.nan_to_num(deviations, nan=-1).round(12).tolist()
    best: dict[str, int] = {}
    for row in sorted(range(len(probes)), key=probes.__getitem__):
        gene = genes[row]
        if gene is None or probes[row][:4].upper() == "AFFX":
            continue
        if gene not in best or spread[row] > spread[best[gene]]:
            best[gene] = row
    return np.array(sorted(best.values(), key=probes.__getitem__), dtype=np.int64)


def most_variable(deviations: Floats, rows: Integers, quantile: float) -> Integers:
    """Those of `rows` whose standard deviation exceeds that quantile among them."""
    measured = rows[~np.isnan(deviations[rows])]
    if not measured.size:
        return measured
    return measured[deviations[measured] > np.quantile(deviations[measured], quantile)]
