"""Xu et al. 2018, "CSNN: An Augmented Spiking based Framework with Perceptron-Inception", §3.3.

Each class has a pool of tempotrons (Gütig and Sompolinsky 2006). `membrane` solves the equations.
"""

import math
from dataclasses import dataclass
from typing import Annotated, ClassVar, Self

import numpy as np
from annotated_types import Ge, Gt, Le, Lt

from bench_core.sdk import (
    Array,
    Costs,
    Decision,
    Events,
    Latencies,
    Rates,
    Spikes,
    Trace,
    UserError,
    as_events,
    log,
    progress,
    sample_seeds,
    winner_take_all,
)
from bench_plugins.kernels.simd import padded_rows
from bench_plugins.kernels.vectors import LANES
from bench_plugins.models.checks import check_size
from bench_plugins.models.csnn import membrane
from bench_plugins.models.csnn.membrane import THRESHOLD, Intervals, Neuron

BATCH = 256  # the most samples that are turned into events at a time
BATCH_SPIKES = 2_000_000  # long recordings come in smaller batches, of about this many spikes
TRACE_POINTS = 400


@dataclass
class Tempotron:
    """LIF neurons that learn to fire for their own class and to stay silent for the others.

    `weights_` is (afferents, classes × pool), and neuron j belongs to class j // pool. With a
    threshold of 1, every neuron starts a sample at v = I = 0 and follows Eq. 1 and 2:

        τm dv/dt = I - v        τs dI/dt = -I        I += `current_gain` × weight at an input spike

    When v reaches 1 the neuron spikes, and v is held at 0 for `refractory_ms`. The current keeps
    evolving meanwhile, and still receives input. Spikes are counted during the window plus τm.

    The pool with the most spikes wins. If pools have equally many spikes, or none, the one with the
    highest sum of peaks wins. Any remaining tie is settled at random. A neuron's peak is the
    maximum of Eq. 4, which is v without reset or refractory period. `decide` applies this rule to
    the output of any simulator.
    """

    takes: ClassVar = (Latencies, Rates, Events)

    pool: Annotated[int, Ge(1), "Neurons for each class."] = 10
    epochs: Annotated[int, Ge(1), "The limit on passes. A pass without errors ends the fit."] = 30
    presentations: Annotated[int, Ge(1), "No new pass starts after this many images."] = 40_000
    rate: Annotated[float, Gt(0), Le(10), "λ of Eq. 7."] = 0.01
    anneal: Annotated[bool, "Lower the rate linearly to 0. The paper's is constant."] = False
    margin: Annotated[float, Ge(0), Lt(1), "Also learn from peaks this near the threshold."] = 0.0
    initial_sd: Annotated[float, Ge(0), Le(10), "Spread of the initial weights."] = 0.05
    tau_m_ms: Annotated[float, Ge(0.01), "The membrane's time constant."] = 10.0
    tau_s_ms: Annotated[float, Ge(0.01), "The synaptic time constant, below tau_m_ms."] = 2.5
    refractory_ms: Annotated[float, Ge(0.01), "How long a spike holds the potential at 0."] = 3.0
    seed: int = 0

    @property
    def neuron(self) -> Neuron:
        if self.tau_s_ms > 0.99 * self.tau_m_ms:
            raise UserError(
                f"The tempotron's tau_s_ms ({self.tau_s_ms:g}) must be at least 1% below its "
                f"tau_m_ms ({self.tau_m_ms:g})."
            )
        return membrane.lif_neuron(self.tau_m_ms, self.tau_s_ms, self.refractory_ms)

    @property
    def current_gain(self) -> float:
        """The step in I that gives a PSP of height 1."""
        return self.neuron.v_base * (self.tau_m_ms / self.tau_s_ms - 1)

    def duration_ms(self, window_ms: float) -> float:
        """How long the neurons are simulated. The last inputs need some time to take effect."""
        return window_ms + self.tau_m_ms

    def fit(self, data: Spikes, labels: Array) -> Self:
        rng = np.random.default_rng(self.seed)
        classes = np.arange(labels.max() + 1).repeat(self.pool)
        weights = padded_rows(rng.normal(0, self.initial_sd, (data.width, len(classes))), LANES)
        epochs = min(self.epochs, math.ceil(self.presentations / len(data)))
        shown, total = 0, epochs * len(data)
        batches = math.ceil(len(data) / _batch_size(data))
        for epoch in range(epochs):
            errors = 0
            for rows in np.array_split(rng.permutation(len(data)), batches):
                inputs = self._intervals(data[rows], self.seed + 1 + epoch)
                targets = labels[rows, None] == classes
                rate = self.rate * (1 - shown / total) if self.anneal else self.rate
                errors += membrane.learn(
                    inputs, targets, weights, self.neuron, rate, float(self.margin)
                )
                shown += len(rows)
                progress(shown, total)
            log(epoch + 1, neuron_error_rate=errors / (len(data) * len(classes)))
            if not errors:
                break
        self.weights_ = weights[:, : len(classes)].copy()
        return self

    def respond(self, data: Spikes) -> tuple[Array, Array]:
        """Every neuron's spike count and peak, each as (samples, neurons)."""
        width, size = self.weights_.shape
        check_size("tempotron", "inputs", width, data.width)
        counts = np.zeros((len(data), size), np.int32)
        peaks = np.zeros((len(data), size), np.float32)
        weights = padded_rows(self.weights_, LANES)
        for rows, batch in data.batches(_batch_size(data)):
            inputs = self._intervals(batch, self.seed)
            membrane.respond(inputs, weights, self.neuron, counts[rows], peaks[rows])
        return counts, peaks

    def decide(self, data: Spikes, counts: Array, peaks: Array) -> Decision:
        """Returns the labels of `data`, from the output of `respond` or of another simulator."""
        pools = (len(data), -1, self.pool)
        spikes, heights = counts.reshape(pools).sum(axis=2), peaks.reshape(pools).sum(axis=2)
        return winner_take_all(spikes, sample_seeds(data, self.seed), heights)

    def predict(self, data: Spikes) -> Decision:
        return self.decide(data, *self.respond(data))

    def costs(self, data: Spikes) -> Costs:
        """There is no time step: every neuron is updated at each input spike."""
        weights = self.weights_
        afferents = as_events(data, self.seed).afferents
        counts, _ = self.respond(data)
        return Costs.only(
            neurons=weights.shape[1],
            dendrites=weights.shape[1],
            synapses=weights.size,
            zero_synapses=int((weights == 0).sum()),
            parameters=weights.size,
            updates=weights.shape[1] * len(afferents) / len(data),
            bytes=weights.nbytes,
            spikes=float(counts.sum() / len(data)),
            # Only a latency code bounds the input spikes: there are no time steps to count.
            dense_acs=weights.size if isinstance(data, Latencies) else None,
            acs=float(np.count_nonzero(weights, axis=1)[afferents].sum() / len(data)),
            outputs=weights.shape[1],
            zero_outputs=float((counts == 0).sum() / len(data)),
        )

    def architecture(self) -> str:
        afferents, neurons = self.weights_.shape
        return f"{afferents}-{neurons}"

    def trace(self, data: Spikes) -> Trace:
        """Eq. 4 for the first sample, in the neuron of each pool that peaks highest."""
        events = as_events(data[:1], self.seed)
        shown = self._most_excited(events)
        times = np.linspace(0, self.duration_ms(data.window_ms), TRACE_POINTS)
        weights = self.weights_[:, shown][events.afferents]
        volts = np.empty((len(shown), len(times)))
        for point, time in enumerate(times):
            # Older spikes have faded to a millionth of their peak.
            recent = slice(*np.searchsorted(events.times_ms, [time - 15 * self.tau_m_ms, time]))
            ages = time - events.times_ms[recent]
            psps = np.exp(-ages / self.tau_m_ms) - np.exp(-ages / self.tau_s_ms)
            volts[:, point] = psps @ weights[recent]
        return Trace(times, self.neuron.v_base * volts, THRESHOLD)

    def _most_excited(self, sample: Events) -> Array:
        """The number of the neuron in each pool that has the highest peak for one sample."""
        _, peaks = self.respond(sample)
        pools = peaks.reshape(-1, self.pool)
        return pools.argmax(axis=1) + self.pool * np.arange(len(pools))

    def _intervals(self, data: Spikes, seed: int) -> Intervals:
        events = as_events(data, seed)
        return membrane.intervals(events, self.neuron, self.duration_ms(data.window_ms))


def _batch_size(data: Spikes) -> int:
    """How many samples to take at a time. It is estimated from the spikes of a few samples."""
    if not isinstance(data, Events) or not len(data):
        return BATCH
    probe = data[:: len(data) // 8 + 1]
    mean_spikes = max(len(probe.afferents) / len(probe), 1)
    return min(math.ceil(BATCH_SPIKES / mean_spikes), BATCH)
