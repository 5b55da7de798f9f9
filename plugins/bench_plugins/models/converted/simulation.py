"""The converted network, simulated step by step and spike by spike.

In each step a neuron adds its input to its potential. If that is then 1 or more, the neuron fires
and 1 is subtracted. Layers are arrays of (height, width, maps).
"""

from typing import NamedTuple

import numpy as np

from bench_core.sdk import Array
from bench_plugins.kernels.jit import kernel
from bench_plugins.kernels.simd import aligned, padded_rows, trailing_zeros
from bench_plugins.kernels.vectors import Vector, full, load, store, to_bits, where

f32, u64 = np.float32, np.uint64

FIRST_LANES, SECOND_LANES = 16, 64  # the maps of each convolution are padded to one vector


class _Stage(NamedTuple):
    """The neurons of a convolution and of its pooling. Odd sides are padded to even ones."""

    inputs: Array
    volts: Array
    counts: Array
    pool_volts: Array
    pool_counts: Array
    pool_spikes: Array  # for each place, a word with a bit for each map that fired in this step


def _new_stage(height: int, width: int, lanes: int) -> _Stage:
    rows, columns = (height + 1) // 2, (width + 1) // 2
    inputs, volts, counts = aligned((3, 2 * rows, 2 * columns, lanes), f32)
    pool_volts, pool_counts = aligned((2, rows, columns, lanes), f32)
    return _Stage(inputs, volts, counts, pool_volts, pool_counts, np.zeros((rows, columns), u64))


def _maps_last(weights: Array, lanes: int) -> Array:
    """Rearranges weights of torch's layout into (channels, size, size, lanes)."""
    rows = weights.reshape(len(weights), -1).T
    return padded_rows(rows, lanes).reshape(*weights.shape[1:], lanes)


class Simulation:
    """Runs images of one shape through two convolutions, whose weights have torch's layout."""

    def __init__(self, first: Array, second: Array, height: int, width: int) -> None:
        self.weights = _maps_last(first, FIRST_LANES), _maps_last(second, SECOND_LANES)
        self.maps = len(first), len(second)
        shrink = first.shape[-1] - 1
        height, width = height - shrink, width - shrink
        self.sides = (height, width), (height // 2 - shrink, width // 2 - shrink)
        self.stages = (
            _new_stage(*self.sides[0], FIRST_LANES),
            _new_stage(*self.sides[1], SECOND_LANES),
        )

    def spike_counts(self, image: Array, steps: int) -> list[Array]:
        """Shows one image of (channels, height, width) as a constant current for `steps` steps.

        Returns how often each neuron fired in the four layers, each as (maps, height, width).
        """
        _run(image, *self.weights, *self.stages, *self.sides[1], steps)
        layers = []
        for stage, (height, width), maps in zip(self.stages, self.sides, self.maps, strict=True):
            layers.append(stage.counts[:height, :width, :maps])
            layers.append(stage.pool_counts[: height // 2, : width // 2, :maps])
        return [layer.transpose(2, 0, 1).copy() for layer in layers]


@kernel(_nrt=False)  # it allocates nothing, and so need not count references to its many arrays
def _run(
    image: Array,
    first_weights: Array,
    second_weights: Array,
    first: _Stage,
    second: _Stage,
    height: int,
    width: int,
    steps: int,
) -> None:
    """`height` and `width` are those of the second convolution's output."""
    for stage in (first, second):
        for state in (stage.volts, stage.counts, stage.pool_volts, stage.pool_counts):
            state.fill(0)
    _convolve_image(image, first_weights, first.inputs)
    for _ in range(steps):
        _step(first)
        _convolve_spikes(first.pool_spikes, second_weights, second.inputs, height, width)
        _step(second)


@kernel(_nrt=False)
def _convolve_image(image: Array, weights: Array, result: Array) -> None:
    channels, size = weights.shape[:2]
    for y in range(image.shape[1] - size + 1):
        for x in range(image.shape[2] - size + 1):
            total = full(f32(0), FIRST_LANES)
            for i in range(size):
                for j in range(size):
                    for channel in range(channels):
                        weight = load(weights, (channel, i, j, 0), FIRST_LANES)
                        total = total + image[channel, u64(y + i), u64(x + j)] * weight
            store(result, (y, x, 0), total)


@kernel(_nrt=False)
def _convolve_spikes(spikes: Array, weights: Array, result: Array, height: int, width: int) -> None:
    """Sets `result` to the convolution of one step's spikes, by adding the weights of each."""
    size = weights.shape[1]
    result.fill(0)
    for y in range(height + size - 1):
        for x in range(width + size - 1):
            word = spikes[y, x]
            while word:
                channel = trailing_zeros(word)
                word &= word - u64(1)
                for row in range(max(y - size + 1, 0), min(y + 1, height)):
                    for column in range(max(x - size + 1, 0), min(x + 1, width)):
                        weight = load(weights, (channel, y - row, x - column, 0), SECOND_LANES)
                        total = load(result, (row, column, 0), SECOND_LANES)
                        store(result, (row, column, 0), total + weight)


@kernel(_nrt=False)
def _step(stage: _Stage) -> None:
    """One step of a convolution's neurons, and of those that average their squares of 2 × 2."""
    inputs, volts, counts, pool_volts, pool_counts, pool_spikes = stage
    rows, columns, maps = pool_volts.shape
    for y in range(rows):
        for x in range(columns):
            word = u64(0)
            for first in range(0, maps, FIRST_LANES):
                arriving = full(f32(0), FIRST_LANES)
                for corner in range(4):
                    place = 2 * y + corner // 2, 2 * x + corner % 2, first
                    current = load(inputs, place, FIRST_LANES)
                    arriving = arriving + _fire(volts, counts, place, current)
                spikes = _fire(pool_volts, pool_counts, (y, x, first), 0.25 * arriving)
                word |= to_bits(spikes > 0) << u64(first)
            pool_spikes[y, x] = word


@kernel(inline="always")
def _fire(volts: Array, counts: Array, place: tuple[int, int, int], current: Vector) -> Vector:
    """One step of the neurons at one place. Returns 1 for each that fires, and otherwise 0."""
    potential = load(volts, place, FIRST_LANES) + current
    spikes = where(potential >= 1, f32(1), f32(0))
    store(volts, place, potential - spikes)
    store(counts, place, load(counts, place, FIRST_LANES) + spikes)
    return spikes
