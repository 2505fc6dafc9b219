"""Find single values that stray far from their replicates."""

from dataclasses import dataclass

import numpy as np

from arrayhouse.analytics.arrays import Floats, Integers
from arrayhouse.analytics.errors import AnalysisError
from arrayhouse.analytics.multiple_testing import sidak
from arrayhouse.analytics.parallel import map_on_threads
from arrayhouse.analytics.picking.contrasts import Conditions
from arrayhouse.analytics.picking.curves import CurveFitter
from arrayhouse.analytics.picking.limits import score_quantile, two_sided_p
from arrayhouse.analytics.picking.measurements import Measurements, replicated_samples
from arrayhouse.analytics.picking.options import PickOptions


@dataclass(frozen=True)
class GrossErrors:
    """One entry per stray value, by sample and then probe, with its deviation from the mean.

    Of two replicates, both are listed. `unchecked` holds the replicated samples whose deviations
    have no spread to learn: copies of their replicates, or arrays with hardly any values.
    """

    probe: Integers
    sample: Integers
    deviation: Floats
    score: Floats
    p_sidak: Floats
    unchecked: Integers


def find_gross_errors(
    measurements: Measurements, conditions: Conditions, fitter: CurveFitter, options: PickOptions
) -> GrossErrors:
    """Score each array's deviations from its condition's mean; all of them form one family."""
    probes = np.flatnonzero(measurements.scored)
    samples = replicated_samples(conditions)
    tests = max(int(measurements.counts[measurements.counts > 1].sum()), 1)
    critical = -score_quantile(sidak(options.alpha, 1 / tests) / 2, np.inf)

    def strays_of(sample: int) -> Floats | None:
        condition = conditions.of_sample[sample]
        deviation = measurements.arrays[sample] - measurements.means[condition]
        genes = np.flatnonzero(~np.isnan(deviation) & (measurements.counts[condition] > 1))
        counts = measurements.counts[condition, genes]
        # A value pulls the mean towards itself, the more so the fewer its replicates.
        standardized = deviation[genes] * np.sqrt(counts / (counts - 1))
        try:
            complete = len(genes) == len(probes)
            own_fitter = fitter if complete else measurements.curve_fitter(options, genes)
            curves = own_fitter.fit(standardized[None])
        except AnalysisError:
            return None
        score = (standardized - curves.center[0]) / curves.spread
        is_stray = np.abs(score) > critical
        stray = genes[is_stray]
        owner = np.full(len(stray), sample)
        return np.array([probes[stray], owner, deviation[stray], score[is_stray]])

    found = list(map_on_threads(strays_of, samples.tolist()))
    checked = [strays for strays in found if strays is not None]
    probe, owners, deviations, scores = np.hstack([np.empty((4, 0)), *checked])
    return GrossErrors(
        probe=probe.astype(np.int64),
        sample=owners.astype(np.int64),
        deviation=deviations,
        score=scores,
        p_sidak=sidak(two_sided_p(scores, np.array(np.inf)), tests),
        unchecked=samples[[strays is None for strays in found]],
    )
