"""Parses text files that hold one image in each row. `tables` decides what the columns mean."""

import csv
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO

import numpy as np

from bench_core.sdk import Array, UserError
from bench_plugins.datasets import limits
from bench_plugins.datasets.arrays import BLOCK_VALUES
from bench_plugins.datasets.files import opened

MIN_NUMBERS = 4  # A row with fewer numbers is a title or a remark, and not an image.
DECIMAL_COMMA = re.compile(r",(?<=\d,)(?=\d)")
SPACE_BESIDE_COMMA = re.compile(r"\s,|,\s")
MAX_HEADER_DISTANCE = 10  # lines of units or remarks between the header and the first image
FILLED = re.compile(r'[^\s,;|"]')


class NoPixelsError(UserError):
    """A text file has no row of numbers."""


class Rows:
    """A table that has been read as far as its first image, past any title and header."""

    def __init__(self, file: Path, stream: IO[str]) -> None:
        self.file = file
        self.number, self.line = 0, ""  # the line that was read last, and its number
        self.lines = self._filled_lines(stream)
        above: list[str] = []
        for line in self.lines:
            self.delimiter = _delimiter(line)
            self.first = self.cells(line)
            if self._is_image(line):
                break
            above = [line, *above[:MAX_HEADER_DISTANCE]]
        else:
            raise NoPixelsError(
                f"{file} has no row of pixels. Each row needs an image's values and its label."
            )
        self.header = max(map(self.cells, above), key=count_filled, default=[])
        if count_filled(self.header) < len(self.first) / 2:
            self.header = []  # It was a title.

    @property
    def where(self) -> str:
        return f"{self.file}, line {self.number}"

    def take_as_header(self) -> None:
        """Takes the first row as the header, and moves on. A header can consist of numbers."""
        self.header, self.first = self.first, self.cells(next(self.lines, ""))
        if not any(self.first):
            raise UserError(f"{self.file} has a header and no rows.")

    def cells(self, line: str) -> list[str]:
        if self.delimiter is None:
            return line.split()
        return [cell.strip() for cell in next(csv.reader([line], delimiter=self.delimiter))]

    def read(self, numeric: list[int], textual: Collection[int]) -> tuple[Array, dict[int, Array]]:
        """Returns the numeric columns as one array, and each textual column by its index."""
        others = sorted(set(range(len(self.first))) - set(numeric))
        lines, rows_per_block = self._images(), max(1, BLOCK_VALUES // len(self.first))
        blocks, texts, count, itemsize = [], [], 0, 1
        for line in lines:
            table = self._parsed(chain([line], islice(lines, rows_per_block - 1)), numeric, others)
            blocks.append(narrowed(table["numbers"]))
            texts.append(table["text"][:, [others.index(i) for i in textual]].astype(str))
            count, itemsize = count + len(table), max(itemsize, blocks[-1].itemsize)
            limits.check_size(self.file, (count, len(numeric)))
            limits.check_memory(self.file, count * len(numeric) * itemsize)
        columns = np.strings.strip(np.concatenate(texts)).T
        return np.concatenate(blocks), dict(zip(textual, columns, strict=True))

    def _parsed(self, lines: Iterator[str], numeric: list[int], others: list[int]) -> Array:
        # Naming every column makes NumPy notice short rows. `_images` notices long ones.
        dtype = np.dtype(
            [("numbers", np.float32, (len(numeric),)), ("text", object, (len(others),))]
        )
        try:
            return np.loadtxt(
                lines,
                dtype,
                comments=None,
                delimiter=self.delimiter,
                usecols=numeric + others,
                quotechar='"',
                ndmin=1,
            )
        except UnicodeError:
            raise
        except ValueError as error:
            raise self._fault(numeric) from error

    def _filled_lines(self, stream: IO[str]) -> Iterator[str]:
        while line := stream.readline(limits.MAX_LINE_CHARACTERS):
            self.number, self.line = self.number + 1, line
            if len(line) == limits.MAX_LINE_CHARACTERS:
                raise UserError(f"{self.where} reaches the limit of {len(line):,} characters.")
            if line.count('"') % 2:
                raise UserError(f"{self.where} has an open quote. Keep each row on one line.")
            if FILLED.search(line):
                yield line

    def _images(self) -> Iterator[str]:
        for line in chain([self.line], self.lines):
            if line.lstrip().startswith("#") and not self._is_image(line):
                continue
            marks = line.count(self.delimiter) if self.delimiter else len(line.split()) - 1
            if marks >= len(self.first) and any(self.cells(line)[len(self.first) :]):
                raise self._fault([])
            yield line if self.delimiter == "," else DECIMAL_COMMA.sub(".", line)

    def _is_image(self, line: str) -> bool:
        """Whether a line is mostly numbers. With a delimiter, a leading `#` may start a label."""
        if line.lstrip().startswith("#") and _delimiter(line) is None:
            return False
        filled = [cell for cell in self.cells(line) if cell]
        return sum(map(is_number, filled)) >= max(MIN_NUMBERS, len(filled) / 2)

    def _fault(self, numeric: list[int]) -> UserError:
        """Returns an error that says what is wrong with the line that was read last."""
        where, cells = self.where, self.cells(self.line)
        if len(cells) != len(self.first):
            return UserError(
                f"{where} does not have {len(self.first):,} cells like the first image, but "
                f"{len(cells):,}. Correct or remove that line."
            )
        for column in numeric:
            if not is_number(cells[column]) or ("," in cells[column] and self.delimiter == ","):
                return UserError(
                    f"{where}, column {column + 1}: {cells[column][:40]!r} is not a pixel value. "
                    "Write a plain number such as 128 or 0.5, or remove that line."
                )
        return UserError(
            f"{where} is not a row of plain numbers and a label. Correct or remove it."
        )


@contextmanager
def rows_of(file: Path) -> Iterator[Rows]:
    """Opens a table in UTF-8, which may be gzipped."""
    try:
        with opened(file, "rt", encoding="utf-8-sig") as stream:
            limits.check_text_size(file)
            yield Rows(file, stream)
    except csv.Error as error:
        raise UserError(f"{file} is not a table: {error}.") from error


def has_pixels(file: Path) -> bool:
    """Whether a table has a row of numbers. A list of labels or of classes has none."""
    try:
        with rows_of(file):
            return True
    except NoPixelsError:
        return False
    except UserError:  # The fault is reported if the table is read.
        return True


def is_number(cell: str) -> bool:
    try:
        float(cell.replace(",", "."))
    except ValueError:
        return False
    return True


def narrowed(values: Array) -> Array:
    """Converts the values to uint8 if that loses nothing, which saves most of the memory."""
    with np.errstate(invalid="ignore"):
        levels = values.astype(np.uint8)
    return levels if np.array_equal(levels, values) else values.copy()


def count_filled(cells: list[str]) -> int:
    """Counts the cells that are not empty."""
    return sum(map(bool, cells))


def _delimiter(line: str) -> str | None:
    """Returns the mark between the cells, or None for spaces.

    If that mark is not a comma, any commas in the line are decimal marks.
    """
    mark = max(";\t|", key=line.count)
    if line.count(mark) >= MIN_NUMBERS - 1:
        return mark
    if "," not in line:
        return None
    spaced = sum(map(is_number, line.split())) >= MIN_NUMBERS
    return None if spaced and not SPACE_BESIDE_COMMA.search(line.strip()) else ","
