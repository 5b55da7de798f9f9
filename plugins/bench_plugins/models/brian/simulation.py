"""Runs a layer of Brian2 neurons on many samples, in one call of `Network.run`.

Brian2 needs about 0.1 s to prepare a run, and each step has a fixed cost, however few the neurons
are. So one group holds many copies of the layer, and each copy simulates one sample of a batch. The
batches follow one another in the same run, and all state is reset between them.
"""

import math
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import brian2
import numpy as np
from brian2.codegen.runtime.numpy_rt import NumpyCodeObject
from brian2.utils.stringtools import get_identifiers
from scipy.sparse import csr_array

from bench_core.sdk import Array, Events, Spikes, UserError, as_events, progress

brian2.prefs.core.stop_on_keyboard_interrupt = False  # otherwise Ctrl+C gives a partial result
sys.excepthook = sys.__excepthook__  # Brian2's own hook reports every error as a bug in Brian2

# The group has a fixed size, because Brian2 solves the equations again for each new size.
NEURONS_AT_ONCE = 32_000
THRESHOLD = "v >= v_threshold"
# These would make a sample's response depend on its place in the run.
PLACE_DEPENDENT = {"t", "t_in_timesteps", "lastspike", "i", "N", "xi", "rand", "randn", "poisson"}


@dataclass(frozen=True)
class Layer:
    """Neurons in Brian2's notation. An input spike adds its row of `weights` to their `I`."""

    equations: str
    reset: str
    constants: Mapping[str, Any]
    refractory_ms: float
    method: str
    dt_ms: float
    weights: Array

    def respond(self, data: Spikes, duration_ms: float, seed: int) -> tuple[Array, Array]:
        """Every neuron's spike count and highest potential, each as (samples, neurons)."""
        size, steps = self.weights.shape[1], self.steps(duration_ms)
        group = self._group()
        copies = len(group) // size
        counts, peaks = np.zeros((len(data), size), np.int32), np.zeros((len(data), size))
        ranked = "v_free" if "v_free" in group.equations.diff_eq_names else "v"
        volts, fired = _state(group, ranked, size), _state(group, "spike_count", size)

        def script() -> Iterator[None]:
            for rows, batch in data.batches(copies):
                top = peaks[rows]
                for _ in self._present(group, as_events(batch, seed), steps):
                    yield
                    np.maximum(top, volts[: len(top)], out=top)
                counts[rows] = fired[: len(top)]
                progress(rows.stop, len(data))

        _run(group, script(), steps * math.ceil(len(data) / copies))
        if not np.isfinite(peaks).all():
            raise UserError(f"The potential diverged at dt_ms={self.dt_ms:g}. Try a smaller step.")
        return counts, peaks

    def record(self, sample: Events, duration_ms: float) -> tuple[Array, Array]:
        """The times in ms, and `v` as (neurons, times), for one sample."""
        group, steps = self._group(), self.steps(duration_ms)
        first_copy = range(self.weights.shape[1])
        monitor = brian2.StateMonitor(group, "v", first_copy, codeobj_class=NumpyCodeObject)
        _run(group, self._present(group, sample, steps), steps, monitor)
        return np.arange(steps) * self.dt_ms, np.array(monitor.v_)

    def steps(self, duration_ms: float) -> int:
        """The number of time steps for one sample."""
        return max(round(duration_ms / self.dt_ms), 1)

    def _group(self) -> brian2.NeuronGroup:
        size = self.weights.shape[1]
        names = get_identifiers(f"{self.equations}\n{self.reset}")
        refused = {name for name in names if name in PLACE_DEPENDENT or name.startswith("xi_")}
        if refused:
            raise UserError(
                f"The neuron's equations use {', '.join(sorted(refused))}. Time, indices and noise "
                "would make a prediction depend on the order of the samples."
            )
        try:
            group = brian2.NeuronGroup(
                max(NEURONS_AT_ONCE // size, 1) * size,
                f"{self.equations}\nspike_count : integer",
                threshold=THRESHOLD,
                reset=f"{self.reset}\nspike_count += 1",
                refractory=self.refractory_ms * brian2.ms,
                method=self.method,
                namespace=dict(self.constants),
                dt=self.dt_ms * brian2.ms,
                codeobj_class=NumpyCodeObject,  # needs no compiler
                name="layer",  # a fixed name lets Brian2 reuse the code that it generated
            )
        except Exception as error:  # Brian2 has no common class for mistakes in a model
            raise _rejected(error) from error
        if not {"v", "I"} <= group.equations.diff_eq_names | group.equations.parameter_names:
            raise UserError("The neuron's equations must have the state variables v and I.")
        return group

    def _present(self, group: brian2.NeuronGroup, batch: Events, steps: int) -> Iterator[None]:
        """Puts the neurons at rest, and then delivers one step's input before each yield."""
        for name in group.equations.diff_eq_names | group.equations.parameter_names:
            group.variables[name].set_value(0)
        group.variables["lastspike"].set_value(-1e4)  # seconds: long ago
        current = _state(group, "I", self.weights.shape[1])[: len(batch)]
        arrivals = _arrivals(batch, self.dt_ms, steps)
        for step in range(steps):
            first, last = step * len(batch), (step + 1) * len(batch)
            if arrivals.indptr[first] < arrivals.indptr[last]:
                current += arrivals[first:last] @ self.weights
            yield


def _arrivals(batch: Events, dt_ms: float, steps: int) -> csr_array:
    """Returns the input as a matrix of (steps × samples, afferents).

    A spike between two steps is split between them. The nearer step gets the larger share, so that
    the mean time of the spike stays the same.
    """
    late, step = np.modf(batch.times_ms.clip(0) / np.float64(dt_ms))
    row = np.minimum(step, steps).astype(np.int64) * len(batch) + batch.sample_index
    cells = np.concatenate([row, row + len(batch)]), np.tile(batch.afferents, 2)
    shares = np.concatenate([1 - late, late]).astype(np.float32)
    return csr_array((shares, cells), shape=((steps + 2) * len(batch), batch.width))


def _state(group: brian2.NeuronGroup, name: str, size: int) -> Array:
    """A writable view of one variable, as (copies, neurons)."""
    return group.variables[name].get_value().reshape(-1, size)


def _run(
    group: brian2.NeuronGroup, script: Iterator[None], steps: int, *monitors: brian2.StateMonitor
) -> None:
    """Simulates one step at each yield of `script`."""
    driver = brian2.NetworkOperation(lambda: next(script), clock=group.clock, when="start")
    try:
        brian2.Network(group, driver, *monitors).run(steps * group.clock.dt, namespace={})
    except brian2.BrianObjectException as error:
        raise _rejected(error.__cause__ or error) from error
    next(script, None)


def _rejected(error: BaseException) -> UserError:
    return UserError(f"Brian2 cannot run the neuron's equations, reset or method: {error}")
