"""The robust centre and spread of differences, as smooth curves in average intensity."""

from dataclasses import dataclass

import numpy as np

from arrayhouse.analytics.arrays import Booleans, Floats
from arrayhouse.analytics.errors import AnalysisError
from arrayhouse.analytics.parallel import single_threaded_blas
from arrayhouse.analytics.picking.slices import (
    DEFAULT_SLICES,
    MIN_SLICE_SIZE,
    Slices,
    median_and_spread,
)
from arrayhouse.analytics.picking.spline import MIN_KNOTS, Smoother, choose_knots

MIN_SLICES = 5
MIN_GENES = MIN_SLICES * MIN_SLICE_SIZE
ROUNDING = 1e-12


@dataclass(frozen=True)
class Curves:
    """The centre (contrasts x genes) and the spread (per gene) at each gene's average."""

    center: Floats
    spread: Floats


class CurveFitter:
    """Fits curves to any number of differences that share the same averages."""

    def __init__(
        self, average: Floats, slices: int = DEFAULT_SLICES, monotone: bool = True
    ) -> None:
        if len(average) < MIN_GENES:
            raise AnalysisError(
                f"Only {len(average)} probes can be scored, and learning the spread takes at "
                f"least {MIN_GENES}. Use whole arrays, or fit a linear model instead."
            )
        self._slices = Slices(average, slices)
        self._monotone = monotone
        self._negligible = ROUNDING * np.abs(average).max()
        self._full_smoother = _smoother(self._slices.middles)

    def fit(self, differences: Floats) -> Curves:
        """Give each row of contrasts x genes its own centre, and all rows one spread."""
        slices = self._slices
        arrangements = slices.arrange(differences)
        summaries = [slices.summarize(arranged) for arranged in arrangements]
        medians = np.mean([medians for medians, _ in summaries], axis=0)
        mads = np.mean([mads for _, mads in summaries], axis=0)
        varied = mads > self._negligible
        if np.count_nonzero(varied) < max(MIN_SLICES, slices.count / 2):
            raise AnalysisError(
                "Most probes show exactly the same difference, so there is no spread to score "
                "against. Check whether the arrays are copies, or the values coarsely rounded."
            )

        middles = slices.middles[varied]
        smoother = self._full_smoother if varied.all() else _smoother(middles)
        log_mad = smoother.fit(np.log(mads[varied]))
        spread = np.exp(log_mad.at(slices.positions))
        if self._monotone:
            _force_falling(spread)
        relative_medians = medians[:, varied] / np.exp(log_mad.at(middles))
        shift = np.array([smoother.fit(row).at(slices.positions) for row in relative_medians])

        residuals = (arrangements[0] / spread - shift)[:, None, :]
        if not varied.all():
            residuals = residuals[..., np.repeat(varied, slices.sizes)]
        rescale = median_and_spread(residuals)[1][0]
        curves = Curves(np.empty_like(shift), np.empty_like(spread))
        curves.center[:, slices.order] = shift * spread
        curves.spread[slices.order] = spread * rescale
        return curves


def robust_scores(average: Floats, difference: Floats) -> Floats:
    """`(difference - centre) / spread` along `average`, whatever the order of the genes.

    A gene has no score (NaN) if either number is missing or infinite, or if it is one of a pile
    that shares the lowest or the highest average.
    """
    if average.ndim != 1 or average.shape != difference.shape:
        raise AnalysisError(
            f"There are {average.size} averages and {difference.size} differences; "
            "give two lists with one of each per gene."
        )
    usable = np.isfinite(average) & np.isfinite(difference)
    usable[usable] = ~at_limit_throughout(average[usable, None])
    with single_threaded_blas():
        curves = CurveFitter(average[usable]).fit(difference[None, usable])
    scores = np.full(len(average), np.nan)
    scores[usable] = (difference[usable] - curves.center[0]) / curves.spread
    return scores


def at_limit_throughout(values: Floats) -> Booleans:
    """Rows of a pile that is at the floor of every column, or at the ceiling of every column."""
    piled = np.zeros(len(values), dtype=bool)
    for extreme in (np.fmin, np.fmax):
        rows = np.arange(len(values))
        for column in values.T:
            if len(rows) < MIN_SLICE_SIZE:
                break
            cells = column[rows]
            rows = rows[(cells == extreme.reduce(column)) | np.isnan(cells)]
        piled[rows] |= len(rows) >= MIN_SLICE_SIZE
    return piled


def _smoother(middles: Floats) -> Smoother:
    knots = choose_knots(middles)
    if len(knots) < MIN_KNOTS:
        raise AnalysisError(
            "The average intensities take too few distinct values to draw a curve through. "
            "Use values that are not so coarsely rounded."
        )
    return Smoother(middles, knots)


def _force_falling(spread: Floats) -> None:
    middle = len(spread) // 2
    spread[middle::-1] = np.maximum.accumulate(spread[middle::-1])
    spread[middle:] = np.minimum.accumulate(spread[middle:])
