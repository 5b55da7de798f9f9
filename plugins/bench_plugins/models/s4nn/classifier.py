"""The classifier of Kheradpisheh and Masquelier 2020: the first output neuron to fire wins.

S. R. Kheradpisheh and T. Masquelier, "Temporal backpropagation for spiking neural networks with
one spike per neuron", International Journal of Neural Systems, 2020. The rule is in `dynamics`.
"""

import math
from dataclasses import dataclass
from typing import Annotated, ClassVar, Self

import numpy as np
from annotated_types import Ge, Gt, Le

from bench_core.sdk import (
    Array,
    Costs,
    Decision,
    Latencies,
    UserError,
    as_events,
    concatenate,
    log,
    progress,
    sample_seeds,
    winner_take_all,
)
from bench_plugins.models.checks import check_size
from bench_plugins.models.s4nn.dynamics import InputSpikes, learn, new_layer, respond

THRESHOLD = 100.0
MNIST_INPUTS = 784  # the width at which the hidden neurons have that threshold
HIDDEN_START, OUTPUT_START = 5.0, 48.0  # the largest initial weight of each layer
DEAD_SHARE = 0.001  # a hidden neuron that fires for a smaller share of the samples is reset
COLLAPSED_SHARE = 0.9  # training has failed if a larger share of its samples ends in a tie
BATCH = 4096


@dataclass
class S4nn:
    """One hidden layer of neurons that fire once, trained on the errors of their firing times."""

    takes: ClassVar = Latencies

    hidden: Annotated[int, Ge(1), Le(100_000), "Hidden neurons."] = 400
    steps: Annotated[int, Ge(2), Le(10_000), "Time steps in the encoder's window."] = 256
    epochs: Annotated[int, Ge(1), "Passes over the training set."] = 100
    min_updates: Annotated[
        int, Ge(0), "A small training set is repeated until this many samples have been shown."
    ] = 1_000_000
    margin: Annotated[int, Ge(1), "Steps by which the right output neuron should lead."] = 8
    hidden_rate: Annotated[float, Gt(0), "The learning rate of the hidden layer."] = 0.6
    output_rate: Annotated[float, Gt(0), "The learning rate of the output layer."] = 0.06
    decay: Annotated[
        float, Ge(0), Le(1e-3), "The share that every weight loses after each sample."
    ] = 4e-6
    anneal: Annotated[bool, "Both rates and the decay fall linearly to zero."] = True
    seed: int = 0

    def fit(self, data: Latencies, labels: Array) -> Self:
        rng = np.random.default_rng(self.seed)
        spikes = self._spikes(data)
        hidden_weights = HIDDEN_START * rng.random((data.width, self.hidden), np.float32)
        output_weights = OUTPUT_START * rng.random((self.hidden, labels.max() + 1), np.float32)
        self.thresholds_ = (THRESHOLD * data.width / MNIST_INPUTS, THRESHOLD)
        hidden, output = map(new_layer, (hidden_weights, output_weights), self.thresholds_)

        repeats = max(math.ceil(self.min_updates / (self.epochs * len(data))), 1)
        for epoch in range(self.epochs):
            pace = 1 - epoch / self.epochs if self.anneal else 1.0
            order = np.concatenate([rng.permutation(len(data)) for _ in range(repeats)])
            spike_counts = np.zeros(self.hidden, np.int64)
            correct = 0
            for rows in np.array_split(order, len(order) // BATCH + 1):
                correct += learn(
                    spikes,
                    labels,
                    rows,
                    hidden,
                    output,
                    self.steps,
                    self.margin,
                    (self.hidden_rate * pace, self.output_rate * pace),
                    1 - self.decay * pace,
                    spike_counts,
                )
            if epoch + 1 < self.epochs:
                dead = np.flatnonzero(spike_counts < DEAD_SHARE * len(order))
                hidden.weights[:, dead] = HIDDEN_START * rng.random((data.width, len(dead)))
            log(epoch + 1, train_accuracy=correct / len(order))
            progress(epoch + 1, self.epochs)
        self.weights_ = (hidden.weights.copy(), output.weights.copy())
        if self.predict(data[order[:BATCH]]).tied.mean() > COLLAPSED_SHARE:
            raise UserError(
                "Training of s4nn collapsed: its output neurons fire together for nearly every "
                "sample. Lower hidden_rate, or use more hidden neurons."
            )
        return self

    def predict(self, data: Latencies) -> Decision:
        """A class's score is the number of steps left when it fired. Potentials settle ties."""
        _, output_at, volts = self._respond(data)
        scores = (self.steps - output_at).astype(np.float32)
        return winner_take_all(scores, sample_seeds(data, self.seed), tiebreak=volts)

    def architecture(self) -> str:
        return f"{len(self.weights_[0])}-{self.hidden}-{self.weights_[1].shape[1]}"

    def costs(self, data: Latencies) -> Costs:
        """Counts the work up to the first output spike, where the network has decided."""
        hidden_at, output_at, _ = self._respond(data)
        decided_at = output_at.min(axis=1, keepdims=True)
        inputs = self._step_of(data.flat, data.window_ms) < decided_at
        hidden = hidden_at < decided_at
        outputs = (output_at == decided_at) & (output_at < self.steps)
        reached = inputs @ np.count_nonzero(self.weights_[0], axis=1)
        reached += hidden @ np.count_nonzero(self.weights_[1], axis=1)

        steps = float(decided_at.mean())
        neurons = self.hidden + output_at.shape[1]
        synapses = sum(layer.size for layer in self.weights_)
        spikes = float(hidden.sum() + outputs.sum()) / len(data)
        return Costs.only(
            neurons=neurons,
            dendrites=neurons,
            synapses=synapses,
            parameters=synapses,
            zero_synapses=sum(int((layer == 0).sum()) for layer in self.weights_),
            bytes=sum(layer.nbytes for layer in self.weights_),
            spikes=spikes,
            dense_acs=synapses * steps,
            acs=float(reached.mean()),
            outputs=neurons * steps,
            zero_outputs=neurons * steps - spikes,
            updates=neurons * steps,
            steps=steps,
            firing_rates={
                "hidden": float(hidden.mean()) / steps,
                "output": float(outputs.mean()) / steps,
            },
        )

    def _step_of(self, times_ms: Array, window_ms: float) -> Array:
        return np.floor(times_ms * (self.steps / window_ms))

    def _spikes(self, data: Latencies) -> InputSpikes:
        events = concatenate([as_events(batch) for _, batch in data.batches(BATCH)])
        steps = self._step_of(events.times_ms, data.window_ms).clip(max=self.steps)
        return InputSpikes(events.starts, steps.astype(np.int32), events.afferents)

    def _respond(self, data: Latencies) -> tuple[Array, Array, Array]:
        check_size("s4nn", "inputs", len(self.weights_[0]), data.width)
        hidden, output = map(new_layer, self.weights_, self.thresholds_)
        return respond(self._spikes(data), hidden, output, self.steps)
