"""Helpers for the `Splits` and `BatchedSplits` that readers return.

Inside the readers, a list of splits always holds the training split, and then the test split if
there is one.
"""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from bench_core.sdk import Array, Batch, BatchedSplits, Splits
from bench_plugins.datasets.files import joined

AnySplits: TypeAlias = Splits | BatchedSplits
SameSplits = TypeVar("SameSplits", bound=AnySplits)


class Sample(NamedTuple):
    """A file that holds one sample, with the label and the group that were found for it."""

    file: Path
    label: str | int
    group: str | None = None


def batched_splits(splits: Iterable[Iterable[Batch]], note: str = "") -> BatchedSplits:
    """Makes a data set from the batches of the training split, and those of any test split."""
    train, *test = splits
    return BatchedSplits(train, test[0] if test else None, note=note)


def noted(splits: SameSplits, *notes: str) -> SameSplits:
    """Adds sentences to the note that the user sees when the data is read."""
    return replace(splits, note=joined(splits.note, *notes))


def in_memory(splits: BatchedSplits) -> Splits:
    """Reads a set of images whole. `Splits` has no place for groups."""
    train_images, train_labels = _images_and_labels(splits.train)
    test_images, test_labels = None, None
    if splits.test is not None:
        test_images, test_labels = _images_and_labels(splits.test)
    return Splits(
        train_images,
        train_labels,
        test_images,
        test_labels,
        stands_for=splits.stands_for,
        note=splits.note,
        pixel_range=splits.pixel_range,
    )


def _images_and_labels(split: Iterable[Batch]) -> tuple[Array, Array]:
    batches = list(split)
    images = np.concatenate([np.asarray(batch.data) for batch in batches])
    return images, np.concatenate([batch.labels for batch in batches])
