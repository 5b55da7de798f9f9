"""Loads a base data set, with its labels as indices."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from bench_core.data.subsets import held_out
from bench_core.errors import MissingDataError, UserError, unknown
from bench_core.files import digest
from bench_core.folders import data_dir
from bench_core.hooks import Citation
from bench_core.registry.catalog import Catalog
from bench_core.registry.loader import guarded, imported
from bench_core.registry.sources import OURS, Code
from bench_core.registry.targets import resolve
from bench_core.sdk import Array, Splits

Split = Literal["train", "test"]
READER = "path"  # the registered data set that reads users' own files
TEST_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Base:
    """A data set in memory. Classes that occur in training come first."""

    name: str
    images: dict[Split, Array]
    labels: dict[Split, Array]
    classes: tuple[str, ...]
    stands_for: str
    notes: tuple[str, ...]
    citation: Citation | None

    @cached_property
    def digests(self) -> dict[Split, str]:
        return {split: digest(images, self.labels[split]) for split, images in self.images.items()}

    @cached_property
    def key(self) -> str:
        return digest(self.digests)

    @property
    def image_shape(self) -> tuple[int, ...]:
        return self.images["train"].shape[1:]


def dataset_names(catalog: Catalog) -> list[str]:
    return [name for name in catalog.names("dataset") if name != READER]


def fetch(name: str, catalog: Catalog) -> Path:
    """Downloads a registered data set, unless it is there."""
    if name not in dataset_names(catalog):
        raise unknown("data set", name, dataset_names(catalog), catalog.hint())
    with imported(_code(catalog.find(name, "dataset").item.target)) as source:
        if not hasattr(source, "fetch"):
            raise UserError(f"{name} comes with its plugin: there is nothing to fetch.")
        source().fetch(data_dir() / name)
    return data_dir() / name


def load_base(name: str, catalog: Catalog, download: bool = False) -> Base:
    """The data set with this registered name or path."""
    registered = name in dataset_names(catalog)
    location = data_dir() / name if registered else Path(name).expanduser()
    if not registered and not location.exists():
        hint = f"There is no such file or folder either. {catalog.hint()}"
        raise unknown("data set", name, dataset_names(catalog), hint)
    item = catalog.find(name if registered else READER, "dataset").item
    with guarded(f"The data set {name}"), imported(_code(item.target)) as source:
        try:
            splits = source().load(location)
        except MissingDataError:
            if not (download and registered and hasattr(source, "fetch")):
                raise
            source().fetch(location)
            splits = source().load(location)
    return _indexed(name, splits, item.citation)


def _code(target: Any) -> Code:
    """A reader's source is in no key, as its pixels are. So ours needs no search for imports."""
    module, _, attribute = str(target).partition(":")
    return Code(module, attribute) if module.partition(".")[0] in OURS else resolve(target)


def _indexed(name: str, splits: Splits, citation: Citation | None) -> Base:
    parts = [(splits.train_images, splits.train_labels)]
    if splits.test_images is not None and splits.test_labels is not None:
        parts.append((splits.test_images, splits.test_labels))
    for images, labels in parts:
        _check(name, images, labels, splits.train_images.shape[1:])
    every = np.concatenate([labels for _, labels in parts])
    classes, indices = np.unique(every, return_inverse=True)
    count = len(splits.train_labels)
    order = np.argsort(~np.isin(classes, every[:count]), kind="stable")
    classes, indices = classes[order], np.argsort(order)[indices].astype(np.int64)
    if indices[:count].max() < 1:
        raise UserError(f"{name} has only one class to train on, {str(classes[0])!r}.")
    notes = [splits.note] if splits.note else []
    if len(parts) == 2:
        train, test = (parts[0][0], indices[:count]), (parts[1][0], indices[count:])
    else:
        out = held_out(indices, TEST_SHARE)
        if not out.any():
            raise UserError(f"{name} has no class with two images, so none is left to test on.")
        train, test = ((splits.train_images[rows], indices[rows]) for rows in (~out, out))
        notes.append(
            f"{name} has no test split: a fixed, stratified {out.sum():,} of its "
            f"{count:,} images are the test set."
        )
    return Base(
        name,
        {"train": np.ascontiguousarray(train[0]), "test": np.ascontiguousarray(test[0])},
        {"train": train[1], "test": test[1]},
        tuple(map(str, classes)),
        splits.stands_for,
        tuple(notes),
        citation,
    )


def _check(name: str, images: Array, labels: Array, shape: tuple[int, ...]) -> None:
    if images.ndim != 4 or images.shape[1:] != shape or not 0 < len(images) == len(labels):
        raise UserError(
            f"{name} gives images of shape {images.shape} and {len(labels)} labels. Each split "
            "needs (samples, channels, height, width), one image size, and a label a sample."
        )
    if images.dtype != np.uint8 and not (images.min() >= 0 and images.max() <= 1):
        raise UserError(f"{name} gives pixels that are neither uint8 nor within [0, 1].")
