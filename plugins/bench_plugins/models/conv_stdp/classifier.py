"""The classifier of Kheradpisheh et al. 2018: two convolutions learn by STDP, then a linear SVM.

S. R. Kheradpisheh, M. Ganjtabesh, S. J. Thorpe and T. Masquelier, "STDP-based spiking deep
convolutional neural networks for object recognition", Neural Networks 99:56-67, 2018.
"""

import math
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Self

import numpy as np
from annotated_types import Ge, Gt, Le
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from bench_core.sdk import (
    Array,
    Costs,
    Decision,
    Events,
    Latencies,
    UnsupportedError,
    as_events,
    concatenate,
    progress,
    sample_seeds,
    winner_take_all,
)
from bench_plugins.models.checks import check_size
from bench_plugins.models.conv_stdp import layers
from bench_plugins.models.conv_stdp.layers import BORDER, POOL, SIZE

Maps = Annotated[int, Ge(1), Le(4096), "The maps of this convolution."]
Threshold = Annotated[float, Gt(0), Le(100_000), "The threshold of this convolution's neurons."]

START_MEAN, START_SD = 0.8, 0.05  # of the initial weights
LOSS_PER_GAIN = 0.75
CONVERGED = 0.01  # a layer has learned when the mean of w (1 - w) is below this
BATCH = 250  # that mean is checked after this many images


def packets(data: Latencies, steps: int) -> Events:
    """Sorts each image's spikes by time, and divides them into `steps` packets of equal size.

    In the result, the time of a spike is the number of its packet.
    """
    events = as_events(data)
    counts = np.diff(events.starts)
    ranks = np.arange(len(events.afferents)) - np.repeat(events.starts[:-1], counts)
    numbers = np.floor(ranks * steps / np.repeat(counts, counts))
    return replace(events, times_ms=numbers, window_ms=steps, sensor_shape=data.shape)


