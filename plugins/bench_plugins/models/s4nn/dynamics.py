"""S4NN's neurons and its temporal backpropagation, simulated spike by spike.

Time is counted in steps. A neuron sums its weights with no leak, and fires once, in the step
after its potential exceeds the threshold. A neuron that has not fired by the end is given the
time `steps`.
"""

from typing import NamedTuple

import numpy as np

from bench_core.sdk import Array
from bench_plugins.kernels.jit import kernel
from bench_plugins.kernels.simd import padded_rows
from bench_plugins.kernels.vectors import LANES, full, load, store, to_bits, where

f32, i32 = np.float32, np.int32


class InputSpikes(NamedTuple):
    """The input of all samples. Each sample's spikes are sorted by time."""

    starts: Array  # sample i owns the spikes starts[i]:starts[i + 1]
    times: Array  # in steps
    afferents: Array


class Layer(NamedTuple):
    """A layer in the form that the kernels need."""

    padded_weights: Array  # (inputs, neurons), with zeros up to a multiple of `LANES` columns
    size: int
    threshold: float

    @property
    def weights(self) -> Array:
        """A view of the weights without the padding."""
        return self.padded_weights[:, : self.size]


def new_layer(weights: Array, threshold: float) -> Layer:
    """A layer with a copy of the weights (inputs, neurons)."""
    return Layer(padded_rows(weights, LANES), weights.shape[1], float(threshold))


@kernel()
def _fire(times: Array, afferents: Array, layer: Layer, scale: float, steps: int) -> Array:
    """The firing times of a layer whose weights are multiplied by `scale`, for sorted input."""
    weights, level, silent = layer.padded_weights, f32(layer.threshold / scale), i32(steps)
    firing_times = np.empty(weights.shape[1], i32)
    next_steps = times + i32(1)
    for index in range(len(times) - 1):  # a neuron fires only after all the spikes of a step
        next_steps[index] = silent if times[index + 1] == times[index] else times[index] + 1
    for first in range(0, layer.size, LANES):
        volts, fired_at = full(f32(0), LANES), full(silent, LANES)
        for index in range(len(times)):
            volts = volts + load(weights, (afferents[index], first), LANES)
            fired_at = where(volts > level, min(fired_at, next_steps[index]), fired_at)
        store(firing_times, first, fired_at)
    return firing_times[: layer.size]


@kernel()
def _in_order(fired_at: Array, steps: int) -> tuple[Array, Array]:
    """The times and numbers of the neurons that fired, sorted by counting."""
    places = np.zeros(steps + 2, np.int32)
    for time in fired_at:
        places[time + 1] += 1
    for time in range(steps + 1):
        places[time + 1] += places[time]
    count = places[steps]
    times, neurons = np.empty_like(fired_at), np.empty_like(fired_at)
    for neuron, time in enumerate(fired_at):
        times[places[time]], neurons[places[time]] = time, neuron
        places[time] += 1
    return times[:count], neurons[:count]


@kernel()
def respond(
    spikes: InputSpikes, hidden: Layer, output: Layer, steps: int
) -> tuple[Array, Array, Array]:
    """Returns the firing times of both layers, and the output potentials at those times.

    Each of the three arrays is (samples, neurons).
    """
    samples = len(spikes.starts) - 1
    hidden_at = np.empty((samples, hidden.size), i32)
    output_at = np.empty((samples, output.size), i32)
    volts = np.zeros((samples, output.size), f32)
    for row in range(samples):
        span = slice(spikes.starts[row], spikes.starts[row + 1])
        hidden_at[row] = _fire(spikes.times[span], spikes.afferents[span], hidden, 1.0, steps)
        hidden_times, fired = _in_order(hidden_at[row], steps)
        output_at[row] = _fire(hidden_times, fired, output, 1.0, steps)
        for k in range(output.size):
            for index in range(np.searchsorted(hidden_times, output_at[row, k])):
                volts[row, k] += output.padded_weights[fired[index], k]
    return hidden_at, output_at, volts


@kernel()
def _output_errors(fired_at: Array, label: int, margin: int, steps: int) -> Array:
    """Target minus firing time. The right neuron should be first, and the rest `margin` later."""
    first = fired_at.min()
    errors = np.empty(len(fired_at), np.float32)
    for neuron, time in enumerate(fired_at):
        errors[neuron] = max(min(first + margin, steps) - time, 0)
    errors[label] = -margin if first == steps else first - fired_at[label]
    return errors


@kernel()
def _descend(
    times: Array, afferents: Array, layer: Layer, fired_at: Array, errors: Array, rate: float
) -> None:
    """Scales `errors` to length 1, and changes the weights of inputs that came before a spike."""
    length = 0.0
    for error in errors:
        length += error * error
    if length == 0:
        return
    weights, factor = layer.padded_weights, f32(rate / np.sqrt(length))
    changes, deadlines = np.zeros(weights.shape[1], f32), np.zeros(weights.shape[1], i32)
    for neuron in range(layer.size):
        changes[neuron] = errors[neuron] * factor
        deadlines[neuron] = fired_at[neuron] * (errors[neuron] != 0)
    for first in range(0, layer.size, LANES):
        change, deadline = load(changes, first, LANES), load(deadlines, first, LANES)
        for index in range(len(times)):
            in_time = times[index] < deadline
            if not to_bits(in_time):
                break
            place = afferents[index], first
            weight = load(weights, place, LANES)
            store(weights, place, where(in_time, weight - change, weight))


@kernel()
def _pass_back(errors: Array, output: Layer, hidden_at: Array, output_at: Array) -> Array:
    """The hidden layer's errors. An output's error reaches the neurons that fired before it."""
    hidden_errors = np.zeros(len(hidden_at), f32)
    for k in range(output.size):
        if errors[k] != 0:
            for neuron in range(len(hidden_at)):
                error = errors[k] * f32(hidden_at[neuron] < output_at[k])
                hidden_errors[neuron] += error * output.padded_weights[neuron, k]
    return hidden_errors


@kernel()
def learn(
    spikes: InputSpikes,
    labels: Array,
    order: Array,
    hidden: Layer,
    output: Layer,
    steps: int,
    margin: int,
    rates: tuple[float, float],
    shrink: float,
    spike_counts: Array,
) -> int:
    """Learns from the samples in `order`, one at a time.

    After each sample, all weights are multiplied by `shrink`. The hidden neurons' spikes are added
    to `spike_counts`. Returns for how many samples the right output neuron alone was first.
    """
    scale = 1.0  # the true weights are the stored ones times this, so shrinking costs nothing
    correct = 0
    for row in order:
        span = slice(spikes.starts[row], spikes.starts[row + 1])
        times, afferents = spikes.times[span], spikes.afferents[span]
        hidden_at = _fire(times, afferents, hidden, scale, steps)
        hidden_times, fired = _in_order(hidden_at, steps)
        output_at = _fire(hidden_times, fired, output, scale, steps)
        for neuron in range(hidden.size):
            spike_counts[neuron] += hidden_at[neuron] < steps
        correct += np.count_nonzero(output_at <= output_at[labels[row]]) == 1

        errors = _output_errors(output_at, labels[row], margin, steps)
        if errors.any():
            _descend(hidden_times, fired, output, output_at, errors, rates[1] / scale)
            hidden_errors = _pass_back(errors, output, hidden_at, output_at)
            _descend(times, afferents, hidden, hidden_at, hidden_errors, rates[0] / scale)
        scale *= shrink
    for weights in (hidden.padded_weights, output.padded_weights):
        weights *= f32(scale)
    return correct
