"""Counts neurons, non-spiking units and their outputs."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from bench_plugins.surrogate.frameworks import Layer

# Operators by name, without the underscore that marks the in-place form.
ACTIVATIONS = {
    *("relu", "leaky_relu", "_prelu_kernel", "elu", "celu", "gelu", "silu", "mish"),
    *("sigmoid", "tanh", "hardtanh", "hardswish", "softplus"),
}
THRESHOLDS = {"gt", "ge", "lt", "le", "heaviside", "sign", "floor", "round", "trunc", "bernoulli"}


@dataclass
class Activity:
    """The outputs of one layer, over all samples. Its size comes from the first sample alone."""

    size: int = 0
    steps: int = 0
    outputs: int = 0
    zero_outputs: int = 0

    def add(self, output: Tensor) -> None:
        self.outputs += output.numel()
        self.zero_outputs += output.numel() - int(output.count_nonzero())


@dataclass
class Population(Activity):
    """A layer that an adapter knows: spiking neurons, or units with a state."""

    module: nn.Module | None = None
    spiking: bool = False
    spikes: float = 0
    potentials: "Population | None" = None  # of neurons that are never reset
    spikes_are_read: bool = False

    def as_used(self) -> "Population":
        """Returns the layer as non-spiking units if it is never reset and its spikes are unused."""
        return self if self.potentials is None or self.spikes_are_read else self.potentials

    def add_potentials(self, layer: Layer, potentials: Tensor, first_sample: bool) -> None:
        self.potentials = self.potentials or Population(module=self.module)
        self.potentials.add_call(layer, potentials, first_sample)

    def add_call(self, layer: Layer, output: Tensor, first_sample: bool) -> None:
        self.add(output)
        if first_sample:
            self.size = layer.size(output)
            self.steps += layer.steps(output)
        if self.spiking:
            # A whole number is a count of spikes. A spike of any other size counts as one.
            graded = output.is_floating_point() and output.frac().any()
            counts = output != 0 if graded else output.abs()
            self.spikes += float(counts.sum(dtype=torch.float64))


@dataclass
class Activation(Activity):
    """The units of one activation function, such as a ReLU, after one set of weights."""

    varies: bool = False  # its input may change from step to step
    shape: tuple[int, ...] = ()  # of the first call

    def add_call(self, output: Tensor, first_sample: bool) -> None:
        self.add(output)
        if first_sample:
            self.size, self.shape = output.numel(), tuple(output.shape)
            self.steps += 1

    def units(self, network_steps: int) -> int:
        """Returns the number of units. A single call may have covered all steps."""
        time_first = self.shape[:1] == (network_steps,)
        time_second = self.shape[1:2] == (network_steps,) and len(self.shape) in (3, 5)
        if self.steps == 1 and (time_first or time_second):
            return self.size // network_steps
        return self.size
