"""Cramer et al. 2022, "The Heidelberg Spiking Data Sets for the Systematic Evaluation of Spiking
Neural Networks": recurrent LIF neurons with synaptic currents, scored by their peak output."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, ClassVar

import torch
from annotated_types import Ge
from torch import Tensor, nn
from torch.optim import Optimizer

from bench_plugins.models.temporal.base import LayeredClassifier, Layers, Smoothing, TimeConstant
from bench_plugins.models.temporal.layers.leak import LeakyIntegrator, leaky_sum
from bench_plugins.models.temporal.layers.lif import Lif, Surrogate
from bench_plugins.models.temporal.layers.synapses import Synapses
from bench_plugins.surrogate.responses import Response
from bench_plugins.surrogate.trainer import Epochs, LearningRate, WeightDecay

WEIGHT_SCALE = 0.2  # The initial weights have the standard deviation WEIGHT_SCALE / √inputs.


class PeakNetwork(nn.Module):
    """A class's score is the highest potential that its output unit reaches.

    After a call, `mean_counts` holds each hidden neuron's mean number of spikes per sample.
    """

    layout = "TNF"

    def __init__(
        self, widths: list[int], classes: int, alpha: float, beta: float, surrogate: Surrogate
    ):
        super().__init__()
        self.synapses = nn.ModuleList()
        for inputs, outputs in pairwise([*widths, classes]):
            synapses = Synapses(inputs, outputs)
            synapses.weight = nn.Parameter(_initial_weights(inputs, outputs))
            self.synapses.append(synapses)
        self.hidden = nn.ModuleList(
            Lif(alpha, beta, surrogate, _initial_weights(width, width)) for width in widths[1:]
        )
        self.alpha, self.output = alpha, LeakyIntegrator(beta)
        self.mean_counts: list[Tensor] = []

    def forward(self, spikes: Tensor) -> Tensor:
        self.mean_counts = []
        for synapses, neurons in zip(self.synapses, self.hidden, strict=False):
            spikes = neurons(synapses(spikes))
            self.mean_counts.append(spikes.sum(dim=0).mean(dim=0))
        currents = leaky_sum(self.synapses[-1](spikes), self.alpha)
        return self.output(currents).amax(dim=0)


def _initial_weights(inputs: int, outputs: int) -> Tensor:
    return torch.randn(inputs, outputs) * (WEIGHT_SCALE / math.sqrt(inputs))


@dataclass
class LifRnn(LayeredClassifier):
    """Trains by Adamax, with a penalty on the hidden neurons' spikes."""

    layer_suffix: ClassVar = "R"

    epochs: Epochs = 100
    learning_rate: LearningRate = 0.005
    weight_decay: WeightDecay = 0.0
    smoothing: Smoothing = 0.0
    layers: Layers = 1
    tau_mem: Annotated[TimeConstant, "The potential's time constant, in steps."] = 10.0
    tau_syn: Annotated[TimeConstant, "The synaptic current's time constant, in steps."] = 5.0
    steepness: Annotated[float, Ge(0), "The steepness of the fast sigmoid surrogate."] = 100.0
    spike_penalty: Annotated[float, Ge(0), "The penalty on the spikes per sample."] = 5e-4
    neuron_penalty: Annotated[float, Ge(0), "The penalty on a neuron's squared count."] = 0.13

    def build(self, image_shape: tuple[int, ...], classes: int) -> nn.Module:
        alpha, beta = math.exp(-1 / self.tau_syn), math.exp(-1 / self.tau_mem)
        surrogate = Surrogate.fast_sigmoid(self.steepness)
        return PeakNetwork(self.widths(image_shape), classes, alpha, beta, surrogate)

    def make_optimizer(self, module: nn.Module) -> Optimizer:
        return torch.optim.Adamax(
            module.parameters(), self.learning_rate, weight_decay=self.weight_decay, foreach=True
        )

    def objective(self, module: nn.Module, response: Response, labels: Tensor) -> Tensor:
        assert isinstance(module, PeakNetwork)
        counts = torch.cat(module.mean_counts)
        penalty = self.spike_penalty * counts.sum() + self.neuron_penalty * counts.square().mean()
        return self.loss(response.scores, labels) + penalty
