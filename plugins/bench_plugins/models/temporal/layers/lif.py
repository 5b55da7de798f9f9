"""Leaky integrate-and-fire neurons with a synaptic current, and optional recurrent synapses.

With input X, current I, potential U and spikes S, all 0 before the first step:

    I[t] = α·I[t-1] + X[t] + S[t-1]·V
    U[t] = β·U[t-1]·(1 - S[t-1]) + I[t]
    S[t] = 1 if U[t] > 1, else 0

No gradient passes through the reset.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from bench_core.sdk import Array
from bench_plugins.kernels.jit import kernel
from bench_plugins.kernels.simd import aligned, empty_aligned
from bench_plugins.models.temporal.layers.feedback import FeedbackGradient, feed_back
from bench_plugins.models.temporal.layers.forms import as_array, can_fuse, spike
from bench_plugins.models.temporal.layers.spike_lists import (
    BLOCK,
    SpikeList,
    new_list,
    new_signal,
    trimmed,
)
from bench_plugins.models.temporal.layers.synapses import as_table


class Surrogate(NamedTuple):
    """Replaces dS/dU: height / (1 + linear·|x| + square·x²), with x = U - 1."""

    height: float
    linear: float
    square: float

    @classmethod
    def fast_sigmoid(cls, steepness: float) -> Self:
        """1 / (1 + steepness·|x|)²."""
        return cls(1.0, 2 * steepness, steepness**2)

    @classmethod
    def arctangent(cls, alpha: float) -> Self:
        """The derivative of arctan(π·alpha·x / 2) / π."""
        return cls(alpha / 2, 0.0, (math.pi * alpha / 2) ** 2)


class Lif(nn.Module):
    """A layer of these neurons. It maps inputs of (steps, samples, ...) to spikes of that shape.

    `recurrent` is the matrix V, as (from, to). With it, the inputs must have exactly three axes.
    """

    emits_spikes, time_axis = True, 0

    def __init__(
        self, alpha: float, beta: float, surrogate: Surrogate, recurrent: Tensor | None = None
    ):
        super().__init__()
        self.alpha, self.beta, self.surrogate = alpha, beta, surrogate
        self.recurrent = None if recurrent is None else nn.Parameter(recurrent)

    def forward(self, inputs: Tensor) -> Tensor:
        if can_fuse(inputs):
            constants = np.array([self.alpha, self.beta, *self.surrogate], np.float32)
            return _Fused.apply(inputs, self.recurrent, constants)
        height, linear, square = self.surrogate
        current = volts = spikes = torch.zeros_like(inputs[0])
        trains = []
        for drive in inputs:
            current = self.alpha * current + drive
            if self.recurrent is not None:
                current = current + spikes @ self.recurrent
            volts = self.beta * volts * (1 - spikes.detach()) + current
            excess = volts - 1
            spikes = spike(excess, height / (1 + linear * excess.abs() + square * excess**2))
            trains.append(spikes)
        return torch.stack(trains)


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, recurrent: Tensor | None, constants: Array) -> Tensor:
        drive = as_array(inputs).reshape(len(inputs), -1)
        volts, _ = new_signal(drive.shape)
        trains, _ = new_signal(drive.shape)
        table = None if recurrent is None else as_table(recurrent)
        ctx.listed = _forward(drive, table, constants, volts, trains)
        ctx.constants = constants
        ctx.save_for_backward(torch.from_numpy(volts), recurrent)
        return torch.from_numpy(trains.reshape(inputs.shape))

    @staticmethod
    def backward(ctx: Any, of_spikes: Tensor) -> tuple[Tensor, Tensor | None, None]:
        volts, recurrent = ctx.saved_tensors
        if recurrent is None:
            feedback = None
            of_inputs, _ = new_signal(of_spikes.shape)
        else:
            feedback = FeedbackGradient(ctx.listed, recurrent, of_spikes.shape)
            of_inputs = feedback.of_currents
        of_drive = of_inputs.reshape(volts.shape)
        potentials, arriving = as_array(volts), as_array(of_spikes).reshape(volts.shape)
        fed_back, later, of_volts = aligned((3, volts.shape[1]), np.float32)
        for step in reversed(range(len(volts))):
            now = potentials[step], arriving[step]
            _step_back(ctx.constants, *now, fed_back, later, of_volts, of_drive[step])
            later = of_drive[step]
            if feedback is not None and step > 0:
                fed_back = feedback.step_back(step).ravel()
        of_recurrent = None if feedback is None else feedback.of_weights
        return torch.from_numpy(of_inputs), of_recurrent, None


@kernel(fastmath={"contract"})
def _forward(
    drive: Array, recurrent: Array | None, constants: Array, volts: Array, spikes: Array
) -> SpikeList:
    """Fills `volts` and `spikes`, which have one row per step, with all samples in it.

    Returns the list of the spikes that were fed back. It is empty without recurrent synapses.
    """
    steps, size = drive.shape
    current = empty_aligned(size + BLOCK)
    kept = empty_aligned(size)  # the potential after the reset
    current[:] = kept[:] = 0
    listed = new_list(0, 0)
    if recurrent is not None:
        listed = new_list(drive.size // len(recurrent), len(recurrent))
    for step in range(steps):
        _step(constants, drive[step], current, kept, volts[step], spikes[step])
        if recurrent is not None:
            feed_back(listed, step, spikes[step], recurrent, current)
    return trimmed(listed)


# A step is a kernel of its own because LLVM vectorises its loop only then.
@kernel(fastmath={"contract"})
def _step(
    constants: Array, drive: Array, current: Array, kept: Array, volts: Array, spikes: Array
) -> None:
    alpha, beta = constants[0], constants[1]
    one = np.float32(1)
    for i in range(len(drive)):
        total = current[i] + drive[i]
        potential = beta * kept[i] + total
        fired = np.float32(potential > one)
        current[i], kept[i] = alpha * total, potential * (one - fired)
        volts[i], spikes[i] = potential, fired


@kernel(fastmath={"contract"})
def _step_back(
    constants: Array,
    volts: Array,
    of_spikes: Array,
    fed_back: Array,
    of_later_drive: Array,
    of_volts: Array,
    of_drive: Array,
) -> None:
    """Fills `of_drive`, and moves `of_volts` one step back in time."""
    alpha, beta = constants[0], constants[1]
    height, linear, square = constants[2], constants[3], constants[4]
    one = np.float32(1)
    for i in range(len(volts)):
        distance = abs(volts[i] - one)
        slope = height / (one + (linear + square * distance) * distance)
        decay = beta * np.float32(volts[i] <= one)
        of_potential = decay * of_volts[i] + slope * (of_spikes[i] + fed_back[i])
        of_volts[i] = of_potential
        of_drive[i] = alpha * of_later_drive[i] + of_potential
