"""The stage that turns spikes into features, so that any model can read spike data."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Ge, Le

from bench_core.sdk import Array, Costs, Features, Spikes, as_frames

BATCH = 256


@dataclass
class Binning:
    """Counts the spikes of each afferent in equal steps of time, and scales them to [0, 1].

    The largest count of the training set becomes 1. A sensor of (channels, height, width) gives
    maps of (steps × channels, height, width), and any other sensor gives flat rows.
    """

    takes: ClassVar = Spikes
    gives: ClassVar = Features

    steps: Annotated[int, Ge(1), Le(10_000), "The number of time steps. 1 keeps only rates."] = 10
    seed: int = 0

    def fit(self, data: Spikes, labels: Array) -> None:
        peaks = [self._counts(batch).max() for _, batch in data.batches(BATCH)]
        self.largest_count = float(max(peaks)) or 1.0

    def transform(self, data: Spikes) -> Features:
        scaled = np.minimum(self._counts(data) / np.float32(self.largest_count), 1)
        maps = data.shape[1:] if len(data.shape) == 3 else ()
        return Features(scaled.reshape(len(data), -1, *maps))

    def costs(self, data: Spikes) -> Costs:
        return Costs.only(steps=self.steps)

    def _counts(self, data: Spikes) -> Array:
        return as_frames(data, self.steps, self.seed).values