@dataclass
class ConvStdp:
    """Learns features without labels, one layer after the other, and classifies them linearly."""

    takes: ClassVar = Latencies

    first_maps: Maps = 30
    second_maps: Maps = 100
    first_threshold: Threshold = 15.0
    second_threshold: Threshold = 10.0
    steps: Annotated[int, Ge(1), Le(10_000), "Time steps for one image."] = 30
    rate: Annotated[float, Gt(0), Le(1), "The rate of potentiation. Depression is 0.75 of it."] = (
        0.004
    )
    radius: Annotated[int, Ge(0), "No other neuron learns within this distance of a winner."] = 2
    max_images: Annotated[
        int, Ge(0), "A layer stops learning after about this many images, including repeats."
    ] = 100_000
    regions: Annotated[
        int, Ge(1), Le(32), "The last pooling has this many rows and columns. The paper's has 1."
    ] = 2
    c: Annotated[float, Gt(0), "The SVM's penalty for errors, on standardised features."] = 0.03
    seed: int = 0

    def fit(self, data: Latencies, labels: Array) -> Self:
        if len(data.shape) != 3:
            raise UnsupportedError(
                "conv-stdp needs spikes laid out in maps, as from the encoder dog"
            )
        rng = np.random.default_rng(self.seed)
        first = self._trained(data, self.first_maps, self.first_threshold, rng)
        self.weights_ = [first]
        progress(1, 5)
        pooled = concatenate([self.pooled(batch)[0] for _, batch in data.batches(BATCH)])
        progress(2, 5)
        self.weights_.append(self._trained(pooled, self.second_maps, self.second_threshold, rng))
        progress(3, 5)
        scaler = StandardScaler(copy=False)
        features = scaler.fit_transform(self.features(pooled))
        progress(4, 5)
        svm = LinearSVC(C=self.c, dual=True, tol=0.1, random_state=self.seed).fit(features, labels)

        # The standardisation becomes part of the readout. For two classes the SVM has one row.
        weights = svm.coef_ / scaler.scale_
        biases = svm.intercept_ - weights @ scaler.mean_
        if len(weights) == 1:
            weights, biases = np.concatenate([-weights, weights]), np.concatenate([-biases, biases])
        self.readout_, self.biases_ = weights.astype(np.float32), biases.astype(np.float32)
        return self

    def predict(self, data: Latencies) -> Decision:
        scores = np.empty((len(data), len(self.biases_)))
        silent = np.empty(len(data), bool)
        for rows, batch in data.batches(BATCH):
            features = self.features(self.pooled(batch)[0])
            scores[rows] = features.astype(np.float64) @ self.readout_.T + self.biases_
            silent[rows] = ~features.any(axis=1)
            progress(rows.stop, len(data))
        return replace(winner_take_all(scores, sample_seeds(data, self.seed)), silent=silent)

    def pooled(self, data: Latencies) -> tuple[Events, int]:
        """The spikes of the first pooling layer, and the number of spikes that entered it."""
        channels, height, width = data.shape
        check_size("conv-stdp", "channels", len(self.weights_[0]), channels)
        spikes = packets(data, self.steps)
        starts, steps, afferents, unpooled = layers.fire_and_pool(
            spikes.starts,
            spikes.times_ms,
            spikes.afferents,
            self.weights_[0],
            height,
            width,
            float(self.first_threshold),
        )
        shape = (self.first_maps, math.ceil(height / POOL), math.ceil(width / POOL))
        return Events(starts, steps, afferents, math.prod(shape), self.steps, shape), unpooled

    def features(self, pooled: Events) -> Array:
        """What the SVM sees of each image: the second convolution's highest potentials."""
        _, height, width = pooled.shape
        highest = layers.highest_potentials(
            pooled.starts, pooled.afferents, self.weights_[1], height, width, self.regions
        )
        return highest.reshape(len(pooled), -1)

    def teach(self, weights: Array, spikes: Events, threshold: float) -> None:
        """Changes one layer's `weights` by STDP, after each image of `spikes` in turn."""
        _, height, width = spikes.shape
        layers.learn(
            spikes.starts,
            spikes.times_ms,
            spikes.afferents,
            weights,
            height,
            width,
            float(threshold),
            self.radius,
            self.rate,
            LOSS_PER_GAIN * self.rate,
        )

    def architecture(self) -> str:
        first, second = (f"{maps}C{SIZE}" for maps in (self.first_maps, self.second_maps))
        return f"{first}-P{POOL}-{second}-{self.readout_.shape[1]}-SVM"

    def costs(self, data: Latencies) -> Costs:
        """The second convolution never fires on test images, so it counts as units."""
        pooled, fired = self.pooled(data)
        features = self.features(pooled)
        spikes = (fired + len(pooled.afferents)) / len(data)
        first_places, second_places = math.prod(data.shape[1:]), math.prod(pooled.shape[1:])
        first_neurons = first_places * self.first_maps
        neurons = first_neurons + pooled.width
        units = second_places * self.second_maps

        acs, dense_acs = 0.0, 0.0
        for inputs, weights in zip((packets(data, self.steps), pooled), self.weights_, strict=True):
            reach = _reach(inputs.shape) * weights.shape[3]
            acs += reach[inputs.afferents].sum() / len(data)
            dense_acs += reach.sum() * self.steps
        synapses = self.readout_.size + sum(weights.size for weights in self.weights_)
        return Costs.only(
            neurons=neurons,
            dendrites=first_neurons,
            units=units + len(self.biases_),
            synapses=synapses,
            parameters=synapses + len(self.biases_),
            zero_synapses=int((self.readout_ == 0).sum()),
            bytes=4 * (synapses + len(self.biases_)),
            spikes=spikes,
            acs=float(acs),
            dense_acs=float(dense_acs),
            macs=float(((features != 0) @ np.count_nonzero(self.readout_, axis=0)).mean()),
            dense_macs=self.readout_.size,
            outputs=neurons * self.steps,
            zero_outputs=neurons * self.steps - spikes,
            updates=neurons * self.steps,
            steps=self.steps,
            firing_rates={
                "convolution": fired / (len(data) * first_neurons * self.steps),
                "pooling": len(pooled.afferents) / (len(data) * pooled.width * self.steps),
            },
        )

    def _trained(
        self, data: Latencies | Events, maps: int, threshold: float, rng: np.random.Generator
    ) -> Array:
        """A layer's weights after it has seen images in random order until it converged."""
        shape = (data.shape[0], SIZE, SIZE, maps)
        weights = rng.normal(START_MEAN, START_SD, shape).clip(0.01, 0.99).astype(np.float32)
        shown = 0
        while True:
            for rows in np.array_split(rng.permutation(len(data)), math.ceil(len(data) / BATCH)):
                if shown >= self.max_images or (weights * (1 - weights)).mean() < CONVERGED:
                    return weights
                batch = data[rows]
                spikes = packets(batch, self.steps) if isinstance(batch, Latencies) else batch
                self.teach(weights, spikes, threshold)
                shown += len(rows)


def _reach(shape: tuple[int, ...]) -> Array:
    """For each input of this layout, the number of places whose window holds it."""
    channels, height, width = shape

    def windows_along(side: int) -> Array:
        before = np.minimum(np.arange(side), BORDER)
        return before + 1 + before[::-1]

    return np.tile(np.outer(windows_along(height), windows_along(width)).ravel(), channels)
