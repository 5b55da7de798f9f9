"""Reads data sets that have a file for each split: NumPy files and tables."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from bench_core.sdk import Array, UserError
from bench_plugins.datasets.arrays import Part
from bench_plugins.datasets.files import joined, suffix_of
from bench_plugins.datasets.formats import label_tables, npz, tables
from bench_plugins.datasets.names import splits_to_test_on
from bench_plugins.datasets.options import ReadOptions
from bench_plugins.datasets.own.pairing import name_of, partner

SUFFIXES = (*npz.SUFFIXES, *tables.SUFFIXES)
Parts = dict[str, Part]  # by split


class UnlabelledError(UserError):
    """A file holds samples alone, and no file beside it has their labels."""


class SplitFiles:
    """Reads one data set from among `files`, and keeps in `used` those that it took."""

    def __init__(self, files: Sequence[Path], options: ReadOptions) -> None:
        readable = (*SUFFIXES, *label_tables.SUFFIXES)
        self.files = [file for file in files if suffix_of(file) in readable]
        self.options = options
        self.used: set[Path] = set()

    def read(self, file: Path) -> list[Part]:
        """Returns the split in this file, and the test split from it or from its partner."""
        parts = self._parts(file, self.options)
        if len(parts) > 1 and "train" not in parts:
            raise UserError(f"{file} has no row in the training split. Mark some with 'train'.")
        train = parts.pop("train") if "train" in parts else parts.popitem()[1]
        if self.options.group_column is not None and train.groups is None:
            raise UserError(f"{file} has no array {self.options.group_column!r} of groups.")
        test, notes = self._test_part(file, train, parts)
        for split, part in parts.items():
            if part is not test:
                notes.append(f"The {len(part.samples):,} {split} rows of {file.name} are left out.")
        train = train._replace(note=joined(train.note, *notes))
        return [train] if test is None else [train, test]

    def _test_part(self, file: Path, train: Part, others: Parts) -> tuple[Part | None, list[str]]:
        """Takes the test split from the `others` in the training file, or from its partner."""
        name, notes = name_of(file), []
        classes = set(map(str, train.labels.ravel().tolist()))
        for split in splits_to_test_on(self.options.test_split):
            if split in others:
                if suffix_of(file) in tables.SUFFIXES:
                    notes.append(f"The {split} rows of {file.name} are the test split.")
                return others[split], notes
            other = partner(file, self.files, split, name.content)
            if name.split != "train" or other is None:
                continue
            try:
                parts = self._parts(other, replace(self.options, test_split="none"), classes)
            except UnlabelledError:
                notes.append(f"{other.name} has no labels, so it is not used.")
                continue
            if len(parts) > 1:
                raise UserError(f"{other} has rows of several splits. Keep its {split} rows only.")
            return parts.popitem()[1], [*notes, f"The test split is {other.name}."]
        return None, notes

    def _parts(self, file: Path, options: ReadOptions, classes: Collection[str] = ()) -> Parts:
        def outside_labels(count: int) -> Array:
            labels = self._column_beside(file, "labels", count)
            if labels is None:
                raise UnlabelledError(
                    f"{file} has samples and no labels. Add a column or an array named label, or "
                    "save the labels beside it, with 'labels' in the name of their file."
                )
            return labels

        if suffix_of(file) not in npz.SUFFIXES:
            parts = tables.read_table(file, options, outside_labels, classes)
        else:
            splits = npz.named_splits(file, npz.arrays_in(file), options, outside_labels)
            parts = dict(zip(("train", options.test_split), splits, strict=False))
        self.used.add(file)
        split = "train" if "train" in parts else next(iter(parts))
        if parts[split].groups is None:
            groups = self._column_beside(file, "groups", len(parts[split].samples))
            parts[split] = parts[split]._replace(groups=groups)
        return parts

    def _column_beside(self, file: Path, content: str, count: int) -> Array | None:
        """Returns the labels or groups of the samples in `file`, if another file holds them."""
        other = partner(file, self.files, name_of(file).split, content)
        if other is None:
            return None
        self.used.add(other)
        if suffix_of(other) not in npz.SUFFIXES:
            choice = self.options.label_column if content == "labels" else self.options.group_column
            return label_tables.read_column(other, count, choice)
        arrays = npz.arrays_in(other)
        if len(arrays) != 1:
            raise UserError(f"{other} has {len(arrays)} arrays. Save the {content} alone in it.")
        [open_array] = arrays.values()
        return open_array().whole(other)
