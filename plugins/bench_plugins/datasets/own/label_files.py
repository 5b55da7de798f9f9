"""Finds the labels and splits of sample files in tables that name a file in each row."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from bench_core.sdk import UserError
from bench_plugins.datasets.files import some_of
from bench_plugins.datasets.formats import headers
from bench_plugins.datasets.formats.label_tables import Table, read_cells
from bench_plugins.datasets.formats.rows import count_filled
from bench_plugins.datasets.names import parse, splits_to_test_on
from bench_plugins.datasets.options import ReadOptions
from bench_plugins.datasets.own.class_folders import Listing
from bench_plugins.datasets.splits import Sample


class _FileIndex:
    """Finds files as tables name them: with or without their folders and their suffix."""

    def __init__(self, files: Sequence[Path]) -> None:
        self.suffixes = {file.suffix.lower() for file in files}
        self._files = defaultdict(list)  # by folder, which may be empty, and by name
        for file in files:
            for name in (file.name, file.stem):
                self._files["", name].append(file)
                self._files[file.parent.name, name].append(file)

    def find(self, cell: str) -> list[Path]:
        """Returns the files that a cell may mean. Its folders choose among files of one name."""
        *folders, name = cell.replace("\\", "/").split("/")
        parent = folders[-1] if folders else ""
        found = self._files.get((parent, name)) or self._files.get(("", name), [])
        if len(found) < 2:
            return found
        return [file for file in found if file.parts[-3:-1] == tuple(folders[-2:])] or found


def find_listed(
    tables: Sequence[Path], files: Sequence[Path], options: ReadOptions, must_name_labels: bool
) -> tuple[Listing, list[Path]] | None:
    """Labels the files by the tables that name them, and also returns the tables that it used.

    With `must_name_labels`, a table counts only if a column has a usual name for labels.
    """
    if not tables:
        return None
    index = _FileIndex(files)
    splits: dict[str, dict[Path, Sample]] = defaultdict(dict)
    sources: dict[str, set[Path]] = defaultdict(set)
    used_tables = []
    for file in tables:
        table = _SampleTable.read(file, index, options, must_name_labels)
        if table is None:
            continue
        used_tables.append(table)
        for split, sample in table.samples(index):
            sources[split].add(file)
            if sample.label == "":  # such as the test samples of a competition
                continue
            earlier = splits[split].setdefault(sample.file, sample)
            if earlier.label != sample.label:
                raise UserError(f"{file} gives {sample.file.name} two labels. Keep one of them.")
    if not splits["train"]:
        return None
    labelled_splits = [split for split in splits_to_test_on(options.test_split) if splits[split]]
    test = labelled_splits[0] if labelled_splits else ""
    notes = [note for table in used_tables for note in table.notes]
    if test == "validation":
        notes.append("The validation split is the test split.")
    if not test and options.test_split != "none":
        for table in used_tables:
            if question := headers.split_question(table.table.file, table.unused):
                raise UserError(question)
    listing = Listing([*splits["train"].values()], [*splits[test].values()] or None, tuple(notes))
    return listing, [*sources["train"], *sources[test]]


@dataclass(frozen=True)
class _SampleTable:
    """A table that names a file in each row, with the indices of its columns."""

    table: Table
    file_column: int
    label: int
    group: int | None
    split: int | None
    unused: list[tuple[str, str]]  # the name and the first cell of each other column
    notes: list[str]

    @classmethod
    def read(
        cls, file: Path, index: _FileIndex, options: ReadOptions, must_name_labels: bool
    ) -> Self | None:
        """Returns None if the table does not name files, or has no labels for them."""
        found = _with_file_column(file, index)
        if found is None:
            return None
        table, file_column = found
        if must_name_labels and len(headers.usual_columns(table.header, "label")) != 1:
            return None
        others = [i for i in table.filled_columns() if i != file_column]
        if not others and table.column("label", options.label_column) is None:
            return None
        label, group, split = headers.find_roles(file, table.header, table.width, options)
        others = [i for i in others if i not in (group, split)]
        if table.header:
            others = [i for i in others if table.header[i]]  # The index of pandas has no name.
        notes = []
        if label is None:
            label = table.only_one_of(others)
            notes.append(f"Column {label + 1} of {file.name} is taken as the label.")
        unused = [
            (table.header[i], table.rows[0][i]) for i in others if table.header and i != label
        ]
        notes.append(headers.unused_note(file, unused))
        return cls(table, file_column, label, group, split, unused, notes)

    def samples(self, index: _FileIndex) -> Iterator[tuple[str, Sample]]:
        """Yields each sample with its split: from its row, the table's name, or its folder."""
        file, header, rows = self.table
        for row in rows:
            split = parse(file.stem).split
            if self.split is not None:
                column_name = header[self.split] if header else ""
                split = headers.split_in_cell(file, column_name, row[self.split])
            cell = row[self.file_column]
            named = _named_file(file, cell, index, split)
            split = split or _split_of_folders(named, file.parent) or "train"
            if not row[self.label] and split == "train":
                raise UserError(f"{file}: {cell} has no label. Label it or remove it.")
            group = None if self.group is None else row[self.group]
            yield split, Sample(named, row[self.label], group)


def _with_file_column(file: Path, index: _FileIndex) -> tuple[Table, int] | None:
    """Returns the table and its column of file names, if it has one."""
    rows = read_cells(file)
    # Names with a suffix count double, since a column of row numbers may match 1.png, 2.png too.
    scores = []
    for cells in zip(*rows, strict=True):
        file_names = [cell for cell in set(cells) if index.find(cell)]
        scores.append(sum(2 if "." in name else 1 for name in file_names))
    if max(scores, default=0) <= len(rows) / 2:
        return None
    column = max(range(len(scores)), key=lambda i: (scores[i], bool(rows[0][i])))

    def names_a_file(cell: str) -> bool:
        return bool(index.find(cell)) or Path(cell).suffix.lower() in index.suffixes

    start = next(number for number, row in enumerate(rows) if names_a_file(row[column]))
    above = [row for row in rows[:start] if row[column]]
    header = max(above, key=count_filled, default=[])
    if count_filled(header) == 1 and count_filled(rows[start]) > 1:
        header = []  # It is a title.
    return Table(file, header, rows[start:]), column


def _named_file(table: Path, cell: str, index: _FileIndex, split: str | None) -> Path:
    found = index.find(cell)
    if len(found) > 1:
        found = [file for file in found if file.is_relative_to(table.parent)] or found
        found = [f for f in found if _split_of_folders(f, table.parent) == split] or found
    if not found:
        raise UserError(f"{table} names {cell!r}, but there is no such file. Remove that row.")
    if len(found) > 1:
        raise UserError(f"{table}: {cell!r} could be {some_of(found)}. Write its folder too.")
    return found[0]


def _split_of_folders(file: Path, table_folder: Path) -> str | None:
    """Returns the split that a file's folders name, except for folders that hold the table."""
    shared = next(folder for folder in file.parents if table_folder.is_relative_to(folder))
    folders = file.parent.relative_to(shared).parts
    for name in folders:
        if split := parse(name).split:
            return split
    return None
