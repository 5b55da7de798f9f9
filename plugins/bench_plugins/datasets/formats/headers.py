"""Finds the columns of a table that hold its labels, groups and splits."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from bench_core.sdk import UserError
from bench_plugins.datasets.files import some_of
from bench_plugins.datasets.names import parse
from bench_plugins.datasets.options import ReadOptions

USUAL_NAMES = {
    "label": ("label", "labels", "class", "classid", "target", "y", "digit", "category"),
    "group": ("group", "groups"),
    "split": ("split", "set", "subset", "partition", "usage"),
}
YES, NO = ("1", "1.0", "true", "yes"), ("0", "0.0", "false", "no")


class Roles(NamedTuple):
    """The indices of the columns that hold the labels, the groups and the splits, if any do."""

    label: int | None
    group: int | None
    split: int | None


def find_roles(source: object, header: Sequence[str], width: int, options: ReadOptions) -> Roles:
    """Calls `find_column` for each role."""
    label = find_column(source, header, width, "label", options.label_column)
    group = find_column(source, header, width, "group", options.group_column)
    split = find_column(source, header, width, "split", options.split_column)
    if split in (label, group):  # The user chose a column named "set" for another role.
        split = None
    return Roles(label, group, split)


def column_key(name: str) -> str:
    """Simplifies the name of a column, so that `Class ID` becomes `classid`."""
    return re.sub(r"[\W_]+", "", name.casefold())


def usual_columns(header: Sequence[str], role: str) -> list[int]:
    """Returns the columns that have a usual name for this role, which is a key of `USUAL_NAMES`."""
    return [i for i, name in enumerate(header) if column_key(name) in USUAL_NAMES[role]]


def find_column(
    source: object, header: Sequence[str], width: int, role: str, choice: str | int | None
) -> int | None:
    """Returns the column that the user chose for this role, or else the one with a usual name.

    `header` is empty if the table has none, and `width` is the number of columns.
    """
    if choice is not None:
        return _chosen_column(source, header, width, choice)
    found = usual_columns(header, role)
    if len(found) > 1:
        raise UserError(
            f"{source}: the {role} could be {' or '.join(header[i] for i in found)}. "
            f"Say which with --read {role}_column=NAME."
        )
    return found[0] if found else None


def split_in_cell(source: object, column_name: str, cell: str) -> str:
    """Returns the split that a cell names. A column such as `is_test` may hold true or false."""
    if split := parse(cell).split:
        return split
    flagged = parse(column_name).split
    if flagged and cell.lower() in YES:
        return flagged
    if flagged and cell.lower() in NO:
        return "test" if flagged == "train" else "train"
    raise UserError(
        f"{source} has the split {cell!r}. Write train, validation or test, or rename the column "
        "if it holds no splits."
    )


def unused_note(file: Path, unused: Sequence[tuple[str, str]]) -> str:
    """Returns a note that names the columns which are left out, or "" if there are none."""
    if not unused:
        return ""
    return f"Columns of {file.name} left out: {some_of(name for name, _ in unused)}."


def split_question(source: object, unused: Iterable[tuple[str, str]]) -> str:
    """Returns a message if a column that is left out seems to give the splits, or else "".

    `unused` has the name and the first cell of each such column.
    """
    for name, cell in unused:
        is_flag = parse(name).split and cell.lower() in YES + NO
        if is_flag or (parse(cell).split and cell.isalpha()):
            return (
                f"{source}: the column {name!r} seems to give the splits. Use it with "
                f"--read split_column={name}, or leave it out with --read test_split=none."
            )
    return ""


def _chosen_column(source: object, header: Sequence[str], width: int, choice: str | int) -> int:
    """Returns the index of the column with this name or, failing that, this number from 1."""
    wanted = str(choice).strip().casefold()
    named = [i for i, name in enumerate(header) if name.lstrip("# ").casefold() == wanted]
    if len(named) == 1:
        return named[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= width:
        return int(wanted) - 1
    advice = f"Give a number from 1 to {width:,}"
    if header:
        shown = header if len(header) < 9 else [*header[:4], "...", *header[-4:]]
        advice += f", or one of its names: {', '.join(shown)}"
    raise UserError(f"{source} has no single column {choice!r}. {advice}.")
