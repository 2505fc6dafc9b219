"""Slow, plain definitions of the statistics, which the fast code must reproduce."""

import numpy as np


def study(seed, probes=30, samples=14, columns=3, missing=0.0):
    """Random values, and a design of an intercept, a two-level factor and covariates."""
    rng = np.random.default_rng(seed)
    design = rng.normal(size=(samples, columns))
    design[:, 0] = 1
    design[:, 1:2] = (np.arange(samples) % 2)[:, None]
    values = 8 + rng.normal(size=(probes, samples)) * rng.lognormal(0, 0.5, size=(probes, 1))
    values[rng.random(values.shape) < missing] = np.nan
    return values, design


def paired_design(pairs):
    subjects = np.repeat(np.eye(pairs), 2, axis=0)[:, 1:]
    return np.column_stack([np.ones(2 * pairs), np.arange(2 * pairs) % 2, subjects])


def fit_probe(values, design, contrasts):
    """Estimates, their unscaled covariance, the residual variance and its degrees of freedom."""
    seen = ~np.isnan(values)
    own, y = design[seen], values[seen]
    df = len(y) - (np.linalg.matrix_rank(own) if len(y) else 0)
    if df == 0:
        unknown = np.full(len(contrasts), np.nan)
        return unknown, np.diag(unknown), np.nan, 0
    inverse = np.linalg.pinv(own, rcond=1e-10)
    weights = contrasts @ inverse
    weights[np.abs(weights @ own - contrasts).max(axis=1) > 1e-8] = np.nan
    residuals = y - own @ inverse @ y
    return weights @ y, weights @ weights.T, residuals @ residuals / df, df


def t_statistics(values, design, contrasts):
    rows = [fit_probe(row, design, contrasts) for row in values]
    return np.array([b / np.sqrt(np.diag(cov) * variance) for b, cov, variance, _ in rows])


def f_statistic(values, design, contrasts):
    estimates, covariance, variance, _ = fit_probe(values, design, contrasts)
    if np.isnan(estimates).any():
        return np.nan
    return estimates @ np.linalg.solve(covariance, estimates) / len(contrasts) / variance


def benjamini_hochberg(p):
    tested = [value for value in p if not np.isnan(value)]

    def rate(threshold):
        return threshold * len(tested) / sum(other <= threshold for other in tested)

    return [min((rate(other) for other in tested if other >= own), default=np.nan) for own in p]
