"""A torch module for each node of a graph. Signals are (samples, *shape)."""

import math
from collections import deque
from typing import Any

import nir
import numpy as np
import torch
from torch import Tensor, nn

from bench_core.sdk import UserError
from bench_plugins.surrogate.nir.graph import INTEGRATING, LEAKY, POOLING, SPIKING
from bench_plugins.surrogate.nir.neurons import Integrator, Neurons, per_unit
from bench_plugins.surrogate.nir.settings import MAX_STEPS, Settings


def layer(node: nir.NIRNode, shape: tuple[int, ...], settings: Settings) -> nn.Module:
    """Returns the module that does the work of `node` on a signal of this shape."""
    if isinstance(node, SPIKING):
        return Neurons(node, shape, settings)
    if isinstance(node, (*LEAKY, *INTEGRATING)):
        return Integrator(node, shape, settings)
    if isinstance(node, nir.Affine | nir.Linear):
        return _dense(node)
    if isinstance(node, nir.Conv1d | nir.Conv2d):
        return _convolution(node)
    if isinstance(node, POOLING):
        divisor = 1 if isinstance(node, nir.SumPool2d) else None
        sizes = (_sizes(size, 2) for size in (node.kernel_size, node.stride, node.padding))
        return nn.AvgPool2d(*sizes, divisor_override=divisor)  # type: ignore[misc,arg-type]
    if isinstance(node, nir.Flatten):
        return _flatten(node, len(shape))
    if isinstance(node, nir.Scale):
        return Scale(per_unit(node.scale, shape))
    if isinstance(node, nir.Threshold):
        return Threshold(per_unit(node.threshold, shape))
    if isinstance(node, nir.Delay):
        return Delay(per_unit(np.rint(node.delay * 1000 / settings.dt_ms), shape))
    return nn.Identity()  # Input and Output


def input_shape(node: nir.NIRNode, shape: tuple[int, ...]) -> tuple[int, ...]:
    """Returns the shape in which `node` takes a signal. Some files add an axis for the batch."""
    if isinstance(node, nir.Affine | nir.Linear) and math.prod(shape) == node.weight.shape[-1]:
        return (math.prod(shape),)
    if isinstance(node, (nir.Conv1d, nir.Conv2d, *POOLING)):
        axes = 1 if isinstance(node, nir.Conv1d) else 2
        return (math.prod(shape[:-axes]), *shape[-axes:])
    return shape


class Scale(nn.Module):
    def __init__(self, factors: Tensor):
        super().__init__()
        self.factors = factors

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs * self.factors


class Threshold(nn.Module):
    emits_spikes = True

    def __init__(self, threshold: Tensor):
        super().__init__()
        self.threshold = threshold

    def forward(self, inputs: Tensor) -> Tensor:
        return (inputs > self.threshold).to(inputs.dtype)


class Delay(nn.Module):
    """Gives each input after its own whole number of steps."""

    def __init__(self, steps: Tensor):
        super().__init__()
        if steps.min() < 0 or steps.max() > MAX_STEPS:
            raise UserError(f"A delay must be from 0 to {MAX_STEPS:,} steps.")
        self.masks = {int(delay): steps == delay for delay in steps.unique()}
        self.reset()

    def reset(self) -> None:
        self.past: deque[Tensor] = deque(maxlen=max(self.masks) + 1)

    def forward(self, inputs: Tensor) -> Tensor:
        self.past.appendleft(inputs)
        outputs = torch.zeros_like(inputs)
        for delay, mask in self.masks.items():
            if delay < len(self.past):
                outputs = torch.where(mask, self.past[delay], outputs)
        return outputs


def _dense(node: nir.Affine | nir.Linear) -> nn.Module:
    outputs, inputs = node.weight.shape[-2:]
    module = nn.Linear(inputs, outputs, bias=_has_bias(node), device="meta")
    return _with_weights(module, node)


def _convolution(node: nir.Conv1d | nir.Conv2d) -> nn.Module:
    maps, channels, *kernel = node.weight.shape
    axes, groups = len(kernel), int(node.groups)
    kind: Any = nn.Conv1d if isinstance(node, nir.Conv1d) else nn.Conv2d
    module = kind(
        channels * groups,
        maps,
        kernel,
        stride=_sizes(node.stride, axes),
        padding=node.padding if isinstance(node.padding, str) else _sizes(node.padding, axes),
        dilation=_sizes(node.dilation, axes),
        groups=groups,
        bias=_has_bias(node),
        device="meta",
    )
    return _with_weights(module, node)


def _has_bias(node: nir.NIRNode) -> bool:
    """Exporters write zeros for a layer without a bias, and those are not parameters."""
    return bool(np.any(getattr(node, "bias", 0)))


def _with_weights(module: nn.Module, node: nir.NIRNode) -> nn.Module:
    weights = {
        name: torch.tensor(getattr(node, name), dtype=torch.float32).reshape(empty.shape)
        for name, empty in module.named_parameters()
    }
    module.load_state_dict(weights, assign=True)
    return module


def _flatten(node: nir.Flatten, axes: int) -> nn.Module:
    """NIR counts the axes without the one for samples."""

    def in_torch(axis: int) -> int:
        return min(axis + 1, axes) if axis >= 0 else axis

    return nn.Flatten(in_torch(int(node.start_dim)), in_torch(int(node.end_dim)))


def _sizes(size: Any, axes: int) -> tuple[int, ...]:
    return tuple(np.broadcast_to(size, axes).astype(int).tolist())
