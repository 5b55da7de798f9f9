"""The classifier of Diehl and Cook 2015: learn without labels, then label the neurons.

P. U. Diehl and M. Cook, "Unsupervised learning of digit recognition using spike-timing-dependent
plasticity", Frontiers in Computational Neuroscience 9:99, 2015. The equations are in `dynamics`.
"""

import math
from dataclasses import dataclass
from typing import Annotated, ClassVar, Self

import numpy as np
from annotated_types import Ge, Gt, Le

from bench_core.sdk import (
    Array,
    Costs,
    Decision,
    Rates,
    Trace,
    UnsupportedError,
    progress,
    sample_seeds,
    winner_take_all,
)
from bench_plugins.kernels.trains import check_rates
from bench_plugins.models.checks import check_size
from bench_plugins.models.stdp.dynamics import BASE_THRESHOLD_MV, REST_MV, STEP_MS
from bench_plugins.models.stdp.presentation import BOOST, WEIGHT_SUM, Network, new_network, present

PAUSE_MS = 150.0
FIRST_THETA_MV = 20.0
THETA_MS_PER_NEURON = 25_000.0  # the authors' 1e7 ms at their 400 neurons
MNIST_INPUTS = 784  # the width at which the largest weight is 1
MAX_WINDOW_MS = 10_000.0
MIN_IMAGES_PER_NEURON = 50  # at least this many are shown, if `passes` is not given
LABELLING_IMAGES_PER_NEURON = 25
_BATCH = 256
_NO_VOLTS = np.empty((0, 0), np.float32)


def _steps(data: Rates) -> int:
    if not STEP_MS <= data.window_ms <= MAX_WINDOW_MS:
        raise UnsupportedError(
            f"stdp shows an image for {STEP_MS:g} to {MAX_WINDOW_MS:g} ms, "
            f"but the encoder's window_ms is {data.window_ms:g}"
        )
    return round(data.window_ms / STEP_MS)


