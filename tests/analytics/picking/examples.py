"""Simulated arrays, and a short way to pick from them."""

import numpy as np

from arrayhouse.analytics.picking.contrasts import build_conditions
from arrayhouse.analytics.picking.pick import PickOptions, pick_genes


def null_logs(genes=2000, samples=2, seed=0, gene_df=None):
    """Unchanged genes whose noise falls with abundance and, with `gene_df`, varies by gene."""
    rng = np.random.default_rng(seed)
    level = rng.normal(6, 1.5, size=(genes, 1))
    noise = 0.3 * np.exp(-0.15 * (level - 6))
    if gene_df:
        noise *= np.sqrt(gene_df / rng.chisquare(gene_df, size=(genes, 1)))
    return level + noise * rng.normal(size=(genes, samples))


def pick(values, groups=None, weights=None, **options):
    """`groups` has a letter per sample; without it each sample is a condition."""
    groups = groups or "abcdefghij"[: values.shape[1]]
    conditions = build_conditions({"g": groups}, {"g": sorted(set(groups))}, weights=weights)
    return pick_genes(values, conditions, PickOptions(**options))


def with_gaps(values, share):
    return np.where(np.random.default_rng(99).random(values.shape) < share, np.nan, values)
