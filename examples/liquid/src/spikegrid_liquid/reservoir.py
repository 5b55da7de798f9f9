"""A liquid state machine.

The input spikes drive a fixed, random, recurrent network of LIF neurons, which is the reservoir.
Ridge regression then reads the class from the spike counts of these neurons.

At each step, v ← v·exp(−dt/τ) + input + recurrent input. A neuron fires when v reaches the
threshold, and v is then reset to 0. The weights are whole numbers, so their sums are exact and do
not depend on the batch.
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
    """Four in five neurons are excitatory. The others inhibit, with four times the weight."""

    takes: ClassVar = Latencies

    neurons: Annotated[int, Ge(5), "The number of LIF neurons in the reservoir."] = 500
    steps: Annotated[int, Ge(1), "The number of time steps in the window."] = 10
    tau_ms: Annotated[float, Gt(0), "The time constant of the membrane."] = 30.0
    threshold: Annotated[float, Gt(0), "The potential at which a neuron fires."] = 8.0
    penalty: Annotated[float, Gt(0), "The weight of the L2 penalty on the readout."] = 100.0
    seed: int = 0

    def fit(self, code: Latencies, labels: Array) -> Self:
        rng = np.random.default_rng(self.seed)
        inputs = rng.choice([-4, 0, 4], (code.width, self.neurons), p=[0.05, 0.9, 0.05])
        wired = rng.random((self.neurons, self.neurons)) < 0.02
        signs = np.where(np.arange(self.neurons) % 5, 1, -4)[:, None]
        self.weights_ = np.vstack([inputs, wired * signs]).astype(np.float32)
        counts = self._counts(code)
        targets = np.eye(labels.max() + 1)[labels]
        gram = counts.T @ counts + self.penalty * np.eye(self.neurons)
        self.readout_ = np.linalg.solve(gram, counts.T @ targets)
        return self

    def predict(self, code: Latencies) -> Decision:
        scores = self._counts(code) @ self.readout_
        return winner_take_all(scores, sample_seeds(code, self.seed))

    def costs(self, code: Latencies) -> Costs:
        """The costs that are left out here appear as unknown in the reports."""
        return Costs(
            neurons=self.neurons,
            synapses=int(np.count_nonzero(self.weights_)) + self.readout_.size,
            bytes=self.weights_.nbytes + self.readout_.nbytes,
            spikes=self._counts(code).sum(axis=1).mean(),
        )

    def _counts(self, code: Latencies) -> Array:
        """Simulates the reservoir, and returns its spike counts as (samples, neurons)."""
        dt_ms = code.window_ms / self.steps
        counts = np.zeros((len(code), self.neurons))
        for rows, batch in code.batches(BATCH):
            input_steps = np.floor(batch.flat / dt_ms)
            volts = np.zeros((len(batch), self.neurons), np.float32)
            fired = np.zeros(volts.shape, bool)
            for step in range(self.steps + 1):  # a spike may come at the very end of the window
                spikes = np.hstack([input_steps == step, fired], dtype=np.float32)
                volts *= np.exp(-dt_ms / self.tau_ms)
                volts += spikes @ self.weights_
                fired = volts >= self.threshold
                volts[fired] = 0
                counts[rows] += fired
            progress(rows.stop, len(code))
        return counts
