"""The network of Hussain, Liu and Basu 2014, Eq. 1 to 3, without a learning rule.

Each class has one cell of m branches, and each branch has k synapses of weight 1. The wiring is
an array (cells, m, k) that holds the afferent of each synapse.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np
from annotated_types import Ge

from bench_core.sdk import (
    AT_TEST,
    Array,
    Costs,
    Decision,
    Events,
    Latencies,
    Rates,
    Trace,
    UnsupportedError,
    as_events,
    sample_seeds,
    winner_take_all,
)
from bench_plugins.kernels.trains import poisson_trains
from bench_plugins.models.checks import check_size
from bench_plugins.models.dendritic import spiking

_BATCH = 256
WINNER_SPIKES = 50  # sets the somata's threshold: about this many spikes from a winning cell


def count_contacts(wiring: Array, width: int) -> Array:
    """How many synapses each afferent has on each branch, as (afferents, cells, branches)."""
    contacts = np.zeros((width, *wiring.shape[:2]), np.uint8)
    cell, branch, _ = np.indices(wiring.shape, sparse=True)
    np.add.at(contacts, (wiring, cell, branch), np.uint8(1))
    return contacts


def activations(contacts: Array, patterns: Array) -> Array:
    """Eq. 2 for binary patterns, as (samples, cells)."""
    weights = contacts.reshape(len(contacts), -1).astype(np.float32)
    result = np.empty((len(patterns), contacts.shape[1]), np.int64)
    for start in range(0, len(patterns), _BATCH):
        rows = slice(start, start + _BATCH)
        sums = (patterns[rows].astype(np.float32) @ weights).reshape(-1, *contacts.shape[1:])
        result[rows] = np.square(sums).sum(axis=2, dtype=np.float64)
    return result


def single_spikes(chances: Array, window_ms: float, jitter_ms: float, seeds: Array) -> Events:
    """Lets each afferent fire once with the given chance, near the middle of the window."""
    times_ms = np.full(chances.shape, np.inf, np.float32)
    for times, chance, seed in zip(times_ms, chances, seeds, strict=True):
        rng = np.random.default_rng(seed)
        fired = np.flatnonzero(rng.random(len(chance)) < chance)
        times[fired] = rng.normal(window_ms / 2, jitter_ms, len(fired)).clip(0, window_ms)
    return as_events(Latencies(times_ms, window_ms))


@dataclass(kw_only=True)
class Cells:
    """The network, which can be tested on three kinds of input. A subclass adds the learning."""

    takes: ClassVar = Rates

    test: Annotated[
        Literal["poisson", "static", "jitter"],
        AT_TEST,
        "Test on Poisson trains, on binary vectors, or on one jittered spike for each 1.",
    ] = "poisson"
    jitter_ms: Annotated[float, Ge(0), "Standard deviation of the jitter test's spikes."] = 2.0
    seed: int = 0

    def predict(self, data: Rates) -> Decision:
        """Eq. 3. The cell with the most spikes wins, and the membrane potential settles ties."""
        check_size("nl-cell", "inputs", self.width_, data.width)
        seeds = sample_seeds(data, self.seed)
        if self.test == "static":
            return winner_take_all(activations(self._contacts(), self._binary(data)), seeds)
        charge = self._final_charge(data, self.test, self.seed)
        return winner_take_all(np.floor(charge), seeds, tiebreak=charge)

    def trace(self, data: Rates) -> Trace:
        """The somata's potentials. The static test has no time, so it shows Poisson input."""
        test = "jitter" if self.test == "jitter" else "poisson"
        _, charges = next(self._simulate(data[:1], test, self.seed))
        charge = charges[0]
        earlier_spikes = np.floor(np.pad(charge[:, :-1], ((0, 0), (1, 0))))
        volts = charge - earlier_spikes
        return Trace(np.arange(1, volts.shape[1] + 1) * spiking.STEP_MS, volts, threshold=1.0)

    def costs(self, data: Rates) -> Costs:
        """In each step, every branch and soma is updated and every branch squares its current.

        A squaring is a multiply-accumulate. The static test has no time, and counts as one step.
        """
        contacts = self._contacts()
        fan_out = contacts.sum(axis=(1, 2))
        if self.test == "static":
            patterns = self._binary(data)
            acs, spikes = (patterns @ fan_out).sum(), 0.0
            outputs = activations(contacts, patterns)[..., None]
        else:
            batches, charges = zip(*self._simulate(data, self.test, self.seed), strict=True)
            outputs = np.diff(np.floor(np.concatenate(charges)), prepend=0)
            acs = sum(fan_out[batch.afferents].sum() for batch in batches)
            spikes = outputs.sum()
        cells, branches, _ = self.wiring_.shape
        steps = outputs.shape[2]
        squarings = cells * branches * steps
        spikes_per_sample = float(spikes) / len(data)
        timed = self.test != "static"
        return Costs.only(
            neurons=cells,
            dendrites=cells * branches,
            synapses=self.wiring_.size,
            parameters=self.wiring_.size,
            bytes=self.wiring_.nbytes,
            spikes=spikes_per_sample,
            dense_macs=squarings,
            macs=squarings,
            dense_acs=self.wiring_.size * steps,
            acs=float(acs) / len(data),
            outputs=outputs[0].size,
            zero_outputs=float((outputs == 0).sum()) / len(data),
            updates=cells * (branches + 1) * steps,
            steps=steps if timed else None,
            firing_rates={"somata": spikes_per_sample / (cells * steps)} if timed else {},
        )

    def architecture(self) -> str:
        """The inputs, all branches, and the cells."""
        cells, branches, _ = self.wiring_.shape
        return f"{self.width_}-{cells * branches}-{cells}"

    def _training_patterns(self, data: Rates) -> Array:
        """Notes the training set's rates, and returns it as static patterns (section II-A)."""
        self.width_, self.window_ms_ = data.width, data.window_ms
        self.low_hz_, self.high_hz_ = float(data.values.min()), float(data.values.max())
        if self.high_hz_ > spiking.MAX_HZ:
            raise UnsupportedError(f"NL-cells take rates of up to {spiking.MAX_HZ:,.0f} Hz")
        patterns = self._binary(data)
        blank = np.mean(patterns.all(axis=1) | ~patterns.any(axis=1))
        if blank > 0.5:
            raise UnsupportedError(
                f"{blank:.0%} of the training patterns are all 0 or all 1: set threshold.level "
                "within the range of the features, or use the encoder fitted-threshold"
            )
        return patterns

    def _wire(self, wiring: Array, patterns: Array) -> None:
        """Adopts a wiring, and measures a winning cell's activation on some training patterns."""
        self.wiring_ = wiring.astype(np.min_scalar_type(self.width_ - 1))
        some_patterns = patterns[:: len(patterns) // 500 + 1]
        winning = activations(self._contacts(), some_patterns).max(axis=1)
        self.winning_activation_ = max(float(winning.mean()), 1.0)

    def _contacts(self) -> Array:
        return count_contacts(self.wiring_, self.width_)

    def _binary(self, data: Rates) -> Array:
        return data.flat > (self.low_hz_ + self.high_hz_) / 2

    def _simulate(self, data: Rates, test: str, seed: int) -> Iterator[tuple[Events, Array]]:
        """Each batch's input spikes, and the somata's charge over time, in thresholds.

        A soma does not leak, and each spike subtracts one threshold. So the whole part of the
        charge is the number of spikes.
        """
        for _, batch in data.batches(spiking.LANES):
            if test == "poisson":
                spikes = poisson_trains(batch, seed)
            else:
                chances = (batch.flat - self.low_hz_) / (self.high_hz_ - self.low_hz_)
                seeds = sample_seeds(batch, seed)
                spikes = single_spikes(chances, data.window_ms, self.jitter_ms, seeds)
            yield spikes, spiking.soma_charge(self.wiring_, spikes) / self._threshold(test)

    def _final_charge(self, data: Rates, test: str, seed: int) -> Array:
        return np.vstack([charge[..., -1].copy() for _, charge in self._simulate(data, test, seed)])

    def _threshold(self, test: str) -> float:
        if test == "poisson":
            unit = (self.high_hz_ / 1000 * spiking.KERNEL_AREA) ** 2 * self.window_ms_
        else:
            unit = spiking.SQUARED_KERNEL_AREA
        return unit * self.winning_activation_ / WINNER_SPIKES
