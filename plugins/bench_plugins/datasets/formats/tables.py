"""Finds the label and the pixels among the columns of a CSV file or of an .amat file."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection
from enum import IntEnum
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench_core.sdk import Array, UserError
from bench_plugins.datasets.arrays import LazyArray, Part
from bench_plugins.datasets.files import joined, suffix_of
from bench_plugins.datasets.formats import headers
from bench_plugins.datasets.formats.headers import USUAL_NAMES, column_key
from bench_plugins.datasets.formats.rows import Rows, is_number, narrowed, rows_of
from bench_plugins.datasets.images.layout import square_shape
from bench_plugins.datasets.labels import whole_number
from bench_plugins.datasets.options import ReadOptions

SUFFIXES = (".csv", ".tsv", ".amat")
INDEX_COLUMNS = ("", "unnamed0", "index", "id", "imageid")  # row numbers, and spare columns
NOT_PIXELS = (*INDEX_COLUMNS, *chain(*USUAL_NAMES.values()))
MIN_PER_CLASS = 5  # Small numbers look like class numbers if each occurs this often.
MIN_COUNTING_CELLS = 8  # A row in which this many cells count up is a header.


class Columns(NamedTuple):
    """What the columns of a table hold, by their indices."""

    pixels: list[int]
    label: int | None
    group: int | None
    split: int | None
    ends: list[int]  # the first and last column, if either of them could be the label

    @property
    def textual(self) -> list[int]:
        return [i for i in (self.label, self.group, self.split, *self.ends) if i is not None]


def read_table(
    file: Path,
    options: ReadOptions,
    outside_labels: Callable[[int], Array],
    classes: Collection[str] = (),
) -> dict[str, Part]:
    """Returns the rows of each split. Without a column of splits, all are under "train".

    If the rows have no label, `outside_labels` is called with their number. For a test split, the
    `classes` of training help to find the label in a table without a header.
    """
    with rows_of(file) as rows:
        notes = []
        if not rows.header and _is_numbered_header(rows.first):
            rows.take_as_header()
            notes.append(f"The first row of {file.name} counts up, so it is taken as a header.")
        columns = _find_columns(rows, options)
        used = {*columns.pixels, *columns.textual}
        cells = enumerate(zip(rows.header, rows.first, strict=False))
        unused = [(name, cell) for i, (name, cell) in cells if name and i not in used]
        pixels, texts = rows.read(columns.pixels, columns.textual)
    if columns.ends:
        first, last = (texts[end] for end in columns.ends)
        pixels, labels, note = _with_either_end(file, first, pixels, last, classes)
        notes.append(note)
    elif columns.label is None:
        labels = outside_labels(len(pixels))
    else:
        labels = texts[columns.label]
    notes.append(headers.unused_note(file, unused))
    groups = None if columns.group is None else texts[columns.group]
    whole = Part(LazyArray.of(pixels), labels, groups, joined(*notes))
    if columns.split is None:
        return {"train": whole._replace(split_question=headers.split_question(file, unused))}
    if len(labels) != len(pixels):
        raise UserError(f"{file} has {len(pixels):,} samples but {len(labels):,} labels.")
    name = rows.header[columns.split] if rows.header else ""
    splits = [headers.split_in_cell(file, name, cell) for cell in texts[columns.split].tolist()]
    return _divided(whole, pixels, np.array(splits))


def _divided(whole: Part, pixels: Array, splits: Array) -> dict[str, Part]:
    """Divides the rows of a table by the split that each belongs to."""
    parts: dict[str, Part] = {}
    for split in np.unique(splits).tolist():
        kept = splits == split
        groups = None if whole.groups is None else whole.groups[kept]
        parts[split] = Part(LazyArray.of(pixels[kept]), whole.labels[kept], groups)
    main = "train" if "train" in parts else next(iter(parts))
    parts[main] = parts[main]._replace(note=whole.note)
    return parts


def _find_columns(rows: Rows, options: ReadOptions) -> Columns:
    names = _names(rows, options)
    label, group, split = headers.find_roles(rows.file, rows.header, len(rows.first), options)
    names = {i: name for i, name in names.items() if i not in (group, split)}
    if label is None:
        label = _unusual_label_column(rows.file, names)
    pixels = [i for i in _numbered(names) or names if i != label]
    if label is None and _is_an_image(len(names) - 1, options):
        pixels = list(names)  # The label is among them, although it is named like a pixel.
    ends = []
    if label is None and _has_a_label(rows.file, len(pixels), options):
        first, *pixels, last = pixels
        ends = [first, last]
    return Columns(pixels, label, group, split, ends)


def _unusual_label_column(file: Path, names: dict[int, str]) -> int | None:
    """Returns the last column of an .amat file, or else the only one with no digit in its name."""
    if suffix_of(file) == ".amat":
        return max(names)
    unnumbered = [i for i, name in names.items() if not re.search(r"\d", name)]
    return unnumbered[0] if len(unnumbered) == 1 else None


def _numbered(names: dict[int, str]) -> list[int]:
    """Returns the columns named like `pixel12` or `3x4`, in the order of their numbers.

    The list is empty unless most columns have such a name.
    """
    stems = {i: re.sub(r"\d+", "0", name) for i, name in names.items()}
    usual, count = Counter(stems.values()).most_common(1)[0]
    if "0" not in usual or count <= len(names) / 2:
        return []
    columns = [i for i, stem in stems.items() if stem == usual]
    if usual.count("0") > 1 and usual != "0x0":
        return columns  # Either number could be the row, so the order is left as it is.
    return sorted(columns, key=lambda i: [int(digits) for digits in re.findall(r"\d+", names[i])])


def _is_numbered_header(cells: list[str]) -> bool:
    """Whether the cells are the names that pandas gives: 0, 1, 2 and so on, and perhaps a label."""
    named = [cell for cell in cells if column_key(cell) not in NOT_PIXELS]
    numbers = [cell for cell in named if is_number(cell)]
    inner = numbers[2:-1]  # If the label is called 0 too, pandas renames the next 0 to 0.1.
    if len(inner) >= MIN_COUNTING_CELLS:
        return any(_counts_up(inner, start) for start in range(4))
    return _counts_up(named, 0) or (len(named) < len(cells) and _counts_up(named, 1))


def _counts_up(cells: list[str], start: int) -> bool:
    return cells == [str(start + i) for i in range(len(cells))]


def _names(rows: Rows, options: ReadOptions) -> dict[int, str]:
    """Returns the columns that may hold data, by index. Without a header, their names are empty."""
    filled = [i for i, cell in enumerate(rows.first) if cell]
    if not rows.header:
        if _is_an_image(len(rows.first) - 1, options):  # An empty cell at an end is then a fault.
            return dict.fromkeys(range(len(rows.first)), "")
        return dict.fromkeys(range(filled[0], filled[-1] + 1), "")
    names = {i: name.lstrip("# ").lower() for i, name in enumerate(rows.header)}
    names = {i: name for i, name in names.items() if column_key(name) not in INDEX_COLUMNS}
    if not names or max(names) >= len(rows.first) or len(rows.header) <= filled[-1]:
        raise UserError(
            f"{rows.where} has {len(rows.first):,} cells, but the header has "
            f"{len(rows.header):,}. Give each column one name."
        )
    return names


def _is_an_image(values: int, options: ReadOptions) -> bool:
    if options.shape:
        return values == math.prod(options.shape)
    return values > 3 and square_shape(values) is not None


def _has_a_label(file: Path, columns: int, options: ReadOptions) -> bool:
    """Whether this many columns are an image and a label. If not, they are an image alone."""
    if _is_an_image(columns - 1, options):
        return True
    if _is_an_image(columns, options):
        return False
    image = f"an image of the shape {options.shape}" if options.shape else "a square image"
    raise UserError(
        f"{file} has {columns:,} columns, which are not {image} and one label. Remove any other "
        "columns, or say what they are with --read shape=HEIGHT,WIDTH and --read label_column=NAME."
    )


def _with_either_end(
    file: Path, first: Array, inner: Array, last: Array, classes: Collection[str]
) -> tuple[Array, Array, str]:
    """Returns the pixels, the labels and a note, if the values show which end is the label."""
    white = 1 if inner.max() <= 1 else 255
    # If the evidence is equal, the column wins whose values are all classes of training.
    of_first = _evidence(first, white), set(first) <= set(classes)
    of_last = _evidence(last, white), set(last) <= set(classes)
    if of_first == of_last:
        raise UserError(
            f"{file}: the label could be the first column or the last. Add a header row that "
            "names it 'label', or give its number with --read label_column=NUMBER."
        )
    if of_first > of_last:
        end, labels, corner = "first", first, last
    else:
        end, labels, corner = "last", last, first
    try:
        corner = narrowed(corner.astype(np.float32))
    except ValueError as error:
        row = next((row for row, cell in enumerate(corner) if not is_number(cell)), 0)
        raise UserError(
            f"{file}, image {row + 1:,}: {str(corner[row])!r} is not a pixel value. "
            "Write a plain number such as 128 or 0.5, or remove that line."
        ) from error
    pixels = np.column_stack([inner, corner] if end == "first" else [corner, inner])
    return pixels, labels, f"The {end} column of {file.name} is taken as the label."


class Evidence(IntEnum):
    """How strongly the values of a column suggest that it is the label."""

    NONE = 0  # It has one value only, or it has fractions.
    WHOLE_NUMBERS = 1
    CLASS_NUMBERS = 2  # They count up from 0 or 1, and each occurs several times.
    OUTSIDE_THE_PIXEL_RANGE = 3
    TEXT = 4


def _evidence(column: Array, white: int) -> Evidence:
    """Judges a column of text. `white` is the highest value that a pixel can have."""
    counts = Counter(column.tolist())
    numeric = {text: count for text, count in counts.items() if is_number(text)}
    if sum(numeric.values()) < len(column) / 2:
        return Evidence.TEXT
    numbers = {whole_number(text) for text in numeric}
    whole = sorted(number for number in numbers if number is not None)
    if len(whole) < 2 or None in numbers:
        return Evidence.NONE
    if whole[0] < 0 or whole[-1] > white:
        return Evidence.OUTSIDE_THE_PIXEL_RANGE
    counts_up = whole[0] <= 1 and whole[-1] - whole[0] == len(whole) - 1
    if counts_up and white == 255 and min(counts.values()) >= MIN_PER_CLASS:
        return Evidence.CLASS_NUMBERS
    return Evidence.WHOLE_NUMBERS
