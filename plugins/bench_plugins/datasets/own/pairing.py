"""Finds the files that belong together by their names, such as the splits or their labels."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bench_core.sdk import UserError
from bench_plugins.datasets.events.own import SPLIT_SUFFIXES
from bench_plugins.datasets.files import is_visible, some_of, suffix_of, visible
from bench_plugins.datasets.formats import label_tables, npz, tables
from bench_plugins.datasets.names import Name, parse
from bench_plugins.datasets.own.advice import SAVE_EVENTS

PACKED_SUFFIXES = (".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz")
SUFFIXES = (
    *npz.SUFFIXES,
    *tables.SUFFIXES,
    *label_tables.SUFFIXES,
    *SPLIT_SUFFIXES,
    *PACKED_SUFFIXES,
)
ENDING = re.compile(f"({'|'.join(map(re.escape, SUFFIXES))})+$", re.IGNORECASE)  # such as .csv.gz


def name_of(file: Path) -> Name:
    """Parses the name of a file. In train/images.npy, the folder gives the split."""
    name = parse(ENDING.sub("", file.name))
    folder = parse(ENDING.sub("", file.parent.name))
    is_split_folder = len(folder.rest) <= 1  # such as seg_train, but not my_first_test
    split = name.split or (folder.split if is_split_folder else None)
    content = name.content or (None if folder.rest else folder.content)
    return replace(name, split=split, content=content or "samples")


def neighbours(file: Path) -> list[Path]:
    """Finds the data files beside this one. For train/images.npy, it adds test/ and val/.

    It searches by suffix. If it listed the whole folder, any new file there would make the
    harness convert the data again.
    """
    folders = [file.parent]
    if not parse(file.stem).split:
        folders += other_split_folders(file.parent)
    patterns = [f"*{_in_any_case(suffix)}" for suffix in SUFFIXES]
    found = {entry for folder in folders for pattern in patterns for entry in folder.glob(pattern)}
    return sorted(entry for entry in found if is_visible(entry.name) and entry.is_file())


def _in_any_case(suffix: str) -> str:
    """Turns ".csv" into the pattern ".[cC][sS][vV]"."""
    return "".join(f"[{char}{char.upper()}]" if char.isalpha() else char for char in suffix)


def other_split_folders(folder: Path) -> list[Path]:
    """Returns the folders such as test/ and val/ beside a folder such as train/."""
    own = parse(folder.name)
    if own.split != "train":
        return []
    names = {other: parse(other.name) for other in visible(folder.parent) if other.is_dir()}
    return [
        other
        for other, name in names.items()
        if name.split not in (None, "train") and name.rest == own.rest
    ]


def main_file(folder: Path, files: Sequence[Path]) -> Path:
    """Returns the one file among these that holds the training samples, or else all samples."""
    files = without_packed_twins(files)
    files = [file for file in files if name_of(file).content == "samples"] or files
    files = [file for file in files if name_of(file).split == "train"] or files
    if len(files) > 1:
        names = some_of(file.relative_to(folder) for file in files)
        advice = "Give the path of one."
        are_tables = all(suffix_of(file) in tables.SUFFIXES for file in files)
        if are_tables and len({file.parent for file in files}) > 1:
            advice += f" A table of events is not read, so if these list events, {SAVE_EVENTS}"
        raise UserError(f"{folder} holds several data files: {names}. {advice}")
    return files[0]


def without_packed_twins(files: Sequence[Path]) -> list[Path]:
    """Leaves out a.csv.gz where a.csv is there too."""
    present = set(files)
    return [f for f in files if not (f.suffix == ".gz" and f.with_suffix("") in present)]


def partner(
    file: Path, files: Sequence[Path], split: str | None, content: str | None
) -> Path | None:
    """Returns the file of the same data set as `file` that holds this content of this split.

    Numbers in the names may differ, as in train_6000.csv and test_1000.csv, unless they tell
    several sets apart, as in fold1_train.csv and fold2_train.csv.
    """
    own = name_of(file)
    names = {other: name_of(other) for other in without_packed_twins(files) if other != file}
    if content == own.content:  # All splits of the samples have one format.
        names = {other: names[other] for other in names if suffix_of(other) == suffix_of(file)}
    wanted = [other for other, name in names.items() if _role(name) == (split, content)]
    differ_in_numbers = [
        name for name in names.values() if _words(name) == _words(own) and name.rest != own.rest
    ]
    has_sibling_sets = any(_role(name) == _role(own) for name in differ_in_numbers)

    found = [other for other in wanted if names[other].rest == own.rest]
    if not found and not has_sibling_sets:
        found = [other for other in wanted if _words(names[other]) == _words(own)]
        if not found and content != own.content:  # such as digits.npy and labels.npy
            found = [other for other in wanted if not names[other].rest]
    if len(found) > 1:
        found = [other for other in found if suffix_of(other) == suffix_of(file)]
    return found[0] if len(found) == 1 else None


def relatives(file: Path, files: Sequence[Path]) -> list[Path]:
    """Returns the files that a user may expect to be read with this one."""
    own = name_of(file)
    return [
        other
        for other in without_packed_twins(files)
        if _words(name_of(other)) in (_words(own), ()) and _role(name_of(other)) != _role(own)
    ]


def _role(name: Name) -> tuple[str | None, str | None]:
    return name.split, name.content


def _words(name: Name) -> tuple[str, ...]:
    """Returns the words that tell one data set from another, without any numbers."""
    return tuple(word for word in name.rest if not word[0].isdigit())
