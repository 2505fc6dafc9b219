"""Slow, plain definitions of the statistics, which the fast code must reproduce."""

import numpy as np
from scipy.sparse import csr_array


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


def membership(sets, genes):
    return csr_array([[float(gene in members) for gene in range(genes)] for members in sets])


def random_sets(seed, genes, count=6):
    rng = np.random.default_rng(seed)
    return [set(rng.choice(genes, rng.integers(1, genes // 2), False)) for _ in range(count)]


def tau(t, sets, shift):
    center = {"median": np.median(t), "mean": np.mean(t), "none": 0}[shift]
    return np.array([sum(t[g] - center for g in genes) / len(genes) ** 0.5 for genes in sets])


def deletion_diagnostics(values, design, contrasts):
    """One probe's diagnostics, by refitting without each sample in turn."""
    names = ["residual", "normalized", "int_student", "ext_student", "cooks_d", "dffits"]
    found = {name: np.full(len(values), np.nan) for name in names}
    found["dfbetas"] = np.full((len(values), len(contrasts)), np.nan)
    estimates, covariance, variance, df = fit_probe(values, design, contrasts)
    fitted, hat, _, _ = fit_probe(values, design, design)
    seen = np.flatnonzero(~np.isnan(values))
    for sample in seen:
        leverage, residual = hat[sample, sample], values[sample] - fitted[sample]
        if df == 0 or leverage > 1 - 1e-9:
            continue
        others = values.copy()
        others[sample] = np.nan
        without, _, deleted_variance, _ = fit_probe(others, design, contrasts)
        kept = seen[seen != sample]
        change = fitted - design @ np.linalg.pinv(design[kept], rcond=1e-10) @ values[kept]
        found["residual"][sample] = residual
        found["normalized"][sample] = residual / np.sqrt(variance)
        found["int_student"][sample] = residual / np.sqrt(variance * (1 - leverage))
        found["ext_student"][sample] = residual / np.sqrt(deleted_variance * (1 - leverage))
        found["cooks_d"][sample] = np.sum(change[seen] ** 2) / (len(seen) - df) / variance
        found["dffits"][sample] = change[sample] / np.sqrt(deleted_variance * leverage)
        found["dfbetas"][sample] = (estimates - without) / np.sqrt(
            deleted_variance * np.diag(covariance)
        )
    return found


def rearranged_t(values, design, kind, arrangement):
    """The last coefficient's t after rearranging the data and refitting; 0 where undefined."""
    adjusters, last = design[:, :-1], np.eye(design.shape[1])[-1:]
    if kind == "shuffle":
        design = np.column_stack([adjusters, design[arrangement, -1]])
    else:
        values = values.copy()
        for row in values:
            seen = ~np.isnan(row)
            fitted = adjusters @ np.linalg.lstsq(adjusters[seen], row[seen])[0]
            residuals = row - fitted
            if kind == "sign-flip":
                row[:] = fitted + residuals * arrangement
            else:
                row[:] = fitted + residuals[np.argsort(arrangement)]
    return np.nan_to_num(t_statistics(values, design, last)[:, 0])


def permutation_p_values(null):
    """Lower, upper and family-wise p from arrangements x sets, whose first row is observed."""
    standardized = np.abs(null - null.mean(axis=0)) / null.std(axis=0)
    largest = standardized.max(axis=1)
    lower = np.mean(null <= null[0] + 1e-8, axis=0)
    upper = np.mean(null >= null[0] - 1e-8, axis=0)
    family = np.array([np.mean(largest >= own - 1e-8) for own in standardized[0]])
    return lower, upper, np.maximum(family, np.minimum(1, 2 * np.minimum(lower, upper)))
