"""A SpikingJelly network, written as usual. It does not import Spikegrid."""

from typing import Literal

import torch
from spikingjelly.activation_based import functional, layer, neuron, surrogate
from torch import nn

NEURONS = {"plif": neuron.ParametricLIFNode, "lif": neuron.LIFNode, "if": neuron.IFNode}


class Net(nn.Module):
    """One hidden layer of spiking neurons, which sees the image at every time step."""

    def __init__(
        self, steps: int = 4, kind: Literal["plif", "lif", "if"] = "plif", normalise: bool = True
    ) -> None:
        super().__init__()
        self.steps = steps
        self.layers = nn.Sequential(
            layer.Flatten(),
            layer.Linear(28 * 28, 128),
            layer.BatchNorm1d(128) if normalise else nn.Identity(),
            NEURONS[kind](surrogate_function=surrogate.ATan()),
            layer.Linear(128, 10),
        )
        functional.set_step_mode(self, "m")

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        sequence = images.unsqueeze(0).repeat(self.steps, 1, 1, 1, 1)
        return self.layers(sequence).mean(0)
