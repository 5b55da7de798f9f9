"""Baronig et al., "Advancing Spatio-Temporal Processing in Spiking Neural Networks through
Adaptation": recurrent layers of SE-adLIF neurons, and a leaky read-out."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, ClassVar

from annotated_types import Ge, Le
from torch import nn

from bench_core.sdk import UserError
from bench_plugins.models.temporal.base import (
    DropoutShare,
    Hidden,
    LayeredClassifier,
    Network,
    Readout,
    Scores,
    TimeConstant,
)
from bench_plugins.models.temporal.layers.adaptive_lif import AdaptiveLif
from bench_plugins.models.temporal.layers.dropout import Dropout
from bench_plugins.models.temporal.layers.leak import LeakyIntegrator
from bench_plugins.models.temporal.layers.synapses import Synapses
from bench_plugins.surrogate.trainer import Epochs, LearningRate, WeightDecay

SKIPPED_SHARE = 0.04  # the authors do not score the first 10 of SHD's 250 steps


@dataclass
class AdLif(LayeredClassifier):
    """Each neuron learns its time constants within the given ranges, which are in steps."""

    layer_suffix: ClassVar = "R"

    epochs: Epochs = 50
    learning_rate: LearningRate = 0.02
    weight_decay: WeightDecay = 0.3
    hidden: Hidden = 256
    dropout: DropoutShare = 0.15
    min_tau_u: Annotated[TimeConstant, "The potential's shortest time constant, in steps."] = 3.0
    max_tau_u: Annotated[TimeConstant, "The potential's longest time constant, in steps."] = 15.0
    min_tau_w: Annotated[TimeConstant, "The adaptation's shortest time constant, in steps."] = 20.0
    max_tau_w: Annotated[TimeConstant, "The adaptation's longest time constant, in steps."] = 120.0
    tau_out: Annotated[TimeConstant, "The read-out's time constant, in steps."] = 3.0
    q: Annotated[float, Ge(0), Le(1000), "The factor on both adaptation weights."] = 40.0
    readout: Readout = "mean"
    scale_inputs: Annotated[bool, "Divide the first weights by the inputs' size."] = True

    def build(self, image_shape: tuple[int, ...], classes: int) -> nn.Module:
        tau_u, tau_w = (self.min_tau_u, self.max_tau_u), (self.min_tau_w, self.max_tau_w)
        for name, (shortest, longest) in (("tau_u", tau_u), ("tau_w", tau_w)):
            if shortest > longest:
                raise UserError(f"min_{name} ({shortest:g}) is above max_{name} ({longest:g}).")
        layers: dict[str, nn.Module] = {}
        for number, (inputs, width) in enumerate(pairwise(self.widths(image_shape)), 1):
            gain = self.input_scale_ if self.scale_inputs and number == 1 else 1.0
            layers[f"synapses{number}"] = Synapses(inputs, width, bias=True, gain=gain)
            layers[f"hidden{number}"] = AdaptiveLif(width, tau_u, tau_w, self.q)
            layers[f"dropout{number}"] = Dropout(self.dropout)
        decay = math.exp(-1 / self.tau_out)
        layers["synapses_out"] = Synapses(self.hidden, classes, bias=True)
        layers["output"] = LeakyIntegrator(decay)
        layers["scores"] = Scores(self.readout, 1 - decay, int(SKIPPED_SHARE * self.steps))
        return Network(layers)

    def after_update(self, module: nn.Module) -> None:
        for layer in module.children():
            if isinstance(layer, AdaptiveLif):
                layer.clamp_parameters()
