"""A convolutional network of LIF neurons for event cameras. It follows no paper."""

from dataclasses import dataclass
from typing import Annotated

import torch
from annotated_types import Ge, Le
from torch import Tensor, nn

from bench_core.sdk import Data, UnsupportedError
from bench_plugins.kernels.warps import warp
from bench_plugins.models.temporal.base import DropoutShare, Network, TemporalClassifier
from bench_plugins.models.temporal.layers.convolution import PooledConvolution
from bench_plugins.models.temporal.layers.dropout import Dropout
from bench_plugins.models.temporal.layers.lif import Lif, Surrogate
from bench_plugins.models.temporal.layers.normalization import Normalization
from bench_plugins.models.temporal.layers.synapses import Synapses
from bench_plugins.surrogate.trainer import Epochs, LearningRate, Steps, WeightDecay

FILTER_SIZE = 5
LARGEST_SIDE = 8  # convolutions are added until no side of the maps is longer than this
SMALLEST_INPUT = FILTER_SIZE + 1  # what one convolution with its pooling needs
SURROGATE = Surrogate.arctangent(2)


class ChannelsLast(nn.Module):
    def forward(self, frames: Tensor) -> Tensor:
        return frames.movedim(2, -1)


class MeanOverSteps(nn.Module):
    def forward(self, currents: Tensor) -> Tensor:
        return currents.mean(dim=0)


@dataclass
class LifConv(TemporalClassifier):
    """Pooled convolutions and one dense layer, trained on warped copies of the recordings."""

    steps: Steps = 3
    epochs: Epochs = 10
    learning_rate: LearningRate = 0.005
    weight_decay: WeightDecay = 0.05
    maps: Annotated[int, Ge(1), Le(256), "The first layer's maps. Later ones have twice that."] = 32
    hidden: Annotated[int, Ge(1), Le(4096), "Neurons in the dense layer."] = 256
    beta: Annotated[float, Ge(0), Le(1), "The potential's decay factor per step."] = 0.5
    dropout: DropoutShare = 0.2
    shift: Annotated[float, Ge(0), Le(100), "A training copy's largest shift, in pixels."] = 1.5
    distortion: Annotated[float, Ge(0), Le(1), "The spread of a copy's stretch and shear."] = 0.06

    def sample_shape(self, data: Data) -> tuple[int, ...]:
        if len(data.shape) != 3 or min(data.shape[1:]) < SMALLEST_INPUT:
            raise UnsupportedError(
                f"lif-conv needs inputs laid out as (channels, height, width), with sides of "
                f"at least {SMALLEST_INPUT}, but these are {data.shape}."
            )
        return data.shape

    def build(self, image_shape: tuple[int, ...], classes: int) -> nn.Module:
        layers: dict[str, nn.Module] = {"input": ChannelsLast()}
        shapes = self._shapes(image_shape)
        for number in range(1, len(shapes)):
            channels, maps = shapes[number - 1][0], shapes[number][0]
            layers[f"convolution{number}"] = PooledConvolution(channels, maps, FILTER_SIZE)
            layers[f"norm{number}"] = Normalization(maps)
            layers[f"maps{number}"] = Lif(0.0, self.beta, SURROGATE)
        maps, height, width = shapes[-1]
        layers["flatten"] = nn.Flatten(2)
        layers["synapses"] = Synapses(maps * height * width, self.hidden)
        layers["norm"] = Normalization(self.hidden)
        layers["hidden"] = Lif(0.0, self.beta, SURROGATE)
        layers["dropout"] = Dropout(self.dropout)
        layers["synapses_out"] = Synapses(self.hidden, classes, bias=True)
        layers["scores"] = MeanOverSteps()
        network = Network(layers)
        network.layout = "TNCHW"
        return network

    def augment(self, inputs: Tensor) -> Tensor:
        """Moves all frames of a sample by one random affine map."""
        matrices = torch.eye(2) + self.distortion * torch.randn(len(inputs), 2, 2)
        shifts = self.shift * (2 * torch.rand(len(inputs), 2, 1) - 1)
        maps = torch.cat([matrices, shifts], dim=2).numpy()
        warped = warp(inputs.flatten(1, 2).cpu().numpy(), maps, nearest=True, border="black")
        return torch.from_numpy(warped).view(inputs.shape).to(inputs.device)

    def architecture(self) -> str:
        convolutions = [f"{shape[0]}C{FILTER_SIZE}-P2" for shape in self._shapes(self.shape_)[1:]]
        return "-".join([*convolutions, str(self.hidden), str(self.classes_)])

    def _shapes(self, image_shape: tuple[int, ...]) -> list[tuple[int, ...]]:
        """The shape of the input, and then that of each convolution's pooled maps."""
        shapes = [image_shape]
        maps, sides = self.maps, image_shape[1:]
        while len(shapes) == 1 or (max(sides) > LARGEST_SIDE and min(sides) >= SMALLEST_INPUT):
            sides = tuple((side - FILTER_SIZE + 1) // 2 for side in sides)
            shapes.append((maps, *sides))
            maps = 2 * self.maps
        return shapes
