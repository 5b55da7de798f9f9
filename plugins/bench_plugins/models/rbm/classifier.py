"""O'Connor, Neil, Liu, Delbruck and Pfeiffer (2013), "Real-Time Classification and Sensor Fusion
with a Spiking Deep Belief Network", Frontiers in Neuroscience 7:178.

Two RBMs of Siegert units are trained one after the other, and the labels join the visible side of
the second. Their weights then drive LIF neurons: input → features → associative layer → labels.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Annotated, ClassVar, Self

import numpy as np
from annotated_types import Ge, Gt, Le

from bench_core.sdk import (
    Array,
    Costs,
    Decision,
    Events,
    Rates,
    Trace,
    progress,
    sample_seeds,
    winner_take_all,
)
from bench_plugins.kernels.trains import poisson_trains
from bench_plugins.models.checks import check_size
from bench_plugins.models.rbm.augmentation import AugmentedImages
from bench_plugins.models.rbm.divergence import BATCH, Rbm, schedule
from bench_plugins.models.rbm.lif import Layer

TEST_BATCH = 32
UP_BATCH = 500  # images that pass through the first RBM at a time, after its training


@dataclass
class SpikingRbm:
    """A deep belief network that learns on rates and classifies with spikes."""

    takes: ClassVar = Rates

    features: Annotated[int, Ge(1), "Neurons in the first hidden layer."] = 500
    associative: Annotated[int, Ge(1), "Neurons in the second hidden layer."] = 500
    tau_ms: Annotated[float, Gt(0), "The membrane time constant."] = 5000.0
    refractory_ms: Annotated[float, Gt(0), "The refractory period."] = 2.0
    copies: Annotated[int, Ge(0), "Distorted copies added for each training image."] = 1
    feature_epochs: Annotated[int, Ge(1), "Passes for the first RBM."] = 1
    associative_epochs: Annotated[int, Ge(1), "Passes for the second RBM."] = 3
    min_updates: Annotated[int, Ge(1), "The least number of batches that each RBM sees."] = 100
    learning_rate: Annotated[float, Gt(0), "η, for weights in units of the threshold."] = 0.5
    feature_sparsity: Annotated[float, Gt(0), Le(1), "The first RBM's target activity."] = 0.05
    associative_sparsity: Annotated[float, Gt(0), Le(1), "The second RBM's target activity."] = 0.2
    label_hz: Annotated[float, Gt(0), "The rate of the true label's unit in training."] = 75.0
    noise_hz: Annotated[float, Ge(0), "The spread of the noise on every rate in training."] = 5.0
    image_shape: tuple[int, ...] | None = None
    seed: int = 0

    def fit(self, data: Rates, labels: Array) -> Self:
        rng = np.random.default_rng(self.seed)
        per_hz = self.refractory_ms / 1000
        if self.image_shape and math.prod(self.image_shape) == data.width:
            rows = AugmentedImages(data.flat.reshape(-1, *self.image_shape), self.copies, rng)
        else:
            rows = AugmentedImages(data.flat[:, None, None], 0, rng)
        classes = int(labels.max()) + 1
        taught = np.eye(classes, dtype=np.float32) * np.float32(self.label_hz * per_hz)
        labels = np.resize(labels, len(rows))

        tau, noise = self.tau_ms / self.refractory_ms, self.noise_hz * per_hz
        lower = Rbm(data.width, self.features, tau, self.feature_sparsity, noise, rng)
        upper = Rbm(
            self.features + classes, self.associative, tau, self.associative_sparsity, noise, rng
        )
        lower_updates = max(self.feature_epochs * len(rows) // BATCH, self.min_updates)
        upper_updates = max(self.associative_epochs * len(rows) // BATCH, self.min_updates)
        updates = lower_updates + upper_updates
        plan = partial(schedule, len(rows), rate=self.learning_rate, rng=rng)
        for step, (batch, rate) in enumerate(plan(data.flat.mean(axis=0) * per_hz, lower_updates)):
            lower.learn(rows[batch] * per_hz, rate)
            progress(step + 1, updates)
        features = np.empty((len(rows), self.features), np.float32)
        for batch in np.array_split(np.arange(len(rows)), math.ceil(len(rows) / UP_BATCH)):
            features[batch] = lower.up(rows[batch] * per_hz)
        for step, (batch, rate) in enumerate(plan(features.mean(axis=0), upper_updates)):
            upper.learn(np.hstack([features[batch], taught[labels[batch]]]), rate)
            progress(lower_updates + step + 1, updates)

        to_labels = np.ascontiguousarray(upper.weights[self.features :].T)
        self.weights_ = [lower.weights, upper.weights[: self.features], to_labels]
        return self

    def predict(self, data: Rates) -> Decision:
        """The label neuron with the most spikes wins. In a tie, the one nearest to firing wins."""
        counts, volts = np.zeros((2, len(data), self.weights_[-1].shape[1]))
        for rows, spikes, last_volts in self._simulate(data):
            output = spikes[-1]
            np.add.at(counts[rows], (output.sample_index, output.afferents), 1.0)
            volts[rows] = last_volts
            progress(rows.stop, len(data))
        return winner_take_all(counts, sample_seeds(data, self.seed), volts)

    def costs(self, data: Rates) -> Costs:
        """A layer's neurons are updated at each spike that reaches it.

        With no time step, there are no dense operations or unit outputs to count.
        """
        spikes = acs = updates = 0
        for _, layers, _ in self._simulate(data):
            spikes += sum(len(layer.afferents) for layer in layers[1:])
            for layer, weights in zip(layers[:-1], self.weights_, strict=True):
                acs += int(np.count_nonzero(weights, axis=1)[layer.afferents].sum())
                updates += len(layer.afferents) * weights.shape[1]
        neurons = sum(weights.shape[1] for weights in self.weights_)
        synapses = sum(weights.size for weights in self.weights_)
        return Costs(
            neurons=neurons,
            dendrites=neurons,
            units=0,
            synapses=synapses,
            parameters=synapses,
            updates=updates / len(data),
            zero_synapses=sum(int((weights == 0).sum()) for weights in self.weights_),
            bytes=sum(weights.nbytes for weights in self.weights_),
            spikes=spikes / len(data),
            dense_macs=0,
            macs=0,
            acs=acs / len(data),
        )

    def architecture(self) -> str:
        sizes = [len(self.weights_[0]), *(weights.shape[1] for weights in self.weights_)]
        return "-".join(map(str, sizes))

    def trace(self, data: Rates) -> Trace:
        """The label neurons' potentials at the start, and at each spike that reaches them."""
        _, spikes, _ = next(self._simulate(data[:1]))
        arriving = spikes[-2]
        labels = Layer(self.weights_[-1], self.tau_ms, self.refractory_ms)
        _, volts = labels.respond(arriving, record=True)
        return Trace(np.append(0, arriving.times_ms), np.pad(volts.T, ((0, 0), (1, 0))), 1.0)

    def _simulate(self, data: Rates) -> Iterator[tuple[slice, list[Events], Array]]:
        """Yields each batch's rows, its spikes, and the last potentials of the label neurons.

        The spikes are a list, with those of the input first and then those of each layer.
        """
        check_size("spiking-rbm", "inputs", len(self.weights_[0]), data.width)
        layers = [Layer(weights, self.tau_ms, self.refractory_ms) for weights in self.weights_]
        for rows, batch in data.batches(TEST_BATCH):
            spikes = [poisson_trains(batch, self.seed)]
            for layer in layers:
                fired, volts = layer.respond(spikes[-1])
                spikes.append(fired)
            yield rows, spikes, volts
