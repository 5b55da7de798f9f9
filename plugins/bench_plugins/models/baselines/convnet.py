"""A CNN with the convolutions and the training of `snntorch-conv`, but with ReLU units."""

from dataclasses import dataclass
from typing import ClassVar

from torch import Tensor, nn

from bench_plugins.surrogate.layers import convolutions
from bench_plugins.surrogate.trainer import Epochs, LearningRate, TorchClassifier


@dataclass
class ConvNet(TorchClassifier):
    """16C5-P2-32C5-P2 and a linear output layer."""

    steps: ClassVar[int] = 1  # type: ignore[misc]  # this hides the inherited parameter
    epochs: Epochs = 3
    learning_rate: LearningRate = 0.01

    def build(self, image_shape: tuple[int, ...], classes: int) -> nn.Module:
        return nn.Sequential(*convolutions(image_shape, nn.ReLU), nn.LazyLinear(classes))

    def loss(self, scores: Tensor, labels: Tensor) -> Tensor:
        return nn.functional.cross_entropy(scores, labels, label_smoothing=0.1)
