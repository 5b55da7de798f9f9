"""Random manifolds of spike times (Zenke and Vogels 2021).

Each class is a smooth random curve in a space that has one axis for each input. A sample is a
random point on that curve, and its coordinates are the times at which the inputs fire. Every input
fires exactly once, so spike counts say nothing about the class.
"""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from annotated_types import Ge, Gt, Le

from bench_core.sdk import Array, Batch, BatchedSplits, Events

WINDOW_MS = 100.0
TEST_SHARE = 0.2
SMALLEST_AMPLITUDE = 1e-3  # Waves that are weaker than this are left out.
MAX_WAVES = 1000
TICKS_PER_MS = 64  # Times are rounded, since the last bits of a sine differ between machines.


@dataclass(frozen=True, kw_only=True)
class Randman:
    """A generated task in which only the timing of spikes tells the classes apart."""

    classes: Annotated[int, Ge(2), Le(1000), "The number of classes."] = 10
    inputs: Annotated[int, Ge(1), Le(1000), "The number of inputs."] = 20
    samples: Annotated[int, Ge(5), Le(10_000), "Samples per class. A fifth are tested."] = 1000
    dimensions: Annotated[int, Ge(1), Le(10), "The dimensions of each manifold."] = 1
    smoothness: Annotated[float, Gt(0), Le(10), "The paper's alpha. A lower value is harder."] = 1.0
    seed: Annotated[int, Ge(0), "Chooses the manifolds and the points on them."] = 0

    def load(self, location: Path) -> BatchedSplits:
        """Generates the data. Nothing is read from `location`."""
        rng = np.random.Generator(np.random.PCG64(self.seed))
        times_ms = np.stack([self._class_times_ms(rng) for _ in range(self.classes)], axis=1)
        training = self.samples - round(TEST_SHARE * self.samples)
        return BatchedSplits([_batch(times_ms[:training])], [_batch(times_ms[training:])])

    def _class_times_ms(self, rng: np.random.Generator) -> Array:
        """Returns the spike times of one class, as (samples, inputs)."""
        points = rng.random((self.dimensions, self.samples))
        values = np.ones((self.samples, self.inputs))
        for unit in range(self.inputs):
            for positions in points:
                values[:, unit] *= random_function(positions, self.smoothness, rng)
        fractions = (values - values.min(axis=0)) / np.ptp(values, axis=0)
        return np.rint(fractions * WINDOW_MS * TICKS_PER_MS) / TICKS_PER_MS


def random_function(positions: Array, smoothness: float, rng: np.random.Generator) -> Array:
    """Draws a sum of sine waves, and returns its values at `positions` in [0, 1].

    Wave k = 1, 2, ... has a random phase, a frequency of up to k, and an amplitude of up to
    (k + 1) ** -smoothness.
    """
    log_cutoff = min(-math.log(SMALLEST_AMPLITUDE) / smoothness, math.log(MAX_WAVES))
    waves = np.arange(1, max(round(math.exp(log_cutoff)), 2))
    amplitudes, frequencies, phases = rng.random((3, len(waves)))
    turns = np.outer(positions, waves * frequencies) + phases
    turns -= np.rint(turns)  # The sine of a small angle is faster to compute.
    return np.sin(2 * np.pi * turns) @ (amplitudes / (waves + 1.0) ** smoothness)


def _batch(times_ms: Array) -> Batch:
    """Turns times of shape (samples, classes, inputs) into events with their labels."""
    samples, classes, inputs = times_ms.shape
    trains = ((times, np.arange(inputs)) for times in times_ms.reshape(-1, inputs))
    labels = np.tile(np.arange(classes), samples)
    return Batch(Events.from_trains(trains, (inputs,), WINDOW_MS), labels)
