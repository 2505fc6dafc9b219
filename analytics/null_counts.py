"""Count the arrangements that are at least as extreme as the observed one.

Single precision settles nearly all of them. An arrangement in which any comparison comes within
the allowance for rounding is computed again in double precision, so the counts are those of
double precision throughout.
"""

from dataclasses import dataclass

import numpy as np

from arrayhouse.analytics.arrays import Booleans, Floats, Integers
from arrayhouse.analytics.parallel import row_blocks, single_threaded_blas
from arrayhouse.analytics.permuted_t import MovingDesign, Reals
from arrayhouse.analytics.permuted_tau import SetScorer

TIE = 1e-9
"""Statistics closer than this, relative to 1 plus their size, are ties."""

_BATCH_CELLS = 1 << 18


@dataclass(frozen=True)
class Problem:
    """All that a worker needs to score any stretch of the stream."""

    design: MovingDesign
    double: SetScorer
    single: SetScorer | None

    def batches(self, positions: range) -> list[range]:
        cells = max(len(self.double.sizes), self.design.moving.size)
        size = self.double.block * max(1, _BATCH_CELLS // (cells * self.double.block))
        return [positions[rows] for rows in row_blocks(len(positions), 1, size)]


@dataclass(frozen=True)
class Thresholds:
    """The observed tau, and the null moments that put the sets on one scale for the maximum."""

    observed: Floats
    null_mean: Floats
    null_sd: Floats
    inverse_sd: Floats
    family_limits: Floats
    family_order: Integers

    @classmethod
    def of(cls, pilot: Floats) -> "Thresholds":
        """From the start of the stream, sets x arrangements, whose first column is observed."""
        observed, mean = pilot[:, 0].copy(), pilot.mean(axis=1)
        sd = np.concatenate([pilot[rows].std(axis=1) for rows in row_blocks(*pilot.shape)])
        # A set whose tau cannot vary takes no part in the maximum.
        inverse_sd = (sd > TIE * (1 + np.abs(mean))) / np.maximum(sd, TIE)
        standardized = np.abs(observed - mean) * inverse_sd
        limits = standardized - TIE * (1 + standardized)
        order = np.argsort(limits)
        return cls(observed, mean, sd, inverse_sd, limits[order], order)

    def largest_standardized(self, tau: Reals) -> Reals:
        deviations = tau - self.null_mean.astype(tau.dtype)[:, None]
        deviations *= self.inverse_sd.astype(tau.dtype)[:, None]
        return np.asarray(np.abs(deviations, out=deviations).max(axis=0))

    def family_counts(self, largest: Reals) -> Integers:
        passed = np.searchsorted(self.family_limits, largest, side="right")
        passing = np.cumsum(np.bincount(passed, minlength=len(self.observed) + 1)[::-1])
        counts = np.empty(len(self.observed), dtype=np.int64)
        counts[self.family_order] = passing[-2::-1]
        return counts

    def count(self, tau: Reals) -> Integers:
        """Rows of counts per set: as low as observed, as high, and with as large a maximum."""
        tolerance = TIE * (1 + np.abs(self.observed))
        lower = _row_counts(tau <= (self.observed + tolerance)[:, None])
        upper = _row_counts(tau >= (self.observed - tolerance)[:, None])
        return np.stack([lower, upper, self.family_counts(self.largest_standardized(tau))])

    def count_clear(
        self, tau: Reals, rounding: Floats, weights: Floats
    ) -> tuple[Integers, Booleans]:
        """The counts over the arrangements that rounding cannot affect, and which those are."""
        largest = self.largest_standardized(tau)
        # The thresholds themselves are rounded here too.
        weights = weights + np.abs(self.observed) + np.abs(self.null_mean)
        slack = rounding * ((weights * self.inverse_sd).max() + largest)
        clear = np.searchsorted(self.family_limits, largest - slack) == np.searchsorted(
            self.family_limits, largest + slack
        )
        tau -= self.observed.astype(tau.dtype)[:, None]
        above = tau > 0
        tau *= (1 / weights).astype(tau.dtype)[:, None]
        clear &= np.abs(tau, out=tau).min(axis=0) > rounding
        above &= clear
        upper = _row_counts(above)
        lower = np.count_nonzero(clear) - upper
        return np.stack([lower, upper, self.family_counts(largest[clear])]), clear


def _row_counts(flags: Booleans) -> Integers:
    return np.asarray(np.bitwise_count(np.packbits(flags, axis=1)).sum(axis=1, dtype=np.int64))


def score_chunk(problem: Problem, positions: range) -> tuple[range, Floats]:
    """Tau in double precision, sets x arrangements, for a stretch of the stream."""
    with single_threaded_blas():
        parts = [
            problem.double.score(problem.design.directions(batch.start, batch.stop))[0]
            for batch in problem.batches(positions)
        ]
    return positions, np.concatenate(parts, axis=1, dtype=np.float64)


def count_chunk(problem: Problem, chunk: tuple[range, Thresholds]) -> tuple[range, Integers]:
    """The counts of `Thresholds.count` for a stretch of the stream."""
    positions, thresholds = chunk
    counts = np.zeros((3, len(thresholds.observed)), dtype=np.int64)
    weights = problem.double.rounding_weights()
    screened = unclear = 0
    waiting: list[Floats] = []
    with single_threaded_blas():
        for batch in problem.batches(positions):
            directions = problem.design.directions(batch.start, batch.stop)
            # With few degrees of freedom, screening settles too little to pay for itself.
            if problem.single is not None and 2 * unclear <= screened:
                with np.errstate(all="ignore"):
                    tau, rounding = problem.single.score(directions)
                    settled, clear = thresholds.count_clear(tau, rounding, weights)
                counts += settled
                directions = directions[:, :, ~clear]
                screened += len(batch)
                unclear += directions.shape[2]
            waiting.append(directions)
            enough = sum(part.shape[2] for part in waiting) >= problem.double.block
            if enough or batch.stop == positions.stop:
                tau, _ = problem.double.score(np.concatenate(waiting, axis=2))
                counts += thresholds.count(tau)
                waiting.clear()
    return positions, counts
