"""The SE-adLIF neuron of Baronig et al., in a recurrent layer.

With input X, potential u, adaptation current w and spikes S, all 0 before the first step:

    v[t] = α·u[t-1] + (1 - α)·(X[t] + S[t-1]·V - w[t-1])
    S[t] = 1 if v[t] > 1, else 0
    u[t] = v[t]·(1 - S[t])
    w[t] = β·w[t-1] + (1 - β)·q·(a·u[t] + b·S[t])

The last line reads the new potential and not the old one. That is the symplectic Euler (SE) step,
which keeps the oscillation of u and w stable. Each neuron learns its a, b, α = exp(-1/τu) and
β = exp(-1/τw). Gradients pass through a spike as exp(-5·|v - 1|), and not through the reset.
"""

from typing import Any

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

STEEPNESS = 5.0  # the authors' surrogate with α = 5 and c = 0.4, whose height c·α/2 is 1
MAX_A, MAX_B = 1.0, 2.0


class AdaptiveLif(nn.Module):
    """Maps inputs of (steps, samples, neurons) to spikes of that shape.

    `tau_u` and `tau_w` are the ranges of the time constants, in steps. Each neuron learns
    where its own constants lie in these ranges, as numbers from 0 to 1.
    """

    emits_spikes, time_axis = True, 0

    def __init__(
        self, neurons: int, tau_u: tuple[float, float], tau_w: tuple[float, float], q: float
    ):
        super().__init__()
        self.tau_u, self.tau_w, self.q = tau_u, tau_w, q
        self.recurrent = nn.Parameter(nn.init.orthogonal_(torch.empty(neurons, neurons)))
        self.place_u = nn.Parameter(torch.rand(neurons))
        self.place_w = nn.Parameter(torch.rand(neurons))
        self.a = nn.Parameter(MAX_A * torch.rand(neurons))
        self.b = nn.Parameter(MAX_B * torch.rand(neurons))

    @torch.no_grad()
    def clamp_parameters(self) -> None:
        """Puts the neurons' parameters back into their ranges, after an update."""
        self.place_u.clamp_(0, 1)
        self.place_w.clamp_(0, 1)
        self.a.clamp_(0, MAX_A)
        self.b.clamp_(0, MAX_B)

    def forward(self, inputs: Tensor) -> Tensor:
        alpha, beta = _decay(self.place_u, *self.tau_u), _decay(self.place_w, *self.tau_w)
        coupling = (1 - beta) * self.q * self.a
        jump = (1 - beta) * self.q * self.b
        if can_fuse(inputs):
            return _Fused.apply(inputs, self.recurrent, torch.stack([alpha, beta, coupling, jump]))
        volts = adaptation = spikes = torch.zeros_like(inputs[0])
        trains = []
        for drive in inputs:
            volts = alpha * volts + (1 - alpha) * (drive + spikes @ self.recurrent - adaptation)
            spikes = spike(volts - 1, torch.exp(-STEEPNESS * (volts - 1).abs()))
            volts = volts * (1 - spikes.detach())
            adaptation = beta * adaptation + coupling * volts + jump * spikes
            trains.append(spikes)
        return torch.stack(trains)


