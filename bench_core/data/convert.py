"""Writes what a reader gives into a `Dataset` folder, one batch at a time."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench_core.data.batches import are_blank, checked_pieces, common_spec, content_hashes, spec_of
from bench_core.data.dataset import INDEX, MANIFEST
from bench_core.data.labels import ReadSplit, checked_labels
from bench_core.data.storage import InputSpec, PartWriter, draft_folder, finish_folder
from bench_core.data.subsets import clusters_of, held_out
from bench_core.errors import UserError
from bench_core.files import digest, writing
from bench_core.sdk import Array, Batch, BatchedSplits, Splits

TEST_SHARE = 0.2


@dataclass(frozen=True)
class Converted:
    """The folder of a `Dataset`, with the descriptions that its reader gave."""

    folder: Path
    stands_for: str
    notes: tuple[str, ...]
    tests_recall: bool


@dataclass(frozen=True, eq=False)
class _Written:
    """What is known about a split after its samples have been written."""

    spec: InputSpec
    dtype: str
    labels: Array
    groups: Array | None
    hashes: Array
    blank: Array


def convert(name: str, splits: Splits | BatchedSplits) -> Converted:
    """Checks a data set and stores it in the cache, in a folder that is named by its content."""
    if not isinstance(splits, Splits | BatchedSplits):
        raise UserError(f"The reader of {name} must return Splits or BatchedSplits.")
    source = splits.batched() if isinstance(splits, Splits) else splits
    with draft_folder("datasets") as draft:
        train = _write(name, source.train, draft / "train", None)
        test = None
        if source.test is not None:
            test = _write(name, source.test, draft / "test", train.spec)
        labels = checked_labels(
            name,
            ReadSplit(train.labels, train.blank),
            ReadSplit(test.labels, test.blank) if test else None,
        )
        notes = [source.note, *labels.notes]
        train_index = _index(train, labels.train)
        parts = dict.fromkeys(("train", "test"), ("train", train.dtype))
        spec = train.spec
        if test and labels.test is not None:
            test_index = _index(test, labels.test)
            parts["test"], spec = ("test", test.dtype), test.spec
        else:
            out = _own_test_split(name, train_index)
            notes.append(_split_note(out, train))
            test_index = {column: values[out] for column, values in train_index.items()}
            train_index = {column: values[~out] for column, values in train_index.items()}
        index = {f"train_{column}": values for column, values in train_index.items()}
        index |= {f"test_{column}": values for column, values in test_index.items()}
        index["label_values"] = _label_values(labels.classes, train.labels)
        manifest: dict[str, Any] = {"spec": asdict(spec), "classes": labels.classes, "parts": parts}
        manifest["pixel_range"] = list(map(float, source.pixel_range))
        with writing(draft):
            np.savez(draft / INDEX, allow_pickle=False, **index)
            draft.joinpath(MANIFEST).write_text(json.dumps(manifest), encoding="utf-8")
            folder = finish_folder(draft, digest(manifest, *index.values()))
    return Converted(folder, source.stands_for, tuple(filter(None, notes)), source.tests_recall)


def _index(written: _Written, labels: Array) -> dict[str, Array]:
    return {
        "labels": labels,
        "rows": np.arange(len(labels)),
        "hashes": written.hashes,
        "clusters": clusters_of(written.hashes, written.groups),
    }


def _label_values(classes: tuple[str, ...], given: Array) -> Array:
    """Returns the classes as numbers if the reader gave integers, and else as text."""
    names = np.array(classes)
    try:
        return names.astype(np.int64) if given.dtype.kind in "iu" else names
    except ValueError:  # the test split's labels are text
        return names


def _own_test_split(name: str, index: dict[str, Array]) -> Array:
    """Returns a mask of the samples that are held out as the test split."""
    out = held_out(index["labels"], TEST_SHARE, index["clusters"])
    if not out.any():
        raise UserError(
            f"{name} has no test split, and none can be made: each class needs two samples that "
            "are neither copies of each other nor in one group."
        )
    return out


def _split_note(out: Array, written: _Written) -> str:
    noun = "images" if written.spec.kind == "images" else "recordings"
    how = "stratified" if written.groups is None else "group-wise"
    return (
        f"It has no test split: a fixed, {how} {out.sum():,} of its "
        f"{len(out):,} {noun} are the test set."
    )


def _write(name: str, batches: Iterable[Batch], prefix: Path, spec: InputSpec | None) -> _Written:
    writer = None
    labels, groups, hashes, blank = [], [], [], []
    for batch in batches:
        columns = (batch.data, batch.labels, batch.groups)
        if len({len(column) for column in columns if column is not None}) > 1:
            raise UserError(
                f"{name} gives {len(batch.data):,} samples with {len(batch.labels):,} labels. "
                "Each sample needs one label, and one group if any has one."
            )
        if not len(batch.labels):
            continue
        spec = common_spec(name, spec, spec_of(name, batch.data))
        writer = writer or PartWriter(prefix, spec.kind)
        labels.append(np.asarray(batch.labels))
        if batch.groups is not None:
            groups.append(np.asarray(batch.groups))
        for piece in checked_pieces(name, batch.data):
            writer.add(piece)
            hashes.append(content_hashes(piece, spec))
            blank.append(are_blank(piece))
    if writer is None or spec is None:
        raise UserError(f"{name} has no samples in its {prefix.name} split.")
    if len(groups) not in (0, len(labels)):
        raise UserError(f"{name} gives groups for only some of its samples.")
    return _Written(
        spec,
        writer.dtype,
        labels=np.concatenate(labels),
        groups=np.concatenate(groups) if groups else None,
        hashes=np.concatenate(hashes),
        blank=np.concatenate(blank),
    )
