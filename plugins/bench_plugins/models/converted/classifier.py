"""A trained CNN whose ReLU units are replaced by integrate-and-fire neurons.

The network is that of P. U. Diehl et al., "Fast-classifying, high-accuracy spiking deep networks
through weight and threshold balancing", IJCNN 2015. The conversion is that of B. Rueckauer et al.,
"Conversion of continuous-valued deep networks to efficient event-driven networks for image
classification", Frontiers in Neuroscience 11:682, 2017.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, ClassVar, Self

import numpy as np
from annotated_types import Ge, Gt, Le
from numpy.lib.stride_tricks import sliding_window_view

from bench_core.sdk import (
    AT_TEST,
    Array,
    Costs,
    Decision,
    Images,
    progress,
    sample_seeds,
    winner_take_all,
)
from bench_plugins.models.checks import check_size
from bench_plugins.models.converted.network import MAPS, SIZE, ReluNetwork, padding_for
from bench_plugins.models.converted.simulation import Simulation
from bench_plugins.surrogate.trainer import Epochs, LearningRate

LAYERS = ("convolution 1", "pooling 1", "convolution 2", "pooling 2")
BATCH = 256


@dataclass
class Converted:
    """Trains without spikes, and classifies with them. One fit serves any number of `steps`.

    After `fit`, `weights_` holds the scaled weights of both convolutions and of the output layer,
    in torch's layout.
    """

    takes: ClassVar = Images

    steps: Annotated[int, Ge(1), Le(100_000), AT_TEST, "Time steps for one image."] = 50
    percentile: Annotated[
        float, Gt(0), Le(100), "Neurons at this percentile of activation fire in every step."
    ] = 99.9
    epochs: Epochs = 5
    learning_rate: LearningRate = 0.005
    seed: int = 0
    device: str = "cpu"

    def fit(self, data: Images, labels: Array) -> Self:
        network = ReluNetwork(
            epochs=self.epochs,
            learning_rate=self.learning_rate,
            seed=self.seed,
            device=self.device,
        )
        self.weights_ = network.fit(data, labels).scaled_weights(data, self.percentile)
        self.shape_, self.padding_ = data.shape, padding_for(data.shape)
        return self

    def predict(self, data: Images) -> Decision:
        """A class's score is the potential of its output unit, which never fires."""
        scores = np.empty((len(data), len(self.weights_[2])), np.float32)
        for rows, batch in data.batches(BATCH):
            for row, counts in enumerate(self._spike_counts(batch), rows.start):
                scores[row] = self.weights_[2] @ counts[-1].ravel()
            progress(rows.stop, len(data))
        return winner_take_all(scores, sample_seeds(data, self.seed))

    def architecture(self) -> str:
        return "-".join([*(f"{maps}C{SIZE}-P2" for maps in MAPS), str(len(self.weights_[2]))])

    def costs(self, data: Images) -> Costs:
        """The first convolution's input is the same at every step, so its work counts once."""
        first, second, output = self.weights_
        counts_by_layer = zip(*self._spike_counts(data), strict=True)
        layers = [np.mean(counts, axis=0) for counts in counts_by_layer]
        lit = (self._padded(data) != 0).mean(axis=0)
        pixels = self._padded(Images(np.ones((1, *data.shape))))[0]
        neurons = sum(layer.size for layer in layers)
        spikes = float(sum(layer.sum() for layer in layers))
        synapses = sum(weights.size for weights in self.weights_)
        into_output = float(np.count_nonzero(output, axis=0) @ layers[3].ravel())
        return Costs.only(
            neurons=neurons,
            dendrites=neurons,
            units=len(output),
            synapses=synapses,
            parameters=synapses,
            zero_synapses=sum(int((weights == 0).sum()) for weights in self.weights_),
            bytes=sum(weights.nbytes for weights in self.weights_),
            spikes=spikes,
            macs=_operations(lit, first != 0),
            dense_macs=_operations(pixels, np.ones_like(first)),
            acs=_operations(layers[1], second != 0) + into_output,
            dense_acs=(second.size * layers[2][0].size + output.size) * self.steps,
            outputs=neurons * self.steps,
            zero_outputs=neurons * self.steps - spikes,
            updates=neurons * self.steps,
            steps=self.steps,
            firing_rates={
                name: float(layer.mean()) / self.steps
                for name, layer in zip(LAYERS, layers, strict=True)
            },
        )

    def _padded(self, data: Images) -> Array:
        rows, columns = self.padding_
        return np.pad(data.values, [(0, 0), (0, 0), (rows, rows), (columns, columns)])

    def _spike_counts(self, data: Images) -> Iterator[list[Array]]:
        """For each image, the spike counts of the four layers, each as (maps, height, width)."""
        check_size("converted", "channels", self.weights_[0].shape[1], data.shape[0])
        images = self._padded(data)
        simulation = Simulation(self.weights_[0], self.weights_[1], *images.shape[2:])
        for image in images:
            yield simulation.spike_counts(image, self.steps)


def _operations(inputs: Array, connected: Array) -> float:
    """How often an input meets a weight in a convolution, given how often each input is active."""
    windows = sliding_window_view(inputs, (SIZE, SIZE), axis=(1, 2))  # type: ignore[call-overload, unused-ignore]
    return float((windows.sum(axis=(1, 2), dtype=np.float64) * connected.sum(axis=0)).sum())
