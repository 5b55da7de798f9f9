"""A data set that has been converted into a folder. Planning reads only its manifest and index."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from bench_core.data.storage import InputSpec, Part
from bench_core.files import digest
from bench_core.sdk import Array

SplitName = Literal["train", "test"]
MANIFEST, INDEX = "manifest.json", "index.npz"


@dataclass(frozen=True, eq=False)
class Split:
    """The samples of one split, in order."""

    labels: Array  # indices into the data set's classes
    rows: Array  # the row of each sample in the files of its `Part`
    hashes: Array  # identical samples have the same hash
    clusters: Array  # copies of a sample, and the members of a group, share a cluster number

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def digest(self) -> str:
        return digest(self.hashes, self.labels)


class Dataset:
    """A training split and a test split of images, frames or events.

    Opening it reads no samples. They are read from memory-mapped files when they are needed.
    """

    def __init__(self, folder: Path) -> None:
        manifest = json.loads(folder.joinpath(MANIFEST).read_bytes())
        self.folder, self.key = folder, folder.name
        self.spec = InputSpec(**manifest["spec"])
        self.classes: tuple[str, ...] = tuple(manifest["classes"])  # those of training come first
        self.pixel_range: tuple[float, float] = tuple(manifest["pixel_range"])
        self._parts: dict[str, tuple[str, str]] = manifest["parts"]  # by split: prefix and type
        self._mapped: dict[str, Part] = {}
        with np.load(folder / INDEX) as index:
            columns = ("labels", "rows", "hashes", "clusters")
            self.train = Split(*(index[f"train_{column}"] for column in columns))
            self.test = Split(*(index[f"test_{column}"] for column in columns))
            self.label_values: Array = index["label_values"]  # the classes as the reader gave them

    def split(self, name: SplitName) -> Split:
        return self.train if name == "train" else self.test

    def part(self, name: SplitName) -> Part:
        """Returns the files of a split. If the harness made the test split, both share them."""
        prefix, dtype = self._parts[name]
        if prefix not in self._mapped:
            self._mapped[prefix] = Part(self.folder / prefix, self.spec, dtype)
        return self._mapped[prefix]

    @property
    def trained_classes(self) -> int:
        """The number of classes that occur in the training split."""
        return int(self.train.labels.max()) + 1
