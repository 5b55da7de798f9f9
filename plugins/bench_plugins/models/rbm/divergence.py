"""Contrastive divergence for one RBM of Siegert units (O'Connor et al. 2013).

Equation numbers are those of docs/models/spiking-rbm.md.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bench_core.sdk import Array
from bench_plugins.kernels.jit import kernel
from bench_plugins.models.rbm.siegert import siegert

BATCH = 50
MOMENTUM = 0.8
DECAY = 2.5e-4
INITIAL_SPREAD = 0.01
TARGET_SHARE = 0.2  # φ in Eq. 3
NOISE_DRAWS = 2**18  # each pass takes its noise from a random place among this many draws
STABLE_POWER = 1.5  # about the squared length of the mean handwritten digit, at 100 Hz


def schedule(
    count: int, mean: Array, updates: int, rate: float, rng: np.random.Generator
) -> Iterator[tuple[Array, float]]:
    """Yields the rows and the learning rate of each update. The rows come from shuffled passes.

    The rate is constant for half of the updates, and then falls linearly to 0. It is lowered if the
    `mean` input is bright, because the weights would otherwise oscillate until the units go silent.
    """
    passes = math.ceil(updates * BATCH / count)
    order = np.concatenate([rng.permutation(count) for _ in range(passes)])
    rate /= max(1, float(np.square(mean).sum()) / STABLE_POWER)
    for step in range(updates):
        yield order[step * BATCH : (step + 1) * BATCH], rate * min(1, 2 - 2 * step / updates)


def selective(hidden: Array, sparsity: float) -> Array:
    """Eq. 3: moves each unit towards responding only to the samples that excite it most."""
    by_rank = np.linspace(0, 1, len(hidden), dtype=np.float32) ** (1 / sparsity - 1)
    return hidden + TARGET_SHARE * (by_rank.take(_ranks(hidden)) - hidden)


@kernel()
def _ranks(values: Array) -> Array:
    """The place that each value would take in a stable sort of its column.

    With so many short columns, counting is faster than sorting.
    """
    ranks = np.zeros(values.shape, np.int32)
    for late in range(len(values)):
        for early in range(late):
            for j in range(values.shape[1]):
                in_order = np.int32(values[early, j] <= values[late, j])
                ranks[late, j] += in_order
                ranks[early, j] += np.int32(1) - in_order
    return ranks


@kernel()
def _update(weights: Array, squares: Array, velocity: Array, gradient: Array, rate: float) -> None:
    """Eq. 5, in one pass over memory."""
    for i in range(weights.shape[0]):
        for j in range(weights.shape[1]):
            pull = gradient[i, j] - np.float32(DECAY) * weights[i, j]
            step = np.float32(MOMENTUM) * velocity[i, j] + np.float32(rate) * pull
            weight = weights[i, j] + step
            velocity[i, j], weights[i, j], squares[i, j] = step, weight, weight * weight


@dataclass
class Rbm:
    """An RBM in training. `weights` is (visible, hidden), and there are no biases."""

    visible: int
    hidden: int
    tau: float
    sparsity: float
    noise: float
    rng: np.random.Generator

    def __post_init__(self) -> None:
        shape = self.visible, self.hidden
        self.weights = INITIAL_SPREAD * self.rng.standard_normal(shape, np.float32)
        self.squares = self.weights**2
        self.velocity = np.zeros_like(self.weights)
        draws = NOISE_DRAWS + BATCH * max(shape)
        self.draws = self.noise * self.rng.standard_normal(draws, np.float32)

    def up(self, visible: Array) -> Array:
        return siegert(visible, self.weights, self.squares, self.tau)

    def down(self, hidden: Array) -> Array:
        return siegert(hidden, self.weights.T, self.squares.T, self.tau)

    def learn(self, data: Array, rate: float) -> None:
        """One update from a batch of visible rates."""
        hidden = self.up(self._noisy(data))
        rebuilt = self.down(self._noisy(hidden))
        rebuilt_hidden = self.up(self._noisy(rebuilt))
        signed = np.vstack([selective(hidden, self.sparsity), -rebuilt_hidden]) / len(data)
        gradient = np.vstack([data, rebuilt]).T @ signed  # Eq. 4
        _update(self.weights, self.squares, self.velocity, gradient, rate)

    def _noisy(self, rates: Array) -> Array:
        start = self.rng.integers(NOISE_DRAWS)
        return np.maximum(rates + self.draws[start : start + rates.size].reshape(rates.shape), 0)
