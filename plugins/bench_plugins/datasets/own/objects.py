"""Reads the arrays and data sets that a Python program passes in place of a path."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from bench_core.sdk import Array, Batch, BatchedSplits, Events, Frames, Images, UserError
from bench_plugins.datasets.arrays import LazyArray, Part
from bench_plugins.datasets.events.own import HeldSample
from bench_plugins.datasets.formats import npz
from bench_plugins.datasets.formats.pictures import Pictures
from bench_plugins.datasets.images.layout import stacked_samples
from bench_plugins.datasets.labels import as_column, of_one_type
from bench_plugins.datasets.options import ReadOptions
from bench_plugins.datasets.splits import batched_splits

SOURCE = "The data"
FORMS = (
    "Pass (X, y), (X, y, groups), (X_train, y_train, X_test, y_test), a data set whose items are "
    "(sample, label), or a pair of training and test data."
)
SPIKE_BATCH = 256


@dataclass(frozen=True)
class Given:
    """One split as it was passed. Without `labels`, each item is a sample and its label."""

    items: Any
    labels: Any = None
    groups: Any = None

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        if self.labels is not None:
            samples = as_array(self.items) if self.is_one_array else self.items
            for number, label in enumerate(as_column(SOURCE, as_array(self.labels))):
                yield samples[number], label
            return
        for number in range(len(self.items)):
            item = self.items[number]
            if not isinstance(item, tuple | list) or len(item) != 2:
                raise UserError(
                    f"Item {number} of the data is a {type(item).__name__}, and not a pair of a "
                    f"sample and its label. {FORMS}"
                )
            yield item[0], item[1]

    @property
    def is_one_array(self) -> bool:
        """Whether the samples are one block of numbers, and not separate objects."""
        if isinstance(self.items, np.ndarray):
            return not self.items.dtype.hasobject
        return hasattr(self.items, "__array__") or isinstance(self.items, Images)

    @property
    def first_sample(self) -> Any:
        return None if self.is_one_array else next(iter(self))[0]


def given_splits(data: Any) -> list[Given]:
    """Returns the training split of `data`, and its test split if it has one."""
    if isinstance(data, tuple | list) and len(data) == 4 and _is_array(data[0]):
        if _length(data[0]) != _length(data[1]) and _length(data[0]) == _length(data[2]):
            raise UserError(
                "The data seems to be in the order of train_test_split. Pass it as "
                "(X_train, y_train, X_test, y_test)."
            )
        return [_given(data[:2]), _given(data[2:])]
    if isinstance(data, tuple | list) and len(data) == 2 and not _is_labels(data[1]):
        return [_given(split) for split in data]
    return [_given(data)]


def _given(split: Any) -> Given:
    if isinstance(split, tuple | list) and len(split) in (2, 3) and _is_labels(split[1]):
        given = Given(*split)
        count = _length(given.items)
        for what, values in zip(("labels", "groups"), split[1:], strict=False):
            if _length(values) != count:
                raise UserError(
                    f"The data has {count:,} samples but {len(values):,} {what}. {FORMS}"
                )
    elif hasattr(split, "dataset") and hasattr(split, "batch_size"):
        raise UserError("The data is a DataLoader. Pass its data set, which is loader.dataset.")
    elif hasattr(split, "__array__") or isinstance(split, Events | Frames | Images):
        raise UserError(f"The data has samples and no labels. {FORMS}")
    else:
        given = Given(split)
    if not _length(given.items):
        raise UserError("The data has a split without samples.")
    return given


def _length(items: Any) -> int:
    if not (hasattr(items, "__len__") and hasattr(items, "__getitem__")):
        raise UserError(f"A {type(items).__name__} cannot be indexed as data. {FORMS}")
    return len(items)


def _is_array(value: Any) -> bool:
    """Whether this is a set of samples, and not the first (sample, label) of a list of pairs."""
    return not isinstance(value, tuple | list) or len(value) != 2


def _is_labels(value: Any) -> bool:
    if isinstance(value, Sequence) and value:
        return all(np.isscalar(label) or getattr(label, "ndim", 1) == 0 for label in value[:2])
    return hasattr(value, "__array__")


def as_array(value: Any) -> Array:
    """Converts a tensor, a pandas table, nested lists or `Images` to a NumPy array."""
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        tensor = value.detach().cpu().to_dense()
        return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy()
    if isinstance(value, Images):
        return value.values
    try:
        return np.asarray(value)
    except ValueError as error:
        raise UserError(f"The data holds lists that do not form an array ({error}).") from error


def named_arrays(data: Mapping[str, Any], options: ReadOptions) -> list[Part]:
    """Returns the splits in a dictionary whose keys are those of an .npz file."""

    def lazy(key: str) -> LazyArray:
        return LazyArray.of(as_array(data[key]))

    def no_labels(count: int) -> Array:
        raise UserError(f"The data has samples and no labels. {FORMS}")

    return npz.named_splits(SOURCE, {key: partial(lazy, key) for key in data}, options, no_labels)


def picture_parts(splits: list[Given], options: ReadOptions) -> list[Part]:
    """Reads splits whose samples are Pillow images."""
    pictures, labels = Pictures(options), []
    for split in splits:
        column = []
        for number, (picture, label) in enumerate(split):
            if not isinstance(picture, Image.Image):
                raise UserError(f"Sample {number} of the data is not a picture, but the first is.")
            pictures.add(f"Sample {number} of the data", picture)
            column.append(as_array(label))
        labels.append(as_array(column))
    samples = pictures.splits([len(column) for column in labels])
    return [Part(*part) for part in zip(samples, labels, map(_groups, splits), strict=True)]


def array_part(split: Given, options: ReadOptions) -> Part:
    """Reads one split whose samples are arrays or tensors. Each item is read only once."""
    if split.is_one_array and not options.resize:
        return Part(LazyArray.of(as_array(split.items)), as_array(split.labels), _groups(split))
    labels = []

    def samples() -> Iterator[tuple[str, Array]]:
        for number, (item, label) in enumerate(split):
            sample = as_array(item)
            if sample.dtype.kind not in "buif":
                raise UserError(f"Sample {number} of the data is a {type(item).__name__}. {FORMS}")
            labels.append(as_array(label))
            yield f"Sample {number} of the data", sample

    array = stacked_samples(samples(), options)  # This also fills `labels`.
    return Part(array, as_array(labels), _groups(split))


def _groups(split: Given) -> Array | None:
    return None if split.groups is None else as_array(split.groups)


def event_arrays(split: Given) -> Iterator[HeldSample]:
    """Yields the events, the label and the group of each sample in a split of event arrays."""
    groups = _groups(split)
    for number, (events, label) in enumerate(split):
        if not isinstance(events, Mapping):
            events = as_array(events)
        yield events, as_array(label), None if groups is None else groups[number]


def spike_splits(splits: list[Given]) -> BatchedSplits:
    """Reads splits whose samples are `Events` or `Frames` already."""
    if len({type(split.items) for split in splits}) > 1:
        raise UserError("The training and test data must be of one kind.")
    columns = [as_column(SOURCE, as_array(split.labels)) for split in splits]

    def batches(split: Given, labels: Array) -> Iterator[Batch]:
        groups = _groups(split)
        for rows, data in split.items.batches(SPIKE_BATCH):
            yield Batch(data, labels[rows], None if groups is None else groups[rows])

    return batched_splits(map(batches, splits, of_one_type(SOURCE, columns)))
