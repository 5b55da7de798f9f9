"""A support vector machine with the kernel exp(-γ·|x - y|²), one against one.

It finds the solution of scikit-learn's `SVC`, and libsvm still solves the dual problem. But the
kernel comes from matrix products, and libsvm sees only the samples near the boundary.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Annotated, ClassVar, Self

import numpy as np
from annotated_types import Gt
from sklearn.svm import SVC

from bench_core.sdk import (
    Array,
    Costs,
    Decision,
    Features,
    progress,
    sample_seeds,
    winner_take_all,
)

BATCH = 512
FIRST_WORKING_SET = 1000
LARGEST_KERNEL = 10_000  # rows: libsvm needs float64, which makes 800 MB
TOLERANCE = 1e-3  # libsvm's own, on the margin


def _kernel_rows(samples: Array, vectors: Array, gamma: float) -> Iterator[tuple[slice, Array]]:
    """The kernel matrix, a block of rows at a time, in the precision of `vectors`."""
    norms = np.einsum("ij,ij->i", vectors, vectors)
    for start in range(0, len(samples), BATCH):
        rows = slice(start, start + BATCH)
        batch = samples[rows].astype(vectors.dtype, copy=False)
        block = (2 * batch) @ vectors.T
        block -= norms
        block -= np.einsum("ij,ij->i", batch, batch)[:, None]
        block *= gamma
        yield rows, np.exp(block, out=block)


def _solve(samples: Array, signs: Array, c: float, gamma: float) -> SVC:
    if len(samples) > LARGEST_KERNEL:
        return SVC(C=c, gamma=gamma, tol=TOLERANCE).fit(samples, signs)
    kernel = np.empty((len(samples), len(samples)))
    for rows, block in _kernel_rows(samples, samples, gamma):
        kernel[rows] = block
    return SVC(C=c, kernel="precomputed", tol=TOLERANCE).fit(kernel, signs)


def _separate(samples: Array, signs: Array, c: float, gamma: float) -> tuple[Array, Array, float]:
    """One pair's support vectors (as rows), their signed coefficients, and the bias.

    A sample outside the margin has no say in the solution. So the working set grows by those
    inside it until none is left.
    """
    working = np.zeros(len(samples), bool)
    for sign in (-1, 1):
        working[np.flatnonzero(signs == sign)[: FIRST_WORKING_SET // 2]] = True
    while True:
        inside, outside = np.flatnonzero(working), np.flatnonzero(~working)
        model = _solve(samples[inside], signs[inside], c, gamma)
        support, weights, bias = inside[model.support_], model.dual_coef_[0], model.intercept_[0]
        sums = np.empty(len(outside))
        for rows, block in _kernel_rows(samples[outside], samples[support], gamma):
            sums[rows] = block @ weights
        violators = outside[signs[outside] * (sums + bias) < 1 - TOLERANCE]
        if not len(violators):
            return support, weights, bias
        working[violators] = True


@dataclass
class RbfSvm:
    """Each pair of classes casts a vote. The summed decision values settle a tie."""

    takes: ClassVar = Features

    c: Annotated[float, Gt(0), "The penalty on a sample inside the margin."] = 5.0
    gamma: Annotated[
        Annotated[float, Gt(0)] | None, "The kernel's γ. None: 1 / (features × their variance)."
    ] = None

    def fit(self, data: Features, labels: Array) -> Self:
        classes = int(labels.max()) + 1
        self.gamma_ = self.gamma or 1 / (data.width * float(data.flat.var()) or 1)
        # A sample's coefficient, and a class's bias, speak for that class against each other one.
        weights = np.zeros((len(data), classes), np.float32)
        self.bias_ = np.zeros((classes, classes), np.float32)
        for done, (a, b) in enumerate(combinations(range(classes), 2)):
            rows = np.flatnonzero((labels == a) | (labels == b))
            signs = np.where(labels[rows] == a, 1, -1)
            support, signed, self.bias_[a, b] = _separate(
                data.flat[rows], signs, self.c, self.gamma_
            )
            weights[rows[support], np.where(signs[support] > 0, b, a)] = np.abs(signed)
            progress(done + 1, math.comb(classes, 2))
        kept = np.flatnonzero(weights.any(axis=1))
        kept = kept[np.argsort(labels[kept], kind="stable")]
        self.vectors_, self.weights_ = data.flat[kept], weights[kept]
        self.starts_ = np.searchsorted(labels[kept], np.arange(classes + 1))
        return self

    def predict(self, data: Features) -> Decision:
        votes, margins = np.zeros((2, len(data), len(self.bias_)))
        vectors = self.vectors_.astype(np.float64)  # so that no batch's rounding moves a label
        for rows, block in _kernel_rows(data.flat, vectors, self.gamma_):
            pulls = [block[:, a:b] @ self.weights_[a:b] for a, b in pairwise(self.starts_)]
            support = np.stack(pulls, axis=1) + self.bias_
            decisions = support - support.transpose(0, 2, 1)
            votes[rows], margins[rows] = (decisions > 0).sum(axis=2), decisions.sum(axis=2)
            progress(rows.start, len(data))
        return winner_take_all(votes, sample_seeds(data, 0), tiebreak=margins)

    def costs(self, data: Features) -> Costs:
        """Support vectors count as a first layer of weights, and coefficients as a second."""
        fan_out = np.count_nonzero(self.vectors_, axis=0)
        coefficients = int(np.count_nonzero(self.weights_))
        synapses = self.vectors_.size + self.weights_.size - len(self.weights_)
        return Costs.only(
            synapses=synapses,
            zero_synapses=int(synapses - fan_out.sum() - coefficients),
            bytes=self.vectors_.nbytes + self.weights_.nbytes + self.bias_.nbytes,
            dense_macs=synapses,
            macs=float((data.flat != 0).mean(axis=0) @ fan_out) + coefficients,
        )
