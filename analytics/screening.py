"""Settle most arrangements in single precision, and say which ones need double precision.

An arrangement is *clear* when none of its comparisons with the observed statistics comes within
the allowance for rounding. Only clear ones are counted here.
"""

import math
from typing import Any

import numpy as np

from arrayhouse.analytics import kernels
from arrayhouse.analytics.arrays import Booleans, Floats, Integers
from arrayhouse.analytics.permuted_t import Reals
from arrayhouse.analytics.permuted_tau import SetScorer, Workspace, aligned_empty
from arrayhouse.analytics.thresholds import Thresholds, row_counts

_SINGLE_ROUNDING = 2.0**-24
_WORST_CONDITIONING = 1e-4


class Screen(Workspace):
    """A workspace for a single-precision scorer, with compiled loops in place of NumPy's."""

    def __init__(self, scorer: SetScorer) -> None:
        super().__init__(scorer)
        cells = kernels.SEARCH_ROWS * kernels.ROWS_AT_ONCE * scorer.block
        self._search = aligned_empty(cells, np.float32)
        self._sums = {
            id(factor): aligned_empty(factor.shape[0] * scorer.block, np.float32)
            for factor in scorer.factors
        }
        # How many times the rounding of one t can show in a set's tau: through the genes'
        # independent errors, the shift's error, which they share, and the running sum.
        sizes = scorer.sizes
        shared, running = sizes * (scorer.shift != "none"), sizes**1.5 / math.sqrt(scorer.samples)
        self.weights: Floats = scorer.scale * (2 * np.sqrt(sizes) + shared + running)

    def standardize(self, products: Any, available: Any) -> float:
        flat = None if available is None else available.reshape(-1)
        return max(kernels.standardize(products.reshape(-1), flat), 0.0)

    def write_medians(self, t: Any, out: Any) -> None:
        cells = kernels.SEARCH_ROWS * kernels.ROWS_AT_ONCE * len(out)
        kernels.medians(t.reshape(-1), out, self._search[:cells].reshape(kernels.SEARCH_ROWS, -1))

    def sum_rows(self, factor: Any, terms: Any) -> Reals:
        out: Any = self._sums[id(factor)][: factor.shape[0] * terms.shape[1]]
        sums: Any = out.reshape(-1, terms.shape[1])
        kernels.sum_rows(factor.indptr, factor.indices, factor.data, terms, sums)
        return np.asarray(sums)

    def rounding(self, conditioning: Floats) -> Floats:
        """The allowance for the error of one t; times `weights`, for that of each tau.

        A product of unit vectors errs by about sqrt(samples) roundings of its own size, and t's
        slope in that product is the unexplained share to the power -1.5.
        """
        share = np.where(conditioning > _WORST_CONDITIONING, np.minimum(conditioning, 1), np.nan)
        roundings = 3 + np.sqrt(self.scorer.samples * (1 - share))
        return np.asarray(_SINGLE_ROUNDING * roundings / share**1.5)

    def count_clear(self, directions: Floats, thresholds: Thresholds) -> tuple[Integers, Booleans]:
        """The counts of `Thresholds.count` over the clear arrangements, and which those are."""
        # Where single precision breaks down it gives NaN, which is never clear.
        with np.errstate(all="ignore"):
            tau, conditioning = self.score(directions)
            rounding = self.rounding(conditioning)
            # The thresholds are rounded as well.
            weights = self.weights + np.abs(thresholds.observed) + np.abs(thresholds.null_mean)
            largest = thresholds.largest_standardized(tau)
            slack = rounding * ((weights * thresholds.inverse_sd).max() + largest)
            passed = np.searchsorted(thresholds.family_limits, [largest - slack, largest + slack])

            tau -= thresholds.observed.astype(np.float32)[:, None]
            above = tau > 0
            tau *= (1 / weights).astype(np.float32)[:, None]
            clear = (np.abs(tau, out=tau).min(axis=0) > rounding) & (passed[0] == passed[1])
        above &= clear
        upper = row_counts(above)
        lower = np.count_nonzero(clear) - upper
        return np.stack([lower, upper, thresholds.family_counts(largest[clear])]), clear