@dataclass
class Stdp:
    """Excitatory neurons compete through inhibition, and each learns a prototype by STDP.

    `weights_` is (neurons, inputs), and `members_` says which class each neuron stands for.
    """

    takes: ClassVar = Rates

    neurons: Annotated[
        int, Ge(1), Le(100_000), "Excitatory neurons. There are as many inhibitory ones."
    ] = 400
    passes: Annotated[
        Annotated[float, Gt(0), Le(100_000)] | None,
        "Passes over the training set. By default one, or enough for 50 images per neuron.",
    ] = None
    theta_tau_ms: Annotated[
        Annotated[float, Gt(0)] | None,
        "The time constant of the adaptive threshold. By default 25,000 ms times `neurons`.",
    ] = None
    max_mean_hz: Annotated[
        float, Gt(0), Le(1000), "An image with a higher mean rate is dimmed to this rate."
    ] = 20.0
    seed: int = 0

    def fit(self, data: Rates, labels: Array) -> Self:
        rng = np.random.default_rng(self.seed)
        passes = self.passes or max(1, MIN_IMAGES_PER_NEURON * self.neurons / len(data))
        order = np.concatenate([rng.permutation(len(data)) for _ in range(math.ceil(passes))])
        order = order[: max(1, round(passes * len(data)))]
        labelling = rng.permutation(len(data))[: LABELLING_IMAGES_PER_NEURON * self.neurons]
        total = len(order) + len(labelling)

        weights = rng.random((self.neurons, data.width), np.float32) + np.float32(0.01)
        self.weights_ = weights * (WEIGHT_SUM / weights.sum(axis=1, keepdims=True))
        self.thetas_mv_ = np.full(self.neurons, FIRST_THETA_MV)
        net = self._network(data)
        for start in range(0, len(order), _BATCH):
            batch = data[order[start : start + _BATCH]]
            seeds = rng.integers(2**64, size=len(batch), dtype=np.uint64)
            present(net, self._dimmed(batch), seeds, _steps(data), True, _NO_VOLTS)
            progress(start + len(batch), total)

        # Each neuron takes the class to which it responds most, with learning switched off.
        classes = np.arange(labels.max() + 1)
        responses = np.zeros((len(classes), self.neurons))
        for start in range(0, len(labelling), _BATCH):
            rows = labelling[start : start + _BATCH]
            counts, _, _ = self._test(net, data[rows])
            responses += (classes[:, None] == labels[rows]) @ counts
            progress(len(order) + start + len(rows), total)
        responses /= np.bincount(labels[labelling], minlength=len(classes)).clip(1)[:, None]
        tie_seeds = rng.integers(2**64, size=self.neurons, dtype=np.uint64)
        choice = winner_take_all(responses.T, tie_seeds)
        self.members_ = (choice.labels[:, None] == classes) & ~choice.silent[:, None]
        return self

    def predict(self, data: Rates) -> Decision:
        """The class whose neurons fire most on average wins."""
        net, totals = self._network(data), np.empty((len(data), self.members_.shape[1]))
        for rows, batch in data.batches(_BATCH):
            counts, _, _ = self._test(net, batch)
            totals[rows] = counts @ self.members_
            progress(rows.stop, len(data))
        means = totals / self.members_.sum(axis=0).clip(1)
        return winner_take_all(means, sample_seeds(data, self.seed))

    def spike_counts(self, data: Rates) -> Array:
        """The spikes of each excitatory neuron, as (images, neurons)."""
        counts, _, _ = self._test(self._network(data), data)
        return counts

    def costs(self, data: Rates) -> Costs:
        """Counts the whole network, skipped neurons included, over all presentations."""
        _, presentations, spikes = self._test(self._network(data), data)
        presentations, fired = presentations.clip(1), float(spikes.mean())
        mean_boost = 1 + BOOST * (presentations - 1) / 2
        input_s = presentations * mean_boost * data.window_ms / 1000
        reached_per_s = self._dimmed(data) @ np.count_nonzero(self.weights_, axis=0)
        steps = float(presentations.mean()) * _steps(data)
        # Each pair of neurons has one synapse to its inhibitory neuron and n - 1 from it.
        n = self.neurons
        synapses = self.weights_.size + n * n
        return Costs.only(
            neurons=2 * n,
            dendrites=2 * n,
            synapses=synapses,
            zero_synapses=int((self.weights_ == 0).sum()),
            parameters=self.weights_.size + self.thetas_mv_.size,
            bytes=self.weights_.nbytes + self.thetas_mv_.nbytes + self.members_.nbytes,
            spikes=2 * fired,
            dense_acs=synapses * steps,
            acs=float((reached_per_s * input_s).mean()) + fired * n,
            outputs=2 * n * steps,
            zero_outputs=2 * n * steps - 2 * fired,
            updates=2 * n * steps,
            steps=steps,
            firing_rates=dict.fromkeys(("excitatory", "inhibitory"), fired / (n * steps)),
        )

    def architecture(self) -> str:
        """The inputs, the excitatory neurons and the inhibitory ones."""
        neurons, inputs = self.weights_.shape
        return f"{inputs}-{neurons}E-{neurons}I"

    def trace(self, data: Rates) -> Trace:
        """Each class's most excited neuron, scaled so that rest is 0 and its threshold is 1."""
        volts = np.full((_steps(data), self.neurons), REST_MV, np.float32)
        self._test(self._network(data), data[:1], volts)
        scaled = (volts - REST_MV) / (BASE_THRESHOLD_MV + self.thetas_mv_ - REST_MV)
        excitement = (scaled > 1).sum(axis=0) + scaled.max(axis=0).clip(max=1)
        best = np.where(self.members_, excitement[:, None], -np.inf).argmax(axis=0)
        shown = scaled[:, best] * self.members_.any(axis=0)
        return Trace(np.arange(len(volts)) * STEP_MS, shown.T, 1.0)

    def _network(self, data: Rates) -> Network:
        inputs = self.weights_.shape[1]
        check_size("stdp", "inputs", inputs, data.width)
        tau_ms = self.theta_tau_ms or THETA_MS_PER_NEURON * self.neurons
        return new_network(
            # The kernels do not compile for read-only arrays, which a stored fit may have.
            np.require(self.weights_, requirements=["C", "W"]),
            np.require(self.thetas_mv_, requirements=["C", "W"]),
            w_max=MNIST_INPUTS / inputs,
            theta_decay=math.exp(-(data.window_ms + PAUSE_MS) / tau_ms),
        )

    def _dimmed(self, data: Rates) -> Array:
        """The rates, scaled down for each image whose mean exceeds `max_mean_hz`."""
        check_rates(data)
        excess = data.flat.mean(axis=1, keepdims=True) / np.float32(self.max_mean_hz)
        return data.flat / excess.clip(1)

    def _test(
        self, net: Network, data: Rates, volts: Array = _NO_VOLTS
    ) -> tuple[Array, Array, Array]:
        """Calls `present` with learning switched off, and with each image's own random numbers."""
        seeds = sample_seeds(data, self.seed)
        return present(net, self._dimmed(data), seeds, _steps(data), False, volts)
