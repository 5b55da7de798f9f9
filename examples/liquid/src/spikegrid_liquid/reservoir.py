"""A liquid state machine: spikes stir a fixed, random, recurrent network of LIF neurons, and ridge
regression reads the class from their spike counts.

Each step, v ← v·exp(−dt/τ) + input + recurrent input. A neuron fires at the threshold and resets
to 0. Weights are whole numbers, so their sums are exact in any batch.
"""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Self

import numpy as np
from annotated_types import Ge, Gt

from bench_core.sdk import (
    Array,
    Costs,
    Decision,
    Latencies,
    progress,
    sample_seeds,
    winner_take_all,
)

BATCH = 500


@dataclass
class Reservoir:
    """Four in five neurons excite, and the rest inhibit four times as strongly."""

    takes: ClassVar = Latencies

    neurons: Annotated[int, Ge(5), "LIF neurons in the liquid."] = 500
    steps: Annotated[int, Ge(1), "Time steps in the window."] = 10
    tau_ms: Annotated[float, Gt(0), "The membrane's time constant."] = 30.0
    threshold: Annotated[float, Gt(0), "The potential at which a neuron fires."] = 8.0
    penalty: Annotated[float, Gt(0), "The readout's L2 term."] = 100.0
    seed: int = 0

    def fit(self, code: Latencies, labels: Array) -> Self:
        rng = np.random.default_rng(self.seed)
        inputs = rng.choice([-4, 0, 4], (code.width, self.neurons), p=[0.05, 0.9, 0.05])
        wired = rng.random((self.neurons, self.neurons)) < 0.02
        signs = np.where(np.arange(self.neurons) % 5, 1, -4)[:, None]
        self.weights_ = np.vstack([inputs, wired * signs]).astype(np.float32)
        counts, targets = self._counts(code), np.eye(labels.max() + 1)[labels]
        gram = counts.T @ counts + self.penalty * np.eye(self.neurons)
        self.readout_ = np.linalg.solve(gram, counts.T @ targets)
        return self

    def predict(self, code: Latencies) -> Decision:
        return winner_take_all(self._counts(code) @ self.readout_, sample_seeds(code, self.seed))

    def costs(self, code: Latencies) -> Costs:
        """What is left out here shows as unknown."""
        return Costs(
            neurons=self.neurons,
            synapses=int(np.count_nonzero(self.weights_)) + self.readout_.size,
            bytes=self.weights_.nbytes + self.readout_.nbytes,
            spikes=self._counts(code).sum(axis=1).mean(),
        )

    def _counts(self, code: Latencies) -> Array:
        dt_ms = code.window_ms / self.steps
        counts = np.zeros((len(code), self.neurons))
        for start in range(0, len(code), BATCH):
            progress(start, len(code))
            due = np.floor(code.flat[start : start + BATCH] / dt_ms)
            volts = np.zeros((len(due), self.neurons), np.float32)
            fired = np.zeros(volts.shape, bool)
            for step in range(self.steps + 1):
                volts *= np.exp(-dt_ms / self.tau_ms)
                volts += np.hstack([due == step, fired], dtype=np.float32) @ self.weights_
                fired = volts >= self.threshold
                volts[fired] = 0
                counts[start : start + BATCH] += fired
        return counts
