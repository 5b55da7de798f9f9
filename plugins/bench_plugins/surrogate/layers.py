"""Building blocks of the feed-forward networks."""

from collections.abc import Callable

import torch
from snntorch import SpikingNeuron
from torch import Tensor, nn


def convolutions(image_shape: tuple[int, ...], unit: Callable[[], nn.Module]) -> list[nn.Module]:
    """16C5-P2-32C5-P2, flattened. Images too small for that are padded."""
    padding = 0 if min(image_shape[1:]) >= 16 else 2
    layers: list[nn.Module] = []
    for inputs, maps in ((image_shape[0], 16), (16, 32)):
        convolution = nn.Conv2d(inputs, maps, 5, padding=padding, bias=False)
        # With channels last, torch's CPU kernels for pooling are vectorised.
        convolution.weight.data = convolution.weight.data.to(memory_format=torch.channels_last)
        layers += [convolution, nn.MaxPool2d(2, ceil_mode=True), nn.BatchNorm2d(maps), unit()]
    return [*layers, nn.Flatten()]


class LayerByLayer(nn.Module):
    """Gives the spikes and gradients of a loop over steps, with less work.

    Only the neurons depend on the step before. So every other layer takes all steps as one large
    batch, and those before the first neurons see a still image once. The last layer must be
    neurons. A `timed` network takes (steps, samples, ...), and any other (samples, ...).
    """

    def __init__(self, layers: list[nn.Module], steps: int, timed: bool = False):
        super().__init__()
        self.layers, self.steps, self.timed = nn.ModuleList(layers), steps, timed

    def forward(self, signal: Tensor) -> tuple[Tensor, Tensor]:
        """The last layer's spikes and membrane potentials, as (steps, samples, neurons)."""
        still = not self.timed
        if self.timed:
            signal = signal.flatten(0, 1)
        for layer in self.layers:
            if isinstance(layer, SpikingNeuron):
                currents = [signal] * self.steps if still else signal.chunk(self.steps)
                layer.reset_mem()
                states = [layer(current) for current in currents]
                signal, still = torch.cat([state[0] for state in states]), False
            else:
                signal = layer(signal)
        return signal.unflatten(0, (self.steps, -1)), torch.stack([state[-1] for state in states])
