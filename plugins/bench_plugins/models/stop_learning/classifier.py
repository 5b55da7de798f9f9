"""Brader, Senn and Fusi (2007), "Learning Real-World Stimuli in a Neural Network with Spike-Driven
Synaptic Dynamics", Neural Computation 19:2881-2912.

Each class has a pool of neurons with binary synapses, which change by chance and only while their
neuron's answer is wrong or marginal. Learning works on rates, and classifying on spikes. A
`reach` or `jump` below 1 departs from the paper: see docs/models/stop-learning.md.
"""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Self

import numpy as np
from annotated_types import Ge, Gt, Le, Lt

from bench_core.sdk import (
    Array,
    Costs,
    Decision,
    Rates,
    Trace,
    UnsupportedError,
    UserError,
    log,
    progress,
    sample_seeds,
    winner_take_all,
)
from bench_plugins.kernels.simd import padded_rows
from bench_plugins.kernels.trains import poisson_trains
from bench_plugins.models.checks import check_size
from bench_plugins.models.stop_learning.neurons import Layer
from bench_plugins.models.stop_learning.rule import BATCH, FULL, Rule, learn, pack

INITIAL_SPREAD = 0.15
TEST_BATCH = 32


@dataclass
class StopLearning:
    """Pools of neurons with binary synapses, which stop learning once their answer is right.

    `threshold`, `margin` and `reach` are shares of a training image's mean total activity.
    """

    takes: ClassVar = Rates

    pool: Annotated[int, Ge(1), "Neurons for each class."] = 15
    inhibition: Annotated[float, Gt(0), Lt(1), "g, which is subtracted from every weight."] = 0.58
    threshold: Annotated[float, Ge(0), Lt(1), "θ, as a share of the mean total input."] = 0.015
    margin: Annotated[float, Ge(0), Lt(1), "δ: learning stops this far past θ."] = 0.008
    reach: Annotated[
        float, Ge(0), Le(1), "κ: how far below its pool's best a neuron is taught. 1 teaches all."
    ] = 1.0
    potentiation: Annotated[
        float, Gt(0), Le(1), "q₊: a fully active synapse's chance of a jump up."
    ] = 0.005
    depression: Annotated[
        float, Gt(0), Le(1), "q₋: a fully active synapse's chance of a jump down."
    ] = 0.001
    jump: Annotated[
        float, Gt(0), Le(1), "a: the hidden variable's step. 1 sets the synapse at once."
    ] = 1.0
    epochs: Annotated[
        int, Ge(1), "The limit on passes. A pass that learns nothing is the last."
    ] = 60
    spike_threshold: Annotated[float, Gt(0), "V_θ, in efficacies of a potentiated synapse."] = 20.0
    seed: int = 0

    def fit(self, data: Rates, labels: Array) -> Self:
        if self.margin > self.threshold:
            raise UserError(
                f"stop-learning's margin ({self.margin:g}) may not exceed its threshold "
                f"({self.threshold:g}): their difference is the neurons' leak."
            )
        top_hz = max(float(batch.values.max()) for _, batch in data.batches(BATCH))
        if not top_hz > 0:
            raise UnsupportedError("no input neuron fires for any training image")
        training = pack(data, top_hz, labels)
        total = float(training.totals.mean())
        rule = Rule(
            pool=self.pool,
            inhibition=self.inhibition,
            low=(self.threshold - self.margin) * total,
            high=(self.threshold + self.margin) * total,
            reach=self.reach * total if self.reach < 1 else np.inf,
            potentiation=float(self.potentiation),
            depression=float(self.depression),
            jump=float(self.jump),
        )
        rng = np.random.default_rng(self.seed)
        shape = (int(labels.max()) + 1) * self.pool, data.width
        # A share g of the synapses starts potentiated, which balances the inhibition.
        hidden = padded_rows(0.5 + INITIAL_SPREAD * (self.inhibition - rng.random(shape, "f4")))
        state = rng.integers(2**64, size=1, dtype=np.uint64)
        for epoch in range(self.epochs):
            taught = learn(hidden, training, rng.permutation(len(data)), rule, state)
            log(epoch + 1, share_of_images_taught=taught / len(data))
            if not taught:
                break
            progress(epoch + 1, self.epochs)
        self.synapses_ = hidden[:, : data.width] > 0.5
        self.leak_per_ms_ = rule.low / FULL * top_hz / 1000  # Eq. 6
        return self

    def predict(self, data: Rates) -> Decision:
        """The pool with the most spikes wins. In a tie, the highest sum of potentials wins."""
        counts, volts = self._respond(data)
        pools = len(data), len(self.synapses_) // self.pool, self.pool
        spikes, heights = counts.reshape(pools).sum(axis=2), volts.reshape(pools).sum(axis=2)
        return winner_take_all(spikes, sample_seeds(data, self.seed), heights)

    def costs(self, data: Rates) -> Costs:
        """An input spike costs one accumulate per potentiated synapse, and one for the inhibition.

        It also updates every neuron. With no time step, there are no dense operations or unit
        outputs to count.
        """
        expected = data.flat.mean(axis=0, dtype=np.float64) * data.window_ms / 1000
        return Costs(
            neurons=len(self.synapses_),
            dendrites=len(self.synapses_),
            units=0,
            synapses=self.synapses_.size,
            parameters=self.synapses_.size,
            updates=float(expected.sum()) * len(self.synapses_),
            zero_synapses=int((~self.synapses_).sum()),
            bytes=np.packbits(self.synapses_).nbytes,
            spikes=float(self._respond(data)[0].sum(axis=1).mean()),
            dense_macs=0,
            macs=0,
            acs=float(expected @ (self.synapses_.sum(axis=0) + 1)),
        )

    def architecture(self) -> str:
        neurons, inputs = self.synapses_.shape
        return f"{inputs}-{neurons}"

    def trace(self, data: Rates) -> Trace:
        """The most active neuron of each pool, at the start and after each input spike."""
        spikes = poisson_trains(data[:1], self.seed)
        counts, volts = self._layer().respond(spikes, record=True)
        pools = counts.reshape(-1, self.pool)
        shown = pools.argmax(axis=1) + self.pool * np.arange(len(pools))
        volts = np.pad(volts.T[shown], ((0, 0), (1, 0)))
        return Trace(np.append(0, spikes.times_ms), volts, self.spike_threshold)

    def _layer(self) -> Layer:
        return Layer(self.synapses_, self.inhibition, self.leak_per_ms_, self.spike_threshold)

    def _respond(self, data: Rates) -> tuple[Array, Array]:
        check_size("stop-learning", "inputs", self.synapses_.shape[1], data.width)
        layer = self._layer()
        counts, volts = np.zeros((2, len(data), len(self.synapses_)))
        for rows, batch in data.batches(TEST_BATCH):
            spikes = poisson_trains(batch, self.seed)
            counts[rows], volts[rows] = layer.respond(spikes)
            progress(rows.stop, len(data))
        return counts, volts
