"""Hammouamri et al. 2024, "Learning Delays in Spiking Neural Networks using Dilated Convolutions
with Learnable Spacings": feed-forward LIF layers in which every synapse learns its delay."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Annotated, Any

import torch
from annotated_types import Ge, Gt, Le
from torch import Tensor, nn

from bench_core.sdk import Costs, Data
from bench_plugins.models.temporal.base import (
    DropoutShare,
    LayeredClassifier,
    Network,
    Readout,
    Scores,
)
from bench_plugins.models.temporal.layers.delayed import DelayedSynapses
from bench_plugins.models.temporal.layers.leak import LeakyIntegrator
from bench_plugins.models.temporal.layers.lif import Lif, Surrogate
from bench_plugins.models.temporal.layers.normalization import Normalization
from bench_plugins.surrogate.trainer import Epochs, LearningRate, WeightDecay

SURROGATE = Surrogate.arctangent(5)
NARROWING_SHARE = 0.25  # of the epochs
# A Gaussian's standard deviation is a fixed part, and a part that narrows to its last value.
FIXED_SIGMA, LAST_SIGMA = 0.27, 0.23


class NeuronDropout(nn.Dropout):
    """Drops a neuron for all steps of a sample."""

    def forward(self, spikes: Tensor) -> Tensor:
        return spikes * super().forward(torch.ones_like(spikes[0]))


@dataclass
class Delays(LayeredClassifier):
    """Delays are Gaussians that narrow during training, and whole steps afterwards."""

    epochs: Epochs = 50
    learning_rate: LearningRate = 0.02
    weight_decay: WeightDecay = 0.15
    dropout: DropoutShare = 0.4
    max_delay: Annotated[int, Ge(1), Le(100), "The longest delay, in steps."] = 8
    delay_rate: Annotated[float, Gt(0), "The peak learning rate of the delays."] = 0.2
    tau: Annotated[float, Gt(1), Le(10_000), "The potential's time constant, in steps."] = 1.2
    readout: Readout = "mean"

    def build(self, image_shape: tuple[int, ...], classes: int) -> nn.Module:
        decay = 1 - 1 / self.tau
        layers: dict[str, nn.Module] = {}
        for number, (inputs, width) in enumerate(pairwise(self.widths(image_shape)), 1):
            layers[f"synapses{number}"] = DelayedSynapses(inputs, width, self.max_delay)
            layers[f"norm{number}"] = Normalization(width)
            layers[f"hidden{number}"] = Lif(0.0, decay, SURROGATE)
            layers[f"dropout{number}"] = NeuronDropout(self.dropout)
        layers["synapses_out"] = DelayedSynapses(self.hidden, classes, self.max_delay)
        layers["output"] = LeakyIntegrator(decay)
        layers["scores"] = Scores(self.readout, 1 - decay)
        return Network(layers)

    def parameter_groups(self, module: nn.Module) -> list[dict[str, Any]]:
        decayed, others = super().parameter_groups(module)
        decayed["params"] = [layer.weight for layer in _synapses(module)]
        delays = [layer.delay for layer in _synapses(module)]
        return [decayed, others, {"params": delays, "lr": self.delay_rate, "weight_decay": 0.0}]

    def before_epoch(self, module: nn.Module, epoch: int, epochs: int) -> None:
        first_sigma = self.max_delay / 2
        narrowed = min(epoch / (NARROWING_SHARE * epochs), 1)
        for layer in _synapses(module):
            layer.sigma = FIXED_SIGMA + first_sigma * (LAST_SIGMA / first_sigma) ** narrowed

    def after_update(self, module: nn.Module) -> None:
        for layer in _synapses(module):
            layer.clamp_parameters()

    def costs(self, data: Data) -> Costs:
        """The counter sees one weight per delay, but a synapse has only one of them."""
        seen = super().costs(data)
        if seen.synapses is None or seen.zero_synapses is None or seen.dense_acs is None:
            return seen
        delays = self.max_delay + 1
        synapses = seen.synapses / delays
        return replace(
            seen,
            synapses=synapses,
            zero_synapses=seen.zero_synapses - (seen.synapses - synapses),
            dense_acs=seen.dense_acs / delays,
            dense_macs=seen.dense_macs and seen.dense_macs / delays,
        )


def _synapses(module: nn.Module) -> list[DelayedSynapses]:
    return [layer for layer in module.children() if isinstance(layer, DelayedSynapses)]
