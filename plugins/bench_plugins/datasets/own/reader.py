"""The reader of users' own data, which they give as a path or as Python objects."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from bench_core.sdk import BatchedSplits, Events, Frames, Splits, UserError
from bench_plugins.datasets.events import own as spikes
from bench_plugins.datasets.options import PIXEL_OPTIONS, SPIKE_OPTIONS, ReadOptions
from bench_plugins.datasets.own import assembly, objects, search
from bench_plugins.datasets.own.objects import SOURCE, Given


@dataclass(frozen=True, kw_only=True)
class OwnData(ReadOptions):
    """Reads pictures, arrays, tables, IDX files or recordings, which may be in an archive.

    Its parameters are the options of ``--read``, which `ReadOptions` describes. For example,
    ``OwnData(label_column="species").load(Path("birds.csv"))`` reads a table of pixels.
    """

    def load(self, location: Path) -> Splits | BatchedSplits:
        """Reads the data set in the folder `location`, or the one that this file belongs to."""
        try:
            if location.is_dir():
                return search.read_folder(location, self)
            return search.read_file(location, self)
        except OSError as error:
            culprit = error.filename or location
            raise UserError(f"Cannot read {culprit}: {error.strerror or error}.") from error

    def take(self, data: Any) -> Splits | BatchedSplits:
        """Reads data that a Python program holds.

        `data` is ``(X, y)``, ``(X, y, groups)``, or a data set whose items are
        ``(sample, label)``. With a test split it is a pair of these, or
        ``(X_train, y_train, X_test, y_test)``. A dictionary is read like an .npz file.
        An example is ``OwnData(resize=(32, 32)).take((images, labels))``.
        """
        if isinstance(data, Mapping):
            return assembly.from_arrays(SOURCE, objects.named_arrays(data, self), self)
        splits = objects.given_splits(data)
        if any(isinstance(split.items, Events | Frames) for split in splits):
            self.refuse_all_but((), "Events and Frames")
            return objects.spike_splits(splits)
        first = splits[0].first_sample
        if isinstance(first, Image.Image):
            self.refuse_all_but((*PIXEL_OPTIONS, "background"), "pictures")
            return assembly.from_arranged(SOURCE, objects.picture_parts(splits, self), self)
        if self.columns is not None or _has_named_columns(first):
            return self._take_recordings(splits)
        self.refuse_all_but((*PIXEL_OPTIONS, *SPIKE_OPTIONS, "channels"), "data from Python")
        parts = [objects.array_part(split, self) for split in splits]
        return assembly.from_stacked(SOURCE, parts, self)

    def _take_recordings(self, splits: list[Given]) -> BatchedSplits:
        self.refuse_all_but(SPIKE_OPTIONS, "recordings")
        options = self
        sensor_size = getattr(splits[0].items, "sensor_size", None)
        if self.shape is None and sensor_size is not None:
            width, height, polarities = sensor_size  # in Tonic's order
            shape = (width,) if height == polarities == 1 else (polarities, height, width)
            options = replace(self, shape=shape)
        return spikes.read_held([objects.event_arrays(split) for split in splits], options)


def _has_named_columns(sample: object) -> bool:
    """Whether a sample is a list of events, with columns such as x, y, t and p."""
    if isinstance(sample, np.ndarray):
        return sample.dtype.names is not None
    return isinstance(sample, Mapping)
