"""Fully connected synapses, with or without delays.

The output and the weights' gradient cost one row of weights for each spike. The input's gradient
is dense, and is left to torch.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn

from bench_core.sdk import Array
from bench_plugins.kernels import vectors
from bench_plugins.kernels.jit import kernel
from bench_plugins.kernels.simd import aligned, padded
from bench_plugins.models.temporal.layers.forms import as_array, can_fuse
from bench_plugins.models.temporal.layers.spike_lists import (
    BLOCK,
    SpikeList,
    add_gradient,
    add_rows,
    fill_list,
    new_list,
    new_signal,
    trimmed,
)


class Synapses(nn.Module):
    """Connects every input to every output. `weight` is (inputs, outputs).

    The weights start uniform within ±1/√inputs. A fixed `gain` multiplies them.
    """

    def __init__(self, inputs: int, outputs: int, bias: bool = False, gain: float = 1.0):
        super().__init__()
        bound = 1 / math.sqrt(inputs)
        self.weight = nn.Parameter(torch.empty(inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(outputs)) if bias else None
        self.gain = nn.Buffer(torch.tensor(gain))

    def forward(self, spikes: Tensor) -> Tensor:
        weights = self.gain * self.weight
        if can_fuse(spikes):
            return _FromSpikeLists.apply(spikes, weights[None], self.bias)
        return nn.functional.linear(spikes, weights.T, self.bias)


def delayed_currents(spikes: Tensor, weights: Tensor) -> Tensor:
    """Sends spikes through `weights` of (delays, inputs, outputs), where entry d acts d steps late.

    The result lasts until the last spike has arrived, so it is delays - 1 steps longer.
    """
    if can_fuse(spikes):
        return _FromSpikeLists.apply(spikes, weights, None)
    filters = weights.flip(0).permute(2, 1, 0)
    currents = nn.functional.conv1d(spikes.permute(1, 2, 0), filters, padding=len(weights) - 1)
    return currents.permute(2, 0, 1)


def as_table(weights: Tensor) -> Array:
    """Returns a copy for the kernels, in which zeros extend each row to whole blocks."""
    *rows, length = weights.shape
    table = aligned((*rows, padded(length, BLOCK)), "float32")
    table[..., :length] = weights.detach().numpy()
    return table


def input_gradient(of_currents: Tensor, weights: Tensor) -> Tensor:
    """Returns the gradient of the spikes in ``spikes @ weights``, given that of the result."""
    if not torch.backends.mkldnn.is_available():
        return of_currents @ weights.T
    # On AMD processors, oneDNN uses AVX-512 and torch's usual product does not.
    return torch.ops.mkldnn._linear_pointwise(of_currents, weights, None, "none", [], "")


class _FromSpikeLists(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, spikes: Tensor, weights: Tensor, bias: Tensor | None) -> Tensor:
        steps, samples, width = spikes.shape
        delays, inputs, outputs = weights.shape
        if width != inputs:
            raise ValueError(f"These synapses have {inputs} inputs, not {width}.")
        currents, flat = new_signal((steps + delays - 1, samples, outputs))
        at_rest = as_table(torch.zeros(outputs) if bias is None else bias)
        ctx.listed = _spread(as_array(spikes), as_table(weights), at_rest, flat, outputs)
        ctx.save_for_backward(weights)
        return torch.from_numpy(currents)

    @staticmethod
    def backward(ctx: Any, of_currents: Tensor) -> tuple[Tensor | None, Tensor, Tensor | None]:
        (weights,) = ctx.saved_tensors
        delays, _, outputs = weights.shape
        steps, samples = len(of_currents) - delays + 1, of_currents.shape[1]
        of_currents = of_currents.contiguous()
        flat = of_currents.view(-1)
        if outputs % BLOCK:
            flat = nn.functional.pad(flat, (0, BLOCK))
        of_tables = as_table(torch.zeros_like(weights))
        of_bias = torch.zeros(outputs) if ctx.needs_input_grad[2] else None
        bias_sums = None if of_bias is None else of_bias.numpy()
        _gather(ctx.listed, (steps, samples, outputs), as_array(flat), of_tables, bias_sums)
        of_weights = torch.from_numpy(of_tables[..., :outputs])
        if not ctx.needs_input_grad[0]:
            return None, of_weights, of_bias
        of_spikes = input_gradient(of_currents[:steps], weights[0])
        for delay in range(1, delays):
            of_spikes += input_gradient(of_currents[delay : delay + steps], weights[delay])
        return of_spikes, of_weights, of_bias


@kernel(fastmath={"contract"})
def _spread(inputs: Array, tables: Array, bias: Array, currents: Array, outputs: int) -> SpikeList:
    """Fills `currents`, and returns the list of the input's spikes."""
    steps, samples, width = inputs.shape
    longest_delay = len(tables) - 1
    spikes = new_list(steps * samples, width)
    for position in range(longest_delay * samples):
        _set_row(currents, position * outputs, bias)
    for step in range(steps):
        fill_list(spikes, step * samples, inputs[step].ravel(), width)
        # The longest delay reaches new currents, which start from their bias.
        table = tables[longest_delay]
        for position in range(step * samples, (step + 1) * samples):
            start = (position + longest_delay * samples) * outputs
            _set_row(currents, start, bias)
            add_rows(spikes, position, 1, table, currents, start, outputs)
        for delay in range(longest_delay):
            start = (step + delay) * samples * outputs
            add_rows(spikes, step * samples, samples, tables[delay], currents, start, outputs)
    return trimmed(spikes)


@kernel(inline="always")
def _set_row(currents: Array, start: int, row: Array) -> None:
    for column in range(0, len(row), BLOCK):
        vectors.store(currents, start + column, vectors.load(row, column, BLOCK))


@kernel(fastmath={"contract"})
def _gather(
    spikes: SpikeList,
    shape: tuple[int, int, int],
    of_currents: Array,
    tables: Array,
    of_bias: Array | None,
) -> None:
    """Adds the weights' gradient to `tables`, and the gradient of the bias to `of_bias`."""
    steps, samples, outputs = shape
    for step in range(steps):
        first = step * samples
        for delay in range(len(tables)):
            start = (step + delay) * samples * outputs
            add_gradient(spikes, first, samples, tables[delay], of_currents, start, outputs)
        if of_bias is not None:
            for position in range(first, first + samples):
                row = of_currents[position * outputs : (position + 1) * outputs]
                for i in range(outputs):
                    of_bias[i] += row[i]
