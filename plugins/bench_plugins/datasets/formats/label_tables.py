"""Reads narrow tables of text, such as lists of labels or of file names."""

import csv
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench_core.sdk import Array, UserError
from bench_plugins.datasets import limits
from bench_plugins.datasets.files import opened, some_of, suffix_of
from bench_plugins.datasets.formats import headers

SUFFIXES = (".csv", ".tsv", ".txt")
DELIMITERS = "\t;|,"
PEEKED_BYTES = 1 << 16
MAX_COLUMNS = 60  # A wider table holds pixels.


def is_narrow(file: Path) -> bool:
    """Whether a text file has few enough columns to be a table of labels."""
    with opened(file) as stream:
        lines = stream.read(PEEKED_BYTES).splitlines()
    marks = f"{DELIMITERS} ".encode()
    return all(line.count(mark) < MAX_COLUMNS for line in lines for mark in marks)


def mentions(file: Path, words: Collection[str]) -> bool:
    """Whether any of these lower-case words, such as ".png", occurs early in a text file."""
    with opened(file) as stream:
        start = stream.read(PEEKED_BYTES).lower()
    return any(word.encode() in start for word in words)


def read_cells(file: Path) -> list[list[str]]:
    """Returns the rows of a narrow table, padded to one length, without empty rows and remarks."""
    limits.check_text_size(file)
    with opened(file, "rt", encoding="utf-8-sig", newline="") as stream:
        lines = [line for line in stream if line.strip()]
    # The delimiter is in nearly every line. Any other mark is part of a cell.
    counts = {mark: sum(mark in line for line in lines) for mark in DELIMITERS}
    delimiter = max(counts, key=counts.__getitem__)
    if counts[delimiter] <= len(lines) / 2:
        delimiter = " " if suffix_of(file) == ".txt" else ","
    try:
        rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise UserError(f"{file} is not a table: {error}.") from error
    rows = [[cell.strip() for cell in row] for row in rows]
    rows = [row for row in rows if any(row) and not _is_remark(row)]
    width = max(map(len, rows), default=0)
    return [row + [""] * (width - len(row)) for row in rows]


def _is_remark(row: list[str]) -> bool:
    return row[0].startswith("# ") and not any(row[1:])


def read_column(file: Path, count: int, choice: str | int | None) -> Array:
    """Reads the labels of `count` samples from a table with a row for each sample."""
    rows = read_cells(file)
    has_header = len(rows) == count + 1
    if rows and any(len(rows[0][i]) > 1 for i in headers.usual_columns(rows[0], "label")):
        has_header = True  # A single "y" may be a label, so it does not count.
    table = Table(file, rows[0], rows[1:]) if has_header else Table(file, [], rows)
    column = table.column("label", choice)
    if column is None:
        filled = table.filled_columns()
        if len(filled) == 2 and len({row[filled[0]] for row in table.rows}) == len(table.rows):
            del filled[0]  # That column numbers the rows.
        column = table.only_one_of(filled)
    return np.array([row[column] for row in table.rows])


class Table(NamedTuple):
    """The cells of a table, as text."""

    file: Path
    header: list[str]  # empty if it has none
    rows: list[list[str]]

    @property
    def width(self) -> int:
        return len(self.rows[0]) if self.rows else 0

    def column(self, role: str, choice: str | int | None) -> int | None:
        return headers.find_column(self.file, self.header, self.width, role, choice)

    def filled_columns(self) -> list[int]:
        return [i for i, cells in enumerate(zip(*self.rows, strict=True)) if any(cells)]

    def only_one_of(self, columns: Sequence[int]) -> int:
        if len(columns) == 1:
            return columns[0]
        if not columns:
            raise UserError(f"{self.file} has no column of labels. Add one that is named label.")
        names = some_of(self.header[i] if self.header else i + 1 for i in columns)
        raise UserError(
            f"{self.file}: it is unclear which column holds the labels (it has {names}). "
            "Say which with --read label_column=NAME."
        )
