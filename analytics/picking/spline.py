"""A cubic smoothing spline whose penalty is chosen by generalized cross-validation (GCV).

A natural cubic spline is fixed by its values at the knots. One eigendecomposition turns those
into components that the penalty shrinks independently (Demmler and Reinsch, 1975), after which
trying a penalty, or smoothing another response, is a few vector operations.
"""

from dataclasses import dataclass

import numpy as np

from arrayhouse.analytics.arrays import Floats

MIN_KNOTS = 4
_MAX_KNOTS = 100
# The penalty grows with the inverse cube of a gap, so closer knots would cost accuracy.
_MAX_KNOTS_PER_RANGE = 1000
_COARSE_PENALTIES = 60
_FINE_PENALTIES = 41


@dataclass(frozen=True)
class Spline:
    """A natural cubic spline: straight beyond its first and last knots."""

    knots: Floats
    values: Floats
    curvatures: Floats

    def at(self, rising: Floats) -> Floats:
        """Evaluate at points given in rising order."""
        gaps = np.diff(self.knots)
        left, right = self.curvatures[:-1], self.curvatures[1:]
        chords = np.diff(self.values) / gaps
        slopes = chords - gaps * (2 * left + right) / 6
        last_slope = chords[-1] + gaps[-1] * left[-1] / 6
        # One polynomial per piece, with a straight piece added at each end.
        counts = np.diff(np.searchsorted(rising, self.knots), prepend=0, append=len(rising))
        offsets = rising - np.repeat(np.concatenate([self.knots[:1], self.knots]), counts)
        result = np.repeat(np.concatenate([[0], (right - left) / (6 * gaps), [0]]), counts)
        for coefficients in (
            np.concatenate([[0], self.curvatures / 2]),
            np.concatenate([slopes[:1], slopes, [last_slope]]),
            np.concatenate([self.values[:1], self.values]),
        ):
            result *= offsets
            result += np.repeat(coefficients, counts)
        return result


def choose_knots(rising: Floats) -> Floats:
    """Up to a hundred of the points, spread over their range, with both ends and no near twins."""
    if len(rising) == 0 or rising[0] == rising[-1]:
        return rising[:1]
    cells = np.round((rising - rising[0]) / (rising[-1] - rising[0]) * _MAX_KNOTS_PER_RANGE)
    knots = rising[np.unique(cells, return_index=True)[1]]
    knots[-1] = rising[-1]
    if len(knots) <= _MAX_KNOTS:
        return knots
    # Spacing by rank alone would leave the sparse ends, which set the outer slopes, too few knots.
    progress = np.linspace(0, 1, len(knots)) + (knots - knots[0]) / (knots[-1] - knots[0])
    return knots[np.unique(np.searchsorted(progress, np.linspace(0, 2, _MAX_KNOTS)))]


class Smoother:
    """Smooths any number of responses observed at the same rising points.

    GCV may choose only penalties that at least halve every component after the first `components`.
    """

    def __init__(self, points: Floats, knots: Floats, components: int) -> None:
        self._first_halved = min(max(2, components), len(knots) - 1)
        self._knots = knots
        self._to_curvatures, penalty = _curvature_and_penalty(knots)
        design = _interpolation_matrix(points, knots, self._to_curvatures)
        whiten = np.linalg.inv(np.linalg.cholesky(design.T @ design))
        self._roughness, rotation = np.linalg.eigh(whiten @ penalty @ whiten.T)
        self._roughness[:2] = 0  # Straight lines, but for rounding.
        self._to_values = whiten.T @ rotation
        self._components = design @ self._to_values

    def fit(self, response: Floats, penalty: float | None = None) -> Spline:
        """Minimize squared error plus `penalty` (by default GCV's) times squared curvature."""
        loadings = response @ self._components
        if penalty is None:
            unexplained = float(np.sum((response - self._components @ loadings) ** 2))
            penalty = self._best_penalty(loadings, unexplained)
        values = self._to_values @ (loadings / (1 + penalty * self._roughness))
        return Spline(self._knots, values, self._to_curvatures @ values)

    def _best_penalty(self, loadings: Floats, unexplained: float) -> float:
        low, high = -np.log(self._roughness[self._first_halved]), np.log(1e4 / self._roughness[2])
        for steps in (_COARSE_PENALTIES, _FINE_PENALTIES):
            log_penalties = np.linspace(low, high, steps)
            kept = 1 / (1 + np.outer(np.exp(log_penalties), self._roughness))
            error = unexplained + (1 - kept) ** 2 @ loadings**2
            best = int(np.argmin(error / (len(self._components) - kept.sum(axis=1)) ** 2))
            low, high = log_penalties[max(best - 1, 0)], log_penalties[min(best + 1, steps - 1)]
        return float(np.exp(log_penalties[best]))


def _curvature_and_penalty(knots: Floats) -> tuple[Floats, Floats]:
    """The map from knot values to second derivatives, and the form for their squared integral."""
    gaps = np.diff(knots)
    slope_changes = np.diff(np.diff(np.eye(len(knots)), axis=0) / gaps[:, None], axis=0)
    neighbours = np.diag(gaps[1:-1] / 6, 1)
    overlaps = np.diag((gaps[:-1] + gaps[1:]) / 3) + neighbours + neighbours.T
    to_curvatures = np.zeros((len(knots), len(knots)))
    to_curvatures[1:-1] = np.linalg.solve(overlaps, slope_changes)
    return to_curvatures, slope_changes.T @ to_curvatures[1:-1]


def _interpolation_matrix(points: Floats, knots: Floats, to_curvatures: Floats) -> Floats:
    """The map from a spline's values at the knots to its values at points between them."""
    piece = np.minimum(np.searchsorted(knots, points, side="right"), len(knots) - 1) - 1
    gaps = np.diff(knots)[piece]
    along = (points - knots[piece]) / gaps
    design = np.zeros((len(points), len(knots)))
    for knot, share in ((piece, 1 - along), (piece + 1, along)):
        design += ((share**3 - share) * gaps**2 / 6)[:, None] * to_curvatures[knot]
        design[np.arange(len(points)), knot] += share
    return design
