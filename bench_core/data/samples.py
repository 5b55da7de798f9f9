"""The samples that a model is given: chosen rows of a split, after their variants."""

import copy
from collections.abc import Iterator
from typing import Self

import numpy as np

from bench_core.data.dataset import Dataset, SplitName
from bench_core.data.names import DataSpec
from bench_core.data.storage import KINDS, as_images
from bench_core.data.subsets import rank_in_class
from bench_core.data.variants import load_variant, varied_images, varied_spikes
from bench_core.identity.inputs import Checker
from bench_core.sdk import Array, Data, Features

BATCH_BYTES = 64 << 20  # a stage gets at most this much in one call of transform or predict
IN_MEMORY_BYTES = 200 << 20  # a larger training subset stays on disk


class Samples:
    """Chosen rows of a split, or all of them.

    In a mixture such as ``basic,bg``, the samples of each class go to the shares in turn.
    """

    def __init__(
        self,
        dataset: Dataset,
        spec: DataSpec,
        split: SplitName,
        rows: Array | None = None,
        checker: Checker | None = None,
        forced_run: str = "",
    ) -> None:
        self.dataset, self.split = dataset, split
        every = dataset.split(split)
        self.rows = np.arange(len(every)) if rows is None else rows
        self.labels = every.labels[self.rows]
        self._shares = np.zeros(len(self.rows), np.int64)
        if len(spec.mixture) > 1:
            self._shares = (rank_in_class(self.labels) + self.labels) % len(spec.mixture)
        self._sources = []  # for each share, a part and the row of each sample in that part
        self._spike_changes = []
        for share in spec.mixture:
            if on_images := [variant for variant in share if not variant.spikes]:
                part = varied_images(dataset, split, on_images, checker or Checker(), forced_run)
                self._sources.append((part, np.arange(len(every))))
            else:
                self._sources.append((dataset.part(split), every.rows))
            self._spike_changes.append([load_variant(each) for each in share if each.spikes])
        self.sample_bytes = self._sources[0][0].sample_bytes

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: slice | Array) -> Self:
        some = copy.copy(self)
        some.rows, some.labels = self.rows[chosen], self.labels[chosen]
        some._shares = self._shares[chosen]
        return some

    def batches(self) -> Iterator[Self]:
        """Yields pieces that fit in memory. A small set is one piece."""
        size = max(BATCH_BYTES // self.sample_bytes, 1)
        return (self[start : start + size] for start in range(0, len(self), size))

    def data(self) -> Data:
        """Returns the samples. If they are too large for memory, they stay on disk."""
        if len(self) * self.sample_bytes <= IN_MEMORY_BYTES:
            return self._read()
        kind = KINDS[self.dataset.spec.kind]
        return kind.on_disk(len(self), lambda chosen: self[chosen]._read())  # type: ignore[arg-type, return-value]

    def after_stage(self, given: Data, output: Data) -> Data:
        """Applies the spike variants to a stage's output, if it holds the chain's first spikes."""
        is_first = isinstance(given, Features) and not isinstance(output, Features)
        return self._vary(output) if is_first and self.dataset.spec.kind == "images" else output

    def _read(self) -> Data:
        part, places = self._sources[0]
        if self.dataset.spec.kind != "images":
            return self._vary(part.read(places[self.rows]))
        pixels = part.stored_values(places[self.rows])
        for share, (part, places) in enumerate(self._sources[1:], 1):
            chosen = self._shares == share
            pixels[chosen] = part.stored_values(places[self.rows[chosen]])
        return as_images(pixels)

    def _vary(self, spikes: Data) -> Data:
        if not any(self._spike_changes):
            return spikes
        series = [self._spike_changes[share] for share in self._shares]
        return varied_spikes(spikes, self.split, self.rows, series)
