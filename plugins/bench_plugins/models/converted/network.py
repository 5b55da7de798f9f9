"""The network of Diehl et al. 2015 before conversion, and the scaling of its weights."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from bench_core.sdk import Array, Images
from bench_plugins.surrogate.trainer import TorchClassifier

MAPS = (12, 64)
SIZE = 5
DROPOUT = 0.5
SMALLEST_SIDE = 16  # which two convolutions and two poolings reduce to one place
SCALING_PIXELS = 1_000_000  # the scales come from as many training images as hold this many


def padding_for(image_shape: tuple[int, ...]) -> tuple[int, int]:
    """The rows and columns of zeros that an image needs on each side to be large enough."""
    rows, columns = (max(SMALLEST_SIDE - side + 1, 0) // 2 for side in image_shape[1:])
    return rows, columns


@dataclass
class ReluNetwork(TorchClassifier):
    """12C5-P2-64C5-P2 with ReLU units, average pooling and no biases."""

    def build(self, image_shape: tuple[int, ...], classes: int) -> nn.Module:
        layers = nn.Sequential(
            nn.Conv2d(image_shape[0], MAPS[0], SIZE, padding=padding_for(image_shape), bias=False),
            nn.ReLU(),
            nn.AvgPool2d(2),
            nn.Conv2d(MAPS[0], MAPS[1], SIZE, bias=False),
            nn.ReLU(),
            nn.AvgPool2d(2),
            nn.Flatten(),
            nn.Dropout(DROPOUT),
        )
        # This layout is the faster one on a CPU.
        layers.to(memory_format=torch.channels_last)  # type: ignore[call-overload, unused-ignore]
        return layers.append(nn.LazyLinear(classes, bias=False))

    def scaled_weights(self, data: Images, percentile: float) -> list[Array]:
        """Returns the trained weights, scaled for integrate-and-fire neurons.

        After scaling, this `percentile` of each convolution's positive activations on `data` is 1.
        The class scores do not change.
        """
        count = max(SCALING_PIXELS // data.width, 1)
        rows = np.random.default_rng(self.seed).permutation(len(data))[:count]
        images = data[np.sort(rows)]
        weights, previous = [], 1.0
        with self.fitted(data) as runner:
            activations = self.inputs(images)
            for layer in runner.module.children():
                activations = layer(activations)
                if isinstance(layer, nn.Conv2d):
                    positive = activations[activations > 0].cpu().numpy()
                    scale = float(np.percentile(positive, percentile)) if len(positive) else 1.0
                    weights.append(layer.weight * (previous / scale))
                    previous = scale
                elif isinstance(layer, nn.Linear):
                    weights.append(layer.weight * previous)
        return [weight.contiguous().cpu().numpy() for weight in weights]