def _decay(place: Tensor, shortest: float, longest: float) -> Tensor:
    return torch.exp(-1 / (shortest + place * (longest - shortest)))


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, recurrent: Tensor, constants: Tensor) -> Tensor:
        drive = as_array(inputs)
        # Row t + 1 holds v[t] and w[t], and row 0 the state of rest.
        states, _ = new_signal((2, len(drive) + 1, *drive.shape[1:]))
        states[:, 0] = 0
        trains, _ = new_signal(drive.shape)
        ctx.listed = _forward(drive, as_table(recurrent), as_array(constants), *states, trains)
        ctx.save_for_backward(torch.from_numpy(states), recurrent, constants)
        return torch.from_numpy(trains)

    @staticmethod
    def backward(ctx: Any, of_spikes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        states, recurrent, constants = ctx.saved_tensors
        volts, adaptation = as_array(states)
        values, arriving = as_array(constants), as_array(of_spikes)
        feedback = FeedbackGradient(ctx.listed, recurrent, arriving.shape)
        of_drive, of_constants = feedback.of_currents, np.zeros_like(values)
        fed_back, of_u, of_w = aligned((3, *arriving.shape[1:]), np.float32)
        for step in reversed(range(len(arriving))):
            _step_back(
                values,
                volts[step],
                volts[step + 1],
                adaptation[step],
                arriving[step],
                fed_back,
                of_u,
                of_w,
                of_constants,
                of_drive[step],
            )
            if step > 0:
                fed_back = feedback.step_back(step)
        # dv/dα equals (u - v) / (1 - α), which is why the inputs did not have to be kept.
        of_constants[0] /= 1 - values[0]
        return torch.from_numpy(of_drive), feedback.of_weights, torch.from_numpy(of_constants)


@kernel(inline="always")
def _after_reset(potential: np.float32) -> np.float32:
    return np.float32(0) if potential > np.float32(1) else potential


@kernel(inline="always")
def _slope(potential: np.float32) -> np.float32:
    """Returns the surrogate gradient exp(-5·|potential - 1|).

    numba cannot vectorise exp. So this sums the series of the 16th root, and squares it four times.
    """
    one = np.float32(1)
    x = min(abs(potential - one), np.float32(8)) * np.float32(STEEPNESS / 16)
    series = np.float32(1 / 6) + x * (np.float32(1 / 24) + x * np.float32(1 / 120))
    root = one / (one + x * (one + x * (np.float32(1 / 2) + x * series)))
    root *= root
    root *= root
    root *= root
    return root * root


@kernel(fastmath={"contract"})
def _forward(
    drive: Array, recurrent: Array, constants: Array, volts: Array, adaptation: Array, spikes: Array
) -> SpikeList:
    steps, samples, neurons = drive.shape
    one = np.float32(1)
    listed = new_list(steps * samples, neurons)
    room = empty_aligned(samples * neurons + BLOCK)
    room[:] = 0
    fed_back = room[: samples * neurons].reshape(samples, neurons)
    for step in range(steps):
        for sample in range(samples):
            for i in range(neurons):
                alpha, beta = constants[0, i], constants[1, i]
                coupling, jump = constants[2, i], constants[3, i]
                w = adaptation[step, sample, i]
                current = drive[step, sample, i] + fed_back[sample, i] - w
                v = alpha * _after_reset(volts[step, sample, i]) + (one - alpha) * current
                volts[step + 1, sample, i] = v
                adaptation[step + 1, sample, i] = beta * w + (jump if v > one else coupling * v)
                spikes[step, sample, i] = np.float32(v > one)
        room[:] = 0
        feed_back(listed, step, spikes[step].ravel(), recurrent, room)
    return trimmed(listed)


@kernel(fastmath={"contract"})
def _step_back(
    constants: Array,
    last_volts: Array,
    volts: Array,
    last_adaptation: Array,
    of_spikes: Array,
    fed_back: Array,
    of_u: Array,
    of_w: Array,
    of_constants: Array,
    of_drive: Array,
) -> None:
    """Fills `of_drive`, adds to `of_constants`, and moves `of_u` and `of_w` one step back."""
    samples, neurons = volts.shape
    zero, one = np.float32(0), np.float32(1)
    of_alpha, of_beta = of_constants[0], of_constants[1]
    of_coupling, of_jump = of_constants[2], of_constants[3]
    for sample in range(samples):
        for i in range(neurons):
            alpha, beta = constants[0, i], constants[1, i]
            coupling, jump = constants[2, i], constants[3, i]
            v, later = volts[sample, i], of_w[sample, i]
            fired = one if v > one else zero
            of_spike = of_spikes[sample, i] + fed_back[sample, i] + jump * later
            of_v = of_spike * _slope(v) + (one - fired) * (of_u[sample, i] + coupling * later)
            of_alpha[i] += of_v * (_after_reset(last_volts[sample, i]) - v)
            of_beta[i] += later * last_adaptation[sample, i]
            of_coupling[i] += later * v * (one - fired)
            of_jump[i] += later * fired
            of_drive[sample, i] = (one - alpha) * of_v
            of_u[sample, i] = alpha * of_v
            of_w[sample, i] = beta * later - (one - alpha) * of_v
