"""A leaky integrator, which is a neuron that never fires: Y[t] = decay·Y[t-1] + X[t]."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bench_core.sdk import Array
from bench_plugins.kernels.jit import kernel
from bench_plugins.models.temporal.layers.forms import as_array, can_fuse


class LeakyIntegrator(nn.Module):
    """Maps an X of (steps, ...) to Y, starting from 0."""

    emits_spikes, time_axis = False, 0

    def __init__(self, decay: float):
        super().__init__()
        self.decay = decay

    def forward(self, inputs: Tensor) -> Tensor:
        return leaky_sum(inputs, self.decay)


def leaky_sum(inputs: Tensor, decay: float) -> Tensor:
    """Returns Y for an X of (steps, ...), starting from 0."""
    if can_fuse(inputs):
        return _Fused.apply(inputs, decay)
    sums = [inputs[0]]
    for drive in inputs[1:]:
        sums.append(decay * sums[-1] + drive)
    return torch.stack(sums)


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, decay: float) -> Tensor:
        ctx.decay = decay
        return _filtered(inputs, decay, backwards=False)

    @staticmethod
    def backward(ctx: Any, of_sums: Tensor) -> tuple[Tensor, None]:
        return _filtered(of_sums, ctx.decay, backwards=True), None


def _filtered(values: Tensor, decay: float, backwards: bool) -> Tensor:
    sums = as_array(values).copy()
    _accumulate(sums.reshape(len(sums), -1), np.float32(decay), backwards)
    return torch.from_numpy(sums)


@kernel()
def _accumulate(rows: Array, decay: np.float32, backwards: bool) -> None:
    for done in range(1, len(rows)):
        step = len(rows) - 1 - done if backwards else done
        before = step + 1 if backwards else step - 1
        for i in range(rows.shape[1]):
            rows[step, i] += decay * rows[before, i]
