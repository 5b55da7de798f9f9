"""A fast way to train feed-forward networks of snntorch's neurons."""

import math
from typing import Any

import torch
from snntorch import SpikingNeuron, Synaptic
from torch import Tensor, nn


class _ThroughTime(torch.autograd.Function):
    """Runs all steps of one layer of snntorch's neurons, without recording a graph.

    snntorch passes no gradient through a reset, so the gradient of the input is that of the spikes
    times the surrogate, filtered backwards in time by the neuron's own decays.
    """

    @staticmethod
    def forward(ctx: Any, currents: Tensor, neurons: SpikingNeuron, steps: int, still: bool) -> Any:
        neurons.reset_mem()
        frames = [currents] * steps if still else currents.chunk(steps)
        states = [neurons(frame) for frame in frames]
        spikes = torch.cat([state[0] for state in states])
        volts = torch.cat([state[-1] for state in states])
        ctx.neurons, ctx.steps, ctx.still = neurons, steps, still
        ctx.save_for_backward(volts)
        ctx.mark_non_differentiable(volts)
        ctx.set_materialize_grads(False)
        return spikes, volts

    @staticmethod
    def backward(ctx: Any, of_spikes: Tensor, _: None) -> Any:
        neurons = ctx.neurons
        # The surrogate is 1 / (1 + (π·distance)²). It is computed in place, to save memory.
        distance = ctx.saved_tensors[0] - neurons.threshold
        torch.addcmul(distance.new_ones(()), distance, distance, value=math.pi**2, out=distance)
        gradient = torch.div(of_spikes, distance, out=distance)
        frames = gradient.chunk(ctx.steps)
        decays = [neurons.beta, neurons.alpha] if isinstance(neurons, Synaptic) else [neurons.beta]
        for decay in decays:
            for step in reversed(range(ctx.steps - 1)):
                frames[step].addcmul_(frames[step + 1], decay)
        if ctx.still:  # all steps had the same input
            gradient = sum(frames[1:], frames[0])
        return gradient, None, None, None


class LayerByLayer(nn.Module):
    """Gives the spikes and gradients of a loop over steps, with less work.

    Only the neurons depend on the step before. So every other layer takes all steps as one large
    batch, and those before the first neurons see a still image once. A `timed` network takes
    (steps, samples, ...), and any other (samples, ...).

    The last layer must be neurons. All are `Leaky` or `Synaptic`, with fixed constants and
    snntorch's default reset and surrogate.
    """

    def __init__(self, layers: list[nn.Module], steps: int, timed: bool = False):
        super().__init__()
        self.layers, self.steps, self.timed = nn.ModuleList(layers), steps, timed
        self.layout = "TNCHW" if timed else "NCHW"
        for layer in layers:
            if isinstance(layer, SpikingNeuron):
                layer.spike_grad = lambda excess: excess.gt_(0)  # the bare step function

    def forward(self, signal: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the last layer's spikes and potentials, as (steps, samples, neurons)."""
        still, steps = not self.timed, self.steps
        if self.timed:
            signal, steps = signal.flatten(0, 1), len(signal)
        for layer in self.layers:
            if isinstance(layer, SpikingNeuron):
                signal, volts = _ThroughTime.apply(signal, layer, steps, still)
                still = False
            else:
                signal = layer(signal)
        return signal.unflatten(0, (steps, -1)), volts.unflatten(0, (steps, -1))
