"""Which images a cell gets. It depends on labels and seed alone, so it is the same for all models
and for all variants of a data set."""

import numpy as np

from bench_core.sdk import Array

_SUBSET, _HELD_OUT = 1, 2  # keep these streams apart from a model's default_rng(seed)


def rank_in_class(labels: Array) -> Array:
    """For each sample, how many earlier ones have its label."""
    order = np.argsort(labels.astype(np.min_scalar_type(labels.max())), kind="stable")
    counts = np.bincount(labels)
    ranks = np.empty(len(labels), np.int64)
    ranks[order] = np.arange(len(labels)) - np.repeat(np.cumsum(counts) - counts, counts)
    return ranks


def training_order(labels: Array, seed: int) -> Array:
    """A shuffle whose every prefix is as class-balanced as the data allows. A subset of size n is
    its first n rows, so smaller subsets nest in larger ones."""
    rows = np.random.default_rng([seed, _SUBSET]).permutation(len(labels))
    ranks = rank_in_class(labels[rows])
    return rows[np.argsort(ranks.astype(np.min_scalar_type(ranks.max())), kind="stable")]


def held_out(labels: Array, share: float) -> Array:
    """A fixed mask of that share of each class. A class keeps at least one sample, and gives at
    least one if it has two."""
    rows = np.random.default_rng([0, _HELD_OUT]).permutation(len(labels))
    counts = np.bincount(labels)
    quota = np.minimum(np.maximum(np.rint(counts * share), 1), counts - 1)
    mask = np.empty(len(labels), bool)
    mask[rows] = rank_in_class(labels[rows]) < quota[labels[rows]]
    return mask
