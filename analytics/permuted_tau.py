"""Every set's tau under many arrangements at once, in double or in single precision."""

import copy
import math
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from arrayhouse.analytics.arrays import Floats
from arrayhouse.analytics.permuted_t import Panel, Reals
from arrayhouse.analytics.set_statistics import Shift

BLOCK = 64
"""Arrangements per matrix product: enough for BLAS's full speed, and few enough for the cache."""

_SINGLE_ROUNDING = 2.0**-24


class SetScorer:
    """Turns rearranged directions into tau. `membership` follows the panels' order of genes."""

    def __init__(self, panels: list[Panel], membership: csr_array, shift: Shift) -> None:
        self.panels = panels
        self.shift = shift
        self.genes = membership.shape[1]
        self.samples = panels[0].residuals.shape[1]
        self.dtype: type[np.floating[Any]] = np.float64
        self.factors = _summation_factors(membership)
        self.sizes = np.diff(membership.indptr).astype(np.float64)
        self.scale = np.sqrt(panels[0].complete_df / self.sizes)
        self.block = BLOCK * (1 if self.samples < 200 else 2)

    def single_precision(self) -> "SetScorer":
        single = copy.copy(self)
        single.dtype = np.float32
        single.panels = [panel.single_precision() for panel in self.panels]
        single.factors = [factor.astype(np.float32) for factor in self.factors]
        return single

    def rounding_weights(self) -> Floats:
        """Per set, how many times the rounding of one t can show in its tau.

        The terms are the genes' independent errors, the shift's error, which all of them share,
        and the rounding of the running sum.
        """
        shared = self.sizes * (self.shift != "none")
        running = self.sizes**1.5 / math.sqrt(self.samples)
        return np.asarray(self.scale * (2 * np.sqrt(self.sizes) + shared + running))

    def score(self, directions: Floats) -> tuple[Reals, Floats]:
        """Tau as sets x arrangements, and for each arrangement the single-precision rounding.

        Times `rounding_weights`, the latter is a generous allowance for the error of each tau.
        """
        count = directions.shape[2]
        tau = np.empty((len(self.sizes), count), self.dtype)
        centers = np.empty(count, self.dtype)
        rounding = np.empty(count)
        workspace = None
        for start in range(0, count, self.block):
            columns = slice(start, start + self.block)
            block = np.ascontiguousarray(directions[:, :, columns], dtype=self.dtype)
            if workspace is None or workspace.t.shape[1] != block.shape[2]:
                workspace = _Workspace(self, block.shape[2])
            rounding[columns] = self._rounding(workspace.fill(block))
            centers[columns] = workspace.centers()
            sums = workspace.t
            for factor in self.factors:
                sums = factor @ sums
            tau[:, columns] = sums
        if self.shift != "none":
            tau -= self.sizes.astype(self.dtype)[:, None] * centers
        tau *= self.scale.astype(self.dtype)[:, None]
        return tau, rounding

    def _rounding(self, conditioning: float) -> float:
        # A product of unit vectors errs by about sqrt(samples) roundings of its own size, and
        # t's slope in that product is the unexplained share to the power -1.5.
        if not conditioning > 1e-4:
            return math.inf
        largest_product = math.sqrt(max(1 - conditioning, 0.0))
        roundings = 3 + math.sqrt(self.samples) * largest_product
        return _SINGLE_ROUNDING * roundings / math.sqrt(conditioning**3)


class _Workspace:
    """One thread's arrays for a block of arrangements."""

    def __init__(self, scorer: SetScorer, width: int) -> None:
        self.scorer = scorer
        self.t = np.empty((scorer.genes, width), scorer.dtype)
        tallest = max(len(panel.residuals) for panel in scorer.panels)
        self.scratch = np.empty((tallest, width), scorer.dtype)
        self.transposed = np.empty((width, scorer.genes), scorer.dtype)

    def fill(self, directions: Reals) -> float:
        conditioning = []
        for panel in self.scorer.panels:
            t = self.t[panel.rows]
            conditioning.append(panel.write_t(directions, t, self.scratch[: len(t)]))
            if self.scorer.shift == "median":
                self.transposed[:, panel.rows] = t.T
        return float(np.min(conditioning))

    def centers(self) -> Reals | float:
        if self.scorer.shift == "none":
            return 0.0
        if self.scorer.shift == "mean":
            return np.asarray(self.t.mean(axis=0, dtype=np.float64))
        if self.scorer.dtype is np.float64:
            lower, upper = _middle_values(self.transposed)
            return np.asarray((lower + upper) / 2)
        # Positive floats sort like their bits, and integers partition twice as fast. The lift
        # makes the median positive; where it does not, NaN asks for double precision.
        lift = np.float32(4 / math.sqrt(self.scorer.samples))
        self.transposed += lift
        middle = _middle_values(self.transposed.view(np.int32))
        lower, upper = (bits.view(np.float32) for bits in middle)
        return np.where(lower > 0, ((lower - lift) + (upper - lift)) / 2, np.nan)


def _middle_values(rows: Any) -> tuple[Any, Any]:
    """Each row's two middle values, which coincide for an odd length. Reorders the rows."""
    half, odd = divmod(rows.shape[1], 2)
    # NumPy vectorizes the partition only for a single index along a contiguous axis.
    rows.partition(half, axis=1)
    upper = rows[:, half].copy()
    return upper if odd else rows[:, :half].max(axis=1), upper


def _summation_factors(membership: csr_array) -> list[csr_array]:
    """Matrices that, applied in turn, sum over each set.

    Where sets nest, as bands do, it saves work to first add up genes that share all their sets.
    """
    by_gene = membership.T.tocsr()
    patterns: dict[bytes, int] = {}
    bounds = by_gene.indptr.tolist()
    pattern = np.array(
        [
            patterns.setdefault(by_gene.indices[start:stop].tobytes(), len(patterns))
            for start, stop in pairwise(bounds)
        ]
    )
    of_patterns = membership[:, np.unique(pattern, return_index=True)[1]]
    used = np.flatnonzero(np.diff(by_gene.indptr))
    if of_patterns.nnz + 2 * len(used) >= membership.nnz:
        return [membership]
    shape = (len(patterns), len(pattern))
    return [csr_array((np.ones(len(used)), (pattern[used], used)), shape=shape), of_patterns]
