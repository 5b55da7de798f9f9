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
from bench_plugins.kernels.simd import padded_rows
from bench_plugins.kernels.warps import warp
from bench_plugins.models.dendritic.cells import Cells
from bench_plugins.models.dendritic.rewiring import BATCH, branch_sums, rewire

_WARPS = 8  # the images of one batch share this many warps
_NEGLIGIBLE = 1e-3  # an error below this share of its batch's largest is left out
_COMMON = 0.8  # the part of a cell's mean branch sum that the gradient leaves out


@dataclass(kw_only=True)
class TunedNLCell(Cells):
    """One dendritic cell for each class. No afferent has two synapses on one branch."""

    branches: Annotated[int, Ge(1), Le(10_000), "Branches of each cell, m."] = 100
    synapses: Annotated[
        int, Ge(1), Le(255), "Synapses on each branch, k, up to half the afferents."
    ] = 50
    epochs: Annotated[int, Ge(1), "Passes over the training set."] = 120
    max_steps: Annotated[int, Ge(1), "The limit on batches in training."] = 10_000
    rate: Annotated[float, Gt(0), "The initial learning rate. It falls linearly to 0."] = 0.1
    temperature: Annotated[
        float, Gt(0), "The softmax's temperature, as a share of the mean activation."
    ] = 0.02
    warp: Annotated[
        float, Ge(0), Le(0.5), "The random warps' standard deviation, as a share of half the side."
    ] = 0.05
    image_shape: tuple[int, ...] | None = None

    def fit(self, data: Rates, labels: Array) -> Self:
        patterns = self._training_patterns(data)
        rng = np.random.default_rng(self.seed)
        cells, k = int(labels.max()) + 1, min(self.synapses, max(data.width // 2, 1))
        fitness = rng.standard_normal((cells * self.branches, data.width), np.float32)
        scores = padded_rows(fitness, fill=-np.inf)
        wiring = np.argpartition(scores, -k)[:, -k:].astype(np.uint32)
        steps = min(math.ceil(self.epochs * len(labels) / BATCH), self.max_steps)
        power = np.zeros(data.width, np.float32)
        for step in range(steps):
            rows = rng.integers(len(labels), size=BATCH)
            x = self._warped(patterns[rows], rng).view(np.uint8)
            sums = branch_sums(wiring, np.ascontiguousarray(x.T))
            self._fill_fitness(fitness, sums, x, labels[rows])
            # As in RMSprop, but with one scale for each afferent, so that rare ones learn too.
            squares = np.einsum("bi,bi->i", fitness, fitness) / len(fitness)
            power += (squares - power) / min(step + 1, 10)
            scale = np.sqrt(power) + 0.1 * np.sqrt(power.mean()) + 1e-6
            rewire(wiring, scores, fitness, self.rate * (1 - step / steps) / scale)
            progress(step + 1, steps)
        self._wire(wiring.reshape(cells, -1, k), patterns)
        return self

    def _fill_fitness(self, fitness: Array, sums: Array, x: Array, labels: Array) -> None:
        """The direction in which each weight lowers the loss, as (all branches, afferents)."""
        z = sums.astype(np.float32).reshape(-1, self.branches, len(x))
        a = np.einsum("cbn,cbn->cn", z, z)
        logits = a / (self.temperature * a.mean(axis=0) + 1)
        y = np.exp(logits - logits.max(axis=0))
        errors = (labels == np.arange(len(z))[:, None]) - y / y.sum(axis=0)
        counted = abs(errors) > _NEGLIGIBLE * abs(errors).max() + 1e-12
        # The mean would move all of a cell's branches alike, which makes them oscillate.
        z -= _COMMON * z.mean(axis=1, keepdims=True)
        for cell, out in enumerate(fitness.reshape(len(z), self.branches, -1)):
            images = np.flatnonzero(counted[cell])
            weighted = z[cell].take(images, axis=1) * errors[cell, images]
            np.matmul(weighted, x[images].astype(np.float32), out=out)

    def _warped(self, patterns: Array, rng: np.random.Generator) -> Array:
        """Random affine warps of binary images. Features that are not pixels stay as they are."""
        if self.image_shape is None or math.prod(self.image_shape) != patterns.shape[1]:
            return patterns
        _, height, width = self.image_shape
        half_sides = np.array([height, width]) / 2
        changes = rng.normal(0, self.warp, (_WARPS, 2, 3))
        maps = np.eye(2, 3) + half_sides[:, None] * changes / np.append(half_sides, 1)
        # The images that share a warp pass through it as the channels of one image.
        groups = patterns.reshape(_WARPS, -1, height, width)
        return warp(groups, maps, nearest=True).reshape(patterns.shape)
