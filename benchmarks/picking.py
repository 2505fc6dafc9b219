"""Gene picking against the same method written plainly on SciPy's smoothing spline."""

import timeit

import numpy as np
from scipy import stats
from scipy.interpolate import make_smoothing_spline

from arrayhouse.analytics.arrays import Booleans, Floats
from arrayhouse.analytics.picking.contrasts import build_conditions
from arrayhouse.analytics.picking.pick import pick_genes
from benchmarks.picking_errors import null_arrays


def _mad(values: Floats) -> float:
    return float(1.4826 * np.median(np.abs(values - np.median(values))))


def _smooth(x: Floats, y: Floats, at: Floats) -> Floats:
    spline = make_smoothing_spline(x, y)
    inside = np.clip(at, x[0], x[-1])
    return np.asarray(spline(inside) + spline(inside, 1) * (at - inside))


def plain_scores(average: Floats, difference: Floats) -> Floats:
    """The robust centre and spread by their definition, for data without ties or gaps."""
    order = np.argsort(average)
    a, d = average[order], difference[order]
    count = min(400, len(a) // 20)
    slices = np.split(np.arange(len(a)), np.arange(1, count) * (len(a) // count))
    middles = np.array([np.median(a[genes]) for genes in slices])
    medians = np.array([np.median(d[genes]) for genes in slices])
    log_mads = np.log([_mad(d[genes]) for genes in slices])
    smooth = np.exp(_smooth(middles, log_mads, np.concatenate([middles, a])))
    slice_spread, spread = smooth[:count], smooth[count:]
    half = len(a) // 2
    spread[half::-1] = np.maximum.accumulate(spread[half::-1])
    spread[half:] = np.minimum.accumulate(spread[half:])
    residuals = d / spread - _smooth(middles, medians / slice_spread, a)
    return np.asarray((residuals / _mad(residuals))[np.argsort(order)])


def plain_pick(values: Floats) -> Booleans:
    first, second = stats.norm.ppf(stats.rankdata(values, axis=0) / (len(values) + 1)).T
    scores = plain_scores((first + second) / 2, (second - first) / np.sqrt(2))
    return np.asarray(1 - (1 - 2 * stats.norm.sf(np.abs(scores))) ** len(scores) < 0.05)


def _compare(genes: int, repeats: int) -> tuple[str, str, float, float]:
    values = null_arrays(np.random.default_rng(0), genes, 2)
    arrays = {"array": ["first", "second"]}
    ours = timeit.repeat(
        lambda: pick_genes(values, build_conditions(arrays, arrays)), number=1, repeat=3 * repeats
    )
    peer = timeit.repeat(lambda: plain_pick(values), number=1, repeat=repeats)
    work = f"Pick, one contrast of {genes:,} genes"
    return work, "plain version on SciPy's make_smoothing_spline", min(ours), min(peer)


def measure() -> list[tuple[str, str, float, float]]:
    """(work, peer, our seconds, peer seconds). The peer stops at the picks; we do every step."""
    return [_compare(12_000, 5), _compare(100_000, 2), _compare(1_000_000, 1)]
