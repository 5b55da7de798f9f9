"""The convolutions that `snntorch-conv` shares with its non-spiking twin."""

from collections.abc import Callable

import torch
from torch import nn


def convolutions(image_shape: tuple[int, ...], unit: Callable[[], nn.Module]) -> list[nn.Module]:
    """Returns the layers 16C5-P2-32C5-P2 and a `Flatten`. Small images are padded."""
    padding = 0 if min(image_shape[1:]) >= 16 else 2
    layers: list[nn.Module] = []
    for inputs, maps in ((image_shape[0], 16), (16, 32)):
        convolution = nn.Conv2d(inputs, maps, 5, padding=padding, bias=False)
        # With channels last, torch's CPU kernels for pooling are vectorised.
        convolution.weight.data = convolution.weight.data.to(memory_format=torch.channels_last)
        layers += [convolution, nn.MaxPool2d(2, ceil_mode=True), nn.BatchNorm2d(maps), unit()]
    return [*layers, nn.Flatten()]
