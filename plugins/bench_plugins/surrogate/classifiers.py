"""Spiking networks of snntorch's neurons, trained by surrogate gradients.

With input current I, threshold 1 and spikes S[t] = (U[t] > 1):

    Leaky      U[t] = β·U[t-1] + I[t] - S[t-1]
    Synaptic   J[t] = α·J[t-1] + I[t],   U[t] = β·U[t-1] + J[t] - S[t-1]

Gradients pass through a spike as dS/dU = 1 / (1 + (π·(U - 1))²), snntorch's arctangent surrogate.
"""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np
import snntorch
from annotated_types import Ge, Le
from torch import Tensor, nn

from bench_core.sdk import (
    Data,
    Events,
    Features,
    Frames,
    Images,
    Latencies,
    Rates,
    Trace,
    UnsupportedError,
)
from bench_plugins.surrogate.layer_by_layer import LayerByLayer
from bench_plugins.surrogate.layers import convolutions
from bench_plugins.surrogate.trainer import (
    BatchSize,
    Epochs,
    LearningRate,
    Steps,
    TorchClassifier,
)

Beta = Annotated[float, Ge(0), Le(1), "The share of potential that a step keeps."]
Alpha = Annotated[float, Ge(0), Le(1), "The share of Synaptic's current that a step keeps."]

FULL_RATE_LOGIT = 5.0  # the logit of a class whose whole pool fires at every step
LABEL_SMOOTHING = 0.1


@dataclass
class SpikingClassifier(TorchClassifier):
    """A network with a pool of output neurons per class. The pool with the most spikes wins."""

    steps: Steps = 4
    epochs: Epochs = 3
    learning_rate: LearningRate = 0.01
    neuron: Annotated[Literal["Leaky", "Synaptic"], "snntorch's neuron class."] = "Leaky"
    beta: Beta = 0.8
    alpha: Alpha = 0.5
    pool: Annotated[int, Ge(1), "Output neurons for each class."] = 10

    def neurons(self) -> nn.Module:
        """Returns one layer of neurons, which is as wide as its input."""
        if self.neuron == "Synaptic":
            return snntorch.Synaptic(alpha=self.alpha, beta=self.beta)
        return snntorch.Leaky(beta=self.beta)

    def dense(self, width: int) -> list[nn.Module]:
        """Returns a fully connected layer of neurons."""
        return [nn.LazyLinear(width, bias=False), nn.BatchNorm1d(width), self.neurons()]

    def network(self, layers: list[nn.Module]) -> nn.Module:
        """Joins the layers into one network, which takes frames of spikes if the data has time."""
        return LayerByLayer(layers, self.steps, timed=self.window_ms_ > 0)

    def loss(self, scores: Tensor, labels: Tensor) -> Tensor:
        logits = scores * (FULL_RATE_LOGIT / (self.steps * self.pool))
        return nn.functional.cross_entropy(logits, labels, label_smoothing=LABEL_SMOOTHING)

    def trace(self, data: Data) -> Trace:
        """Returns the potential of each pool's most active neuron. An image's step lasts 1 ms."""
        with self.fitted(data) as runner:
            response = runner(self.inputs(data[:1]))
        spikes, volts = response.outputs, response.volts
        assert volts is not None
        busiest = spikes[:, 0].sum(dim=0).argmax(dim=1)
        shown = volts[:, 0, range(self.classes_), busiest].T.cpu().numpy()
        step_ms = 1.0 if isinstance(data, Features) else self.window_ms_ / self.steps
        return Trace(np.arange(1, len(volts) + 1) * step_ms, shown, threshold=1.0)


@dataclass
class SpikingMLP(SpikingClassifier):
    """One hidden layer, driven by spikes, or by pixels or features as constant currents."""

    takes: ClassVar = (Features, Frames, Events)

    batch_size: BatchSize = 128
    hidden: Annotated[int, Ge(1), "Hidden neurons."] = 256

    def build(self, image_shape: tuple[int, ...], classes: int) -> nn.Module:
        layers = [nn.Flatten(), *self.dense(self.hidden), *self.dense(classes * self.pool)]
        return self.network(layers)


@dataclass
class SpikingConv(SpikingClassifier):
    """Two convolutional layers, driven by a camera's spikes or by pixels as constant currents."""

    takes: ClassVar = (Images, Frames, Events)

    def sample_shape(self, data: Data) -> tuple[int, ...]:
        if len(data.shape) != 3:
            raise UnsupportedError(
                f"snntorch-conv needs inputs of (channels, height, width), but got {data.shape}."
            )
        return data.shape

    def build(self, image_shape: tuple[int, ...], classes: int) -> nn.Module:
        layers = [*convolutions(image_shape, self.neurons), *self.dense(classes * self.pool)]
        return self.network(layers)


@dataclass
class SpikingReadout(SpikingClassifier):
    """The output pools alone, driven by any spike code."""

    takes: ClassVar = (Latencies, Rates, Frames, Events)

    steps: Steps = 8
    learning_rate: LearningRate = 0.03
    beta: Beta = 0.95

    def build(self, image_shape: tuple[int, ...], classes: int) -> nn.Module:
        return LayerByLayer(self.dense(classes * self.pool), self.steps, timed=True)
