"""NL-cells wired by gradient. The network is that of Hussain et al. 2014; the rule is ours.

Each pair of branch and afferent has a score, and a branch connects to its k best afferents. The
gradient of a softmax loss moves the scores of connected and silent pairs alike. Like Eq. 4 it
correlates input, branch and error, but with a graded error, and for all pairs at once.
"""

import math
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from annotated_types import Ge, Gt, Le

from bench_core.sdk import Array, Rates, progress
from bench_plugins.dendritic.cells import Cells

_BATCH, _WARPS = 128, 8  # images for one rewiring, and the warps that they share
_COMMON = 0.8  # the part of a cell's mean branch sum that the gradient leaves out


@dataclass(kw_only=True)
class TunedNLCell(Cells):
    """One dendritic cell a class. No afferent has two synapses on one branch."""

    branches: Annotated[int, Ge(1), Le(10_000), "Branches of each cell, m."] = 100
    synapses: Annotated[
        int, Ge(1), Le(255), "Synapses on each branch, k, up to half the afferents."
    ] = 50
    epochs: Annotated[int, Ge(1), "Passes over the training set."] = 120
    max_steps: Annotated[int, Ge(1), "Batches after which training ends, if sooner."] = 10_000
    rate: Annotated[float, Gt(0), "The scores' first step. It falls linearly to 0."] = 0.1
    temperature: Annotated[float, Gt(0), "Of the softmax, in mean activations."] = 0.02
    warp: Annotated[float, Ge(0), Le(0.5), "Deviation of the random warps, in half-images."] = 0.05
    image_shape: tuple[int, ...] | None = None

    def fit(self, data: Rates, labels: Array) -> Self:
        patterns = self._learn_code(data)
        rng = np.random.default_rng(self.seed)
        cells, k = int(labels.max()) + 1, min(self.synapses, max(data.width // 2, 1))
        scores = rng.standard_normal((cells * self.branches, data.width), np.float32)
        steps = min(math.ceil(self.epochs * len(labels) / _BATCH), self.max_steps)
        power = np.zeros(data.width, np.float32)
        for step in range(steps):
            rows = rng.integers(len(labels), size=_BATCH)
            weights = (scores >= np.partition(scores, -k)[:, [-k]]).astype(np.float32)
            x = self._warped(patterns[rows], rng).astype(np.float32)
            fitness = self._fitness(weights, x, labels[rows])
            # As in RMSprop, but with one scale for each afferent, so that rare ones learn too.
            power += (np.square(fitness).mean(axis=0) - power) / min(step + 1, 10)
            scale = np.sqrt(power) + 0.1 * np.sqrt(power.mean()) + 1e-6
            fitness *= self.rate * (1 - step / steps) / scale
            scores += fitness
            progress(step + 1, steps)
        self._wire(np.argpartition(scores, -k)[:, -k:].reshape(cells, -1, k), patterns)
        return self

    def _fitness(self, weights: Array, x: Array, labels: Array) -> Array:
        """The direction in which each weight lowers the loss, as (all branches, afferents)."""
        z = (x @ weights.T).reshape(len(x), -1, self.branches)
        a = np.square(z).sum(axis=2)
        logits = a / (self.temperature * a.mean(axis=1, keepdims=True) + 1)
        y = np.exp(logits - logits.max(axis=1, keepdims=True))
        error = np.eye(y.shape[1], dtype=np.float32)[labels] - y / y.sum(axis=1, keepdims=True)
        # Left whole, the common part moves all of a cell's branches alike, and they oscillate.
        z -= _COMMON * z.mean(axis=2, keepdims=True)
        return (z * error[..., None]).reshape(len(x), -1).T @ x

    def _warped(self, patterns: Array, rng: np.random.Generator) -> Array:
        """Random affine warps of binary images. Features that are not pixels stay as they are."""
        if self.image_shape is None or math.prod(self.image_shape) != patterns.shape[1]:
            return patterns
        channels, height, width = self.image_shape
        size = np.array([[height], [width]])
        grid = np.indices((height, width)).reshape(2, -1)
        points = np.vstack(((2 * grid + 1) / size - 1, np.ones(height * width)))
        moved = grid + rng.normal(0, self.warp, (_WARPS, 2, 3)) @ points * size / 2
        row, column = moved.round().clip(0, size - 1).astype(int).swapaxes(0, 1)
        groups = patterns.reshape(_WARPS, -1, channels, height * width)
        sources = zip(groups, row * width + column, strict=True)
        return np.stack([group.take(at, axis=2) for group, at in sources]).reshape(patterns.shape)
