"""NL-cells driven by spikes: input trains, synaptic currents, squaring branches and somata.

A spike injects the current K(t) = exp(-t / 8 ms) - exp(-t / 2 ms) into each branch that its
afferent contacts. A branch squares its current (Eq. 1) and the soma integrates their sum (Eq. 2).
"""

import math
from typing import NamedTuple

import numpy as np

from bench_core.sdk import Array
from bench_plugins.jit import kernel

STEP_MS, SLOW_MS, FAST_MS = 1.0, 8.0, 2.0
KERNEL_AREA = SLOW_MS - FAST_MS  # the integral of K
SQUARED_KERNEL_AREA = (SLOW_MS + FAST_MS) / 2 - 2 / (1 / SLOW_MS + 1 / FAST_MS)

_SLOW, _FAST = (np.float32(math.exp(-STEP_MS / tau)) for tau in (SLOW_MS, FAST_MS))
_FLOOR = np.float32(1e-12)  # keeps idle traces clear of denormals, which are slow


class Volley(NamedTuple):
    """One sample's input spikes, in any order: sorting them would cost more than simulating."""

    afferents: Array
    times_ms: Array


def poisson_trains(rates_hz: Array, window_ms: float, rng: np.random.Generator) -> Volley:
    """A Poisson train for each afferent."""
    afferents = np.repeat(np.arange(len(rates_hz)), rng.poisson(rates_hz * (window_ms / 1000)))
    return Volley(afferents, rng.uniform(0, window_ms, len(afferents)))


def single_spikes(
    chance: Array, window_ms: float, jitter_ms: float, rng: np.random.Generator
) -> Volley:
    """At most one spike for each afferent, with the given chance, near mid-window."""
    afferents = np.flatnonzero(rng.random(len(chance)) < chance)
    times_ms = rng.normal(window_ms / 2, jitter_ms, len(afferents)).clip(0, window_ms)
    return Volley(afferents, times_ms)


def soma_charge(contacts: Array, volley: Volley, window_ms: float) -> Array:
    """The charge that each soma has received after each step, as (cells, steps).

    `contacts` counts the synapses as (afferents, cells, branches).
    """
    drive = np.empty((contacts.shape[1], math.ceil(window_ms / STEP_MS)))
    _simulate(contacts.reshape(len(contacts), -1), *volley, drive)
    return drive.cumsum(axis=1) * STEP_MS


@kernel(fastmath=True)
def _simulate(contacts: Array, afferents: Array, times_ms: Array, drive: Array) -> None:
    cells, steps = drive.shape
    first, following = np.full(steps, -1), np.full(len(afferents), -1)  # a linked list a step
    for spike in range(len(afferents)):
        step = min(int(times_ms[spike] / STEP_MS), steps - 1)
        following[spike], first[step] = first[step], spike

    size = contacts.shape[1]
    arrived, traces = np.zeros(size, np.int16), np.zeros((3, size), np.float32)
    slow, fast, current = traces[0], traces[1], traces[2]
    current_by_cell = current.reshape(cells, size // cells)
    for step in range(steps):
        spike = first[step]
        while spike >= 0:
            afferent, spike = afferents[spike], following[spike]
            for j in range(size):
                arrived[j] += contacts[afferent, j]
        for j in range(size):
            jump = np.float32(arrived[j]) + _FLOOR
            slow[j], fast[j] = (slow[j] + jump) * _SLOW, (fast[j] + jump) * _FAST
            current[j], arrived[j] = slow[j] - fast[j], 0
        for cell in range(cells):
            total = np.float32(0)
            for j in range(size // cells):
                total += current_by_cell[cell, j] * current_by_cell[cell, j]
            drive[cell, step] = total
