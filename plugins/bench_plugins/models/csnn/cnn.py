"""Xu et al. 2018, "CSNN: An Augmented Spiking based Framework with Perceptron-Inception", §3.1.

The paper's "Perceptron" is 6C5-P2: a convolution, 2×2 max pooling and a sigmoid. It is trained by
SGD under a dense layer, which is then discarded (§4). The gradients are written out with portable
arithmetic, so that a seed gives the same filters on every processor.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from annotated_types import Ge, Gt

from bench_core.sdk import Array, Costs, Features, Images, progress
from bench_plugins.kernels.jit import kernel
from bench_plugins.kernels.portable import exp, exp_of, matmul
from bench_plugins.models.checks import check_size
from bench_plugins.models.csnn.filters import BATCH, Convolution, filter_costs, pooled_shape

SIDE = 5
# A smooth filter starts as noise with this sum, and its bias puts mid-grey at the sigmoid's centre.
# So all maps rise with brightness, and they do not cancel each other in their mean.
SMOOTH_SUM = 4.0
SMOOTH_SPREAD = 0.5


@dataclass
class Cnn:
    """One convolutional layer that is trained and then frozen, as `filters_` and `biases_`."""

    takes: ClassVar = Images
    gives: ClassVar = Features

    maps: Annotated[int, Ge(1), "The number of 5×5 filters."] = 6
    steps: Annotated[int, Ge(0), "Steps of SGD, whatever the number of images."] = 200
    rate: Annotated[float, Gt(0), "The learning rate."] = 0.2
    recipe: Annotated[
        Literal["textbook", "smooth"],
        "Start from Glorot's weights, or start from a blur and centre the maps in training.",
    ] = "textbook"
    seed: int = 0

    def fit(self, data: Images, labels: Array) -> Self:
        rng = np.random.default_rng(self.seed)
        parameters = self._initial(data, int(labels.max()) + 1, rng)
        self.filters_, self.biases_, *dense = parameters
        for step, rows in enumerate(islice(_batches(len(data), rng), self.steps), 1):
            gradients = self._gradients(data[rows], labels[rows], *dense)
            for parameter, gradient in zip(parameters, gradients, strict=True):
                parameter -= self.rate * gradient
            progress(step, self.steps)
        return self

    def transform(self, data: Images) -> Features:
        check_size("cnn", "channels", self.filters_.shape[1], data.shape[0])
        maps = np.empty((len(data), self.maps, *pooled_shape(data)), np.float32)
        for rows, batch in data.batches(BATCH):
            maps[rows] = _sigmoid(Convolution(batch, SIDE).maxima(self.filters_), self.biases_)
        return Features(maps)

    def costs(self, data: Images) -> Costs:
        learned = self.filters_.size + self.biases_.size
        return filter_costs(data, self.filters_, self.transform(data), learned)

    def architecture(self) -> str:
        return f"{self.maps}C{SIDE}-P2"

    def _initial(self, data: Images, classes: int, rng: np.random.Generator) -> list[Array]:
        """The initial filters and biases, and those of the dense layer."""
        channels, width = data.shape[0], self.maps * math.prod(pooled_shape(data))
        shape = self.maps, channels, SIDE, SIDE
        if self.recipe == "textbook":
            filters = _glorot(shape, (channels + self.maps) * SIDE**2, rng)
            biases = np.zeros(self.maps)
            weights = _glorot((classes, width), classes + width, rng)
        else:
            noise = rng.normal(0, SMOOTH_SPREAD / math.sqrt(channels), shape)
            noise -= noise.mean(axis=(1, 2, 3), keepdims=True)
            filters = noise + SMOOTH_SUM / (channels * SIDE**2)
            biases = np.full(self.maps, -SMOOTH_SUM / 2)
            weights = np.zeros((classes, width))
        return [array.astype(np.float32) for array in (filters, biases, weights, np.zeros(classes))]

    def _gradients(
        self, images: Images, labels: Array, weights: Array, dense_biases: Array
    ) -> list[Array]:
        """The gradient of a batch's mean cross-entropy, for each array that `_initial` gives."""
        convolution = Convolution(images, SIDE)
        places = np.empty((len(images), self.maps, *pooled_shape(images)), np.uint32)
        maps = _sigmoid(convolution.maxima(self.filters_, places=places), self.biases_)
        inputs = self._centred(maps.reshape(len(images), -1))
        scores = matmul(weights, inputs.T) + dense_biases[:, None]

        chances = exp_of(scores - scores.max(axis=0))
        errors = chances / chances.sum(axis=0)  # as (classes, samples)
        errors[labels, np.arange(len(images))] -= 1
        errors /= len(images)
        # Centring is linear and symmetric, so the backward pass applies it again.
        slopes = self._centred(matmul(errors.T, weights)).reshape(maps.shape)
        slopes *= maps * (1 - maps)
        return [
            convolution.gradient(slopes, places),
            slopes.sum(axis=0).sum(axis=(1, 2)),
            matmul(errors, inputs),
            errors.sum(axis=1),
        ]

    def _centred(self, rows: Array) -> Array:
        """The smooth recipe centres and scales, so one rate suits any brightness and size."""
        if self.recipe == "textbook":
            return rows
        return (rows - rows.mean(axis=0)) * math.sqrt(1000 / rows.shape[1])


@kernel()
def _sigmoid(maxima: Array, biases: Array) -> Array:
    """Adds each map's bias and applies the sigmoid, in place."""
    maps = maxima.reshape(len(maxima), len(biases), -1)
    for sample in range(len(maps)):
        for number in range(len(biases)):
            values, bias = maps[sample, number], biases[number]
            for i in range(len(values)):
                values[i] = np.float32(1) / (np.float32(1) + np.float32(exp(-bias - values[i])))
    return maxima


def _glorot(shape: tuple[int, ...], fans: int, rng: np.random.Generator) -> Array:
    """Glorot's uniform weights, where `fans` is the fan-in plus the fan-out."""
    return (2 * rng.random(shape) - 1) * math.sqrt(6 / fans)


def _batches(count: int, rng: np.random.Generator) -> Iterator[Array]:
    """Endless shuffled passes, in the paper's batches: 10 for up to 100 images, else 100 (§4.3)."""
    size = 10 if count <= 100 else 100
    while True:
        yield from np.array_split(rng.permutation(count), math.ceil(count / size))
