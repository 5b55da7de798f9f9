"""Chooses the samples of a cell, which are the same for all models and all variants."""

import numpy as np

from bench_core.sdk import Array

# These extra seeds make our random numbers differ from those of a model's default_rng(seed).
_SUBSET, _HELD_OUT = 1, 2


def rank_in_class(labels: Array) -> Array:
    """Returns for each sample the number of earlier samples with the same label."""
    order = np.argsort(labels.astype(np.min_scalar_type(labels.max())), kind="stable")
    counts = np.bincount(labels)
    ranks = np.empty(len(labels), np.int64)
    ranks[order] = np.arange(len(labels)) - np.repeat(np.cumsum(counts) - counts, counts)
    return ranks


def training_order(labels: Array, seed: int) -> Array:
    """Returns shuffled rows, of which the first n are the training subset of size n.

    Every such subset is as balanced between the classes as the data allows, and every smaller
    subset is contained in every larger one.
    """
    rows = np.random.default_rng([seed, _SUBSET]).permutation(len(labels))
    ranks = rank_in_class(labels[rows])
    return rows[np.argsort(ranks.astype(np.min_scalar_type(ranks.max())), kind="stable")]


def clusters_of(hashes: Array, groups: Array | None) -> Array:
    """Returns for each sample the first sample that is linked to it by copies and shared groups."""
    ties = [np.unique(hashes, return_inverse=True)[1]]
    if groups is not None:
        ties.append(np.unique(groups, return_inverse=True)[1])
    clusters = np.arange(len(hashes))
    while True:  # each sample takes the lowest number among its copies and in its group
        before = clusters
        for tie in ties:
            firsts = np.full(tie.max() + 1, len(hashes))
            np.minimum.at(firsts, tie, clusters)
            clusters = firsts[tie]
        if np.array_equal(clusters, before):
            return clusters


def held_out(labels: Array, share: float, clusters: Array | None = None) -> Array:
    """Returns a fixed mask that holds out about this share of each class, and splits no cluster.

    Each class keeps at least one sample. If possible, at least one is also held out.
    """
    rows = np.random.default_rng([0, _HELD_OUT]).permutation(len(labels))
    counts = np.bincount(labels)
    quota = np.minimum(np.maximum(np.rint(counts * share), 1), counts - 1)
    if clusters is not None and len(np.unique(clusters)) < len(labels):
        return _whole_clusters(labels, clusters, rows, quota)
    mask = np.empty(len(labels), bool)
    mask[rows] = rank_in_class(labels[rows]) < quota[labels[rows]]
    return mask


def _whole_clusters(labels: Array, clusters: Array, rows: Array, quota: Array) -> Array:
    """Holds out whole clusters, which it visits in the order of `rows`.

    A cluster is taken if it brings the classes nearer to their quotas, or if none of its classes
    has a held-out sample yet.
    """
    members: dict[int, list[int]] = {}
    for row, cluster in zip(rows.tolist(), clusters[rows].tolist(), strict=True):
        members.setdefault(cluster, []).append(row)
    counts, taken = np.bincount(labels), np.zeros(len(quota), np.int64)
    mask = np.zeros(len(labels), bool)
    for cluster in members.values():
        more = taken + np.bincount(labels[cluster], minlength=len(quota))
        is_nearer = np.abs(more - quota).sum() < np.abs(taken - quota).sum()
        opens_a_class = ((taken == 0) & (more > 0)).any() and not taken[more > taken].any()
        leaves_each_class = ((more < counts) | (counts == 0)).all()
        if leaves_each_class and (is_nearer or opens_a_class):
            mask[cluster], taken = True, more
    return mask
