"""What the networks for spike trains share, on top of the torch trainer."""

import math
from collections import OrderedDict
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import torch
from annotated_types import Ge, Le, Lt
from torch import Tensor, nn
from torch.optim import Optimizer

from bench_core.sdk import Array, Costs, Data, Events, Features, Frames, Latencies, Rates, as_frames
from bench_plugins.models.temporal.layers.forms import plain_forms
from bench_plugins.surrogate.trainer import Steps, TorchClassifier

Hidden = Annotated[int, Ge(1), Le(4096), "The number of units per hidden layer."]
Layers = Annotated[int, Ge(1), Le(8), "The number of hidden layers."]
DropoutShare = Annotated[float, Ge(0), Lt(1), "The share of hidden outputs that training drops."]
Smoothing = Annotated[float, Ge(0), Lt(1), "The label smoothing of the cross-entropy."]
TimeConstant = Annotated[float, Ge(0.1), Le(10_000)]
Merge = Annotated[int, Ge(1), "Adds up the spikes of this many neighbouring inputs."]
Readout = Annotated[
    Literal["mean", "softmax"],
    "A class's score: its mean potential, or its softmax summed over the steps.",
]

MAX_GRADIENT_NORM = 1.5
MEAN_SCALE = 10.0  # turns a mean potential into a logit
SAMPLES_FOR_SCALE = 64  # The size of the inputs is estimated from this many samples.
# Inputs are merged for a few samples at a time, because a whole unmerged batch can be very large.
SAMPLES_TO_MERGE = 8


class Network(nn.Sequential):
    """A sequence of named layers, from spike counts as (steps, samples, inputs) to scores."""

    layout = "TNF"

    def __init__(self, layers: dict[str, nn.Module]):
        super().__init__(OrderedDict(layers))


class Scores(nn.Module):
    """Turns the output potentials of all steps into scores of (samples, classes)."""

    def __init__(self, readout: Readout, scale: float = 1.0, skipped_steps: int = 0):
        super().__init__()
        self.readout, self.scale, self.skipped_steps = readout, scale, skipped_steps

    def forward(self, potentials: Tensor) -> Tensor:
        scored = potentials[self.skipped_steps :] * self.scale
        if self.readout == "softmax":
            return scored.softmax(dim=2).sum(dim=0)
        return MEAN_SCALE * scored.mean(dim=0)


@dataclass
class TemporalClassifier(TorchClassifier):
    """Trains a network of the layers in this package on spike counts in `steps` equal steps."""

    takes: ClassVar = (Events, Frames, Latencies, Rates)

    steps: Steps = 50
    smoothing: Smoothing = 0.1

    def parameter_groups(self, module: nn.Module) -> list[dict[str, Any]]:
        """Weight decay acts on the synapses, and not on biases or the neurons' parameters."""
        matrices = [each for each in module.parameters() if each.ndim > 1]
        others = [each for each in module.parameters() if each.ndim <= 1]
        return [{"params": matrices}, {"params": others, "weight_decay": 0.0}]

    def make_optimizer(self, module: nn.Module) -> Optimizer:
        def clip_gradients(*_: object) -> None:
            nn.utils.clip_grad_norm_(module.parameters(), MAX_GRADIENT_NORM, foreach=True)

        optimizer = torch.optim.AdamW(
            self.parameter_groups(module),
            self.learning_rate,
            betas=(0.9, 0.99),
            weight_decay=self.weight_decay,
            fused=True,
        )
        optimizer.register_step_pre_hook(clip_gradients)
        return optimizer

    def loss(self, scores: Tensor, labels: Tensor) -> Tensor:
        return nn.functional.cross_entropy(scores, labels, label_smoothing=self.smoothing)

    def costs(self, data: Data) -> Costs:
        with plain_forms():  # the counter watches torch's operators
            return super().costs(data)


@dataclass
class LayeredClassifier(TemporalClassifier):
    """A stack of hidden layers of one width, which treats its inputs as one flat row.

    `input_scale_` is the factor that would give the training counts a root mean square of 1. A
    network may multiply its first weights by it, so that one recipe suits sparse and dense data.
    """

    layer_suffix: ClassVar[str] = ""  # marks the kind of hidden layer in `architecture`

    hidden: Hidden = 128
    layers: Layers = 2
    merge: Merge = 1

    def fit(self, data: Data, labels: Array) -> Self:
        assert not isinstance(data, Features)
        rows = np.unique(np.linspace(0, len(data) - 1, SAMPLES_FOR_SCALE).astype(int))
        counts = torch.tensor(as_frames(data[rows], self.steps, self.seed).values)
        root_mean_square = float(self._merged(counts.flatten(2)).square().mean().sqrt())
        self.input_scale_ = 1 / root_mean_square if root_mean_square else 1.0
        return super().fit(data, labels)

    def inputs(self, batch: Data) -> Tensor:
        if self.merge == 1:
            return super().inputs(batch)
        parts = []
        for _, part in batch.batches(SAMPLES_TO_MERGE):
            parts.append(self._merged(super().inputs(part)))
        return torch.cat(parts)

    def widths(self, image_shape: tuple[int, ...]) -> list[int]:
        """The number of inputs after merging, and then the size of each hidden layer."""
        return [math.ceil(image_shape[0] / self.merge), *[self.hidden] * self.layers]

    def architecture(self) -> str:
        inputs, *hidden = self.widths(self.shape_)
        layers = [f"{width}{self.layer_suffix}" for width in hidden]
        return "-".join([str(inputs), *layers, str(self.classes_)])

    def _merged(self, counts: Tensor) -> Tensor:
        """Adds up each group of `merge` neighbouring inputs. The last group may be smaller."""
        merged = counts[..., :: self.merge].clone()
        for first in range(1, min(self.merge, counts.shape[-1])):
            others = counts[..., first :: self.merge]
            merged[..., : others.shape[-1]] += others
        return merged
