"""The layers of `tuned-cnn`, as training and inference share them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_eval

from bench_core.sdk import Array


class Layer(NamedTuple):
    """A padded convolution, then `pool`, then a rectifier."""

    size: int
    stride: int = 1
    pool: nn.Module = nn.Identity()

    def convolution(self, inputs: int, outputs: int, bias: bool) -> nn.Conv2d:
        return nn.Conv2d(inputs, outputs, self.size, self.stride, self.size // 2, bias=bias)


LAYERS = (
    Layer(5, stride=2),
    Layer(3, pool=nn.MaxPool2d(2, ceil_mode=True)),
    Layer(3),
    Layer(3, pool=nn.AdaptiveMaxPool2d(1)),
    Layer(1),  # on a single position, so fully connected
)
HIDDEN_MAPS = (16, 32, 48, 64)
HIDDEN_LAYERS = "16C5/2-32C3-P2-48C3-64C3-P"  # /2 is a stride, and the last P takes the whole map
POWERS = 3  # the maps that `powers` makes of one channel
NEGLIGIBLE = 1e-4  # smaller 8th powers become 0: their powers would be slow subnormals


def powers(images: Tensor) -> Tensor:
    """Each channel to the powers 1, 8 and 32. The higher ones keep only what is nearly white."""
    eighth = F.threshold(images.square().square_().square_(), NEGLIGIBLE, 0)
    maps = (images, eighth, eighth.square().square_())
    return torch.cat([part.permute(0, 2, 3, 1) for part in maps], dim=3).permute(0, 3, 1, 2)


class FrontEnd(nn.Module):
    """Turns images into features in [0, 1], given the convolution of each of `LAYERS`."""

    def __init__(self, convolutions: Sequence[nn.Module]):
        super().__init__()
        self.convolutions = nn.ModuleList(convolutions)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, images: Tensor) -> Tensor:
        maps = powers(images)
        for layer, convolve in zip(LAYERS, self.convolutions, strict=True):
            maps = layer.pool(convolve(maps)).relu_()
        return maps.flatten(1).clamp(max=1)


def trainable(channels: int, features: int) -> FrontEnd:
    """A new front end, with batch normalisation after each convolution."""
    widths = (POWERS * channels, *HIDDEN_MAPS, features)
    blocks = [
        nn.Sequential(layer.convolution(inputs, outputs, bias=False), nn.BatchNorm2d(outputs))
        for layer, inputs, outputs in zip(LAYERS, widths, widths[1:], strict=False)
    ]
    return FrontEnd(blocks)


def fold(trained: FrontEnd) -> list[tuple[Array, Array]]:
    """The weights and biases of plain convolutions that equal the normalised ones at test time."""
    blocks: Any = trained.eval().cpu().convolutions
    fused = [fuse_conv_bn_eval(convolution, norm) for convolution, norm in blocks]
    return [(conv.weight.detach().numpy(), conv.bias.detach().numpy()) for conv in fused]


def frozen(folded: Sequence[tuple[Array, Array]]) -> FrontEnd:
    """The front end that has these weights and biases."""
    convolutions = []
    for layer, (weight, bias) in zip(LAYERS, folded, strict=True):
        convolution = layer.convolution(weight.shape[1], len(weight), bias=True)
        convolution.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
        convolutions.append(convolution)
    return FrontEnd(convolutions).requires_grad_(False)
