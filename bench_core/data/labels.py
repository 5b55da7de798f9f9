"""Checks the labels and splits that any reader gives, and numbers the classes.

Labels that differ only in their spelling become one class. A test split whose labels are only
placeholders is left out. Labels that cannot be right for any other reason are refused.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from bench_core.errors import UserError
from bench_core.sdk import Array

Label = int | str
HEADINGS = ("label", "labels", "class", "target", "category")
SPLIT_WORD = re.compile(r"(train|test|val|valid|validation|pred)(ing)?(set|data|images)?")
PARENT_WORDS = {"images", "imgs", "labels", "masks", "annotations", "data", "part", "fold"}
NUMBER = re.compile(r"-?\d+([.,]\d*)?")
MAX_UNKNOWN_SHARE = 0.02  # this share of the test samples may be in classes that training lacks
MANY = 10  # with this many samples, a pattern in the labels is unlikely to be chance


@dataclass(frozen=True, eq=False)
class ReadSplit:
    """What is known of one split once all its batches have been read."""

    labels: Array  # as the reader gave them: integers or text
    blank: Array  # for each sample, whether it is all black or all white, or has no spike


@dataclass(frozen=True, eq=False)
class Labels:
    """Each sample's class, as an index into `classes`."""

    classes: tuple[str, ...]
    train: Array
    test: Array | None  # None if there is no test split, or if it must not be used
    notes: tuple[str, ...] = ()  # tell the user what was corrected or left out


def checked_labels(name: str, train: ReadSplit, test: ReadSplit | None) -> Labels:
    """Numbers the classes of the data set `name`, or raises `UserError` if they cannot be right.

    The classes are sorted, and those that occur in training come first.
    """
    splits = [train] if test is None else [train, test]
    columns, notes = _in_one_spelling(name, [split.labels for split in splits])
    if len(columns) == 2 and (reason := _placeholders(*columns)):
        notes.append(f"The test split of {name} is not used, because {reason}.")
        del splits[1], columns[1]
    _check_training(name, columns[0], columns[1] if len(columns) == 2 else None)
    _refuse_a_header(name, columns[0])
    notes += _lone_labels(name, columns[0])
    for role, split, column in zip(("training", "test"), splits, columns, strict=False):
        notes += _checked_blanks(name, role, column, split.blank)
    if len(columns) == 2:
        notes += _checked_unknown_classes(name, *columns)

    known = sorted(set(columns[0]))
    classes = [*known, *sorted(set(columns[-1]).difference(known))]
    number_of = {label: number for number, label in enumerate(classes)}
    numbered = [np.array([number_of[label] for label in column], np.int64) for column in columns]
    test_numbers = numbered[1] if len(numbered) == 2 else None
    return Labels(tuple(map(str, classes)), numbered[0], test_numbers, tuple(notes))


def _in_one_spelling(name: str, arrays: list[Array]) -> tuple[list[list[Label]], list[str]]:
    """Returns the labels as all numbers or all text, and notes on the spellings that it joined."""
    columns = [_plain(name, array) for array in arrays]
    if all(isinstance(column[0], int) for column in columns):
        return columns, []
    counts = [Counter(map(str, column)) for column in columns]
    chosen = _class_of_each_spelling(counts[0], counts[-1])
    if "" in chosen.values():
        raise UserError(f"{name} has samples with an empty label. Label them or remove them.")
    notes = []
    if changed := [f"{old!r} as {new!r}" for old, new in chosen.items() if old != new]:
        notes.append(f"Labels of {name} are spelt in several ways. It reads {_some(changed)}.")
    return [[chosen[str(label)] for label in column] for column in columns], notes


def _plain(name: str, labels: Array) -> list[Label]:
    """Returns the labels as Python integers or strings."""
    if labels.dtype.kind == "f":
        is_whole = np.isfinite(labels) & (labels == np.rint(labels))
        if not is_whole.all():
            raise UserError(
                f"{name} has the label {labels[~is_whole][0]:g}. Labels are whole numbers or text."
            )
        return labels.astype(np.int64).tolist()
    values = labels.tolist()
    if all(type(value) is int for value in values):
        return values
    return [v.decode(errors="backslashreplace") if isinstance(v, bytes) else str(v) for v in values]


def _class_of_each_spelling(train: Counter[str], test: Counter[str]) -> dict[str, str]:
    """Maps each spelling to its class, which is named by its commonest spelling in training."""
    by_key: dict[str, str] = {}
    for spelling, _ in train.most_common():
        by_key.setdefault(_key(spelling), _tidy(spelling))
    by_lower_case = {key.casefold(): label for key, label in by_key.items()}
    for spelling, _ in test.most_common():  # if training has only "a", then "A" is that class
        key = _key(spelling)
        by_key.setdefault(key, by_lower_case.get(key.casefold(), _tidy(spelling)))
    return {spelling: by_key[_key(spelling)] for spelling in train | test}


def _tidy(label: str) -> str:
    """Returns the label with single spaces and composed accents. macOS stores accents apart."""
    return " ".join(unicodedata.normalize("NFC", label).split())


def _key(label: str) -> str:
    """Returns what all spellings of a class share. A single letter keeps its case."""
    plain = unicodedata.normalize("NFKC", _tidy(label))  # wide letters become ordinary ones
    plain = re.sub(r"(?<=\w)\.$", "", plain)
    return re.sub(r"[^\W\d_]{2,}", lambda word: word[0].casefold(), plain)


def _placeholders(train: list[Label], test: list[Label]) -> str:
    """Returns the reason why the test labels are only placeholders, or "" if they seem real."""
    known, tested = set(train), set(test)
    if len(tested) == 1 and (not tested <= known or len(test) >= MANY):
        return f"all its samples have the one label {test[0]!r}"
    if len(tested) == len(test) and len(tested - known) > len(test) / 2:
        return f"its labels are row numbers or names ({_some(test)})"
    return ""


def _check_training(name: str, train: list[Label], test: list[Label] | None) -> None:
    classes = sorted(set(train))
    if len(classes) == 1:
        raise UserError(f"{name} has only one class to train on, {str(classes[0])!r}.")
    if _are_parent_folders(classes):
        raise UserError(
            f"{name}: {_some(classes)} look like splits or parent folders, not classes. Lay the "
            "samples out as train/CLASS/FILE and test/CLASS/FILE, or add a labels.csv."
        )
    # One-shot learning does have one sample per class, but then its test labels do not count up.
    is_one_shot = test is not None and test != sorted(set(test))
    if len(train) > MANY and len(classes) > 0.9 * len(train) and not is_one_shot:
        raise UserError(
            f"{name} has {len(classes):,} labels for {len(train):,} samples ({_some(train)}), so "
            "they seem to be row numbers or names. Say where the labels are, as with "
            "--read label_column=NAME."
        )


def _are_parent_folders(classes: list[Label]) -> bool:
    """Returns True for names like seg_train and seg_test, or images_part1 and images_part2."""
    names = [re.findall("[a-z]+", str(label).casefold()) for label in classes]
    splits = [[word for word in words if SPLIT_WORD.fullmatch(word)] for words in names]
    # Two different words are needed, because "valid" and "not_valid" are real classes.
    if all(splits) and len({words[0] for words in splits}) > 1:
        return True
    return all(words and set(words) <= PARENT_WORDS for words in names)


def _refuse_a_header(name: str, column: list[Label]) -> None:
    """Refuses a unique first or last label that looks like the header or the total of a table."""
    for place, label in (("first", column[0]), ("last", column[-1])):
        if isinstance(label, int) or NUMBER.fullmatch(label) or column.count(label) > 1:
            continue
        others = set(column) - {column[0], column[-1]}
        is_among_numbers = len(others) > 1 and all(NUMBER.fullmatch(str(o)) for o in others)
        if (is_among_numbers and len(column) > MANY) or label.casefold() in HEADINGS:
            raise UserError(
                f"{name}: only the {place} training sample has the label {label!r}, so it seems to "
                "be a header or a total. Remove that row."
            )


def _lone_labels(name: str, train: list[Label]) -> list[str]:
    """Returns a note on labels that occur once among large classes. They may be typing errors."""
    sizes = Counter(train)
    lone = [repr(label) for label, size in sizes.items() if size == 1]
    if lone and len(train) >= MANY * len(sizes):
        return [f"Classes of {name} with only one training sample: {_some(lone)}."]
    return []


def _checked_blanks(name: str, role: str, column: list[Label], blank: Array) -> list[str]:
    """Returns a note on blank samples. One class may be blank, such as silence, but not several."""
    if not blank.any():
        return []
    sizes = Counter(column)
    blanks = Counter(label for label, is_blank in zip(column, blank, strict=True) if is_blank)
    said = f"{int(blank.sum()):,} of the {len(column):,} {role} samples of {name} are blank"
    mostly_blank = sorted(label for label in blanks if blanks[label] > sizes[label] / 2)
    if len(mostly_blank) > 1 and blank.mean() > 0.1:
        raise UserError(
            f"{said}, among them most of the classes {_some(mostly_blank)}. They have one value "
            "throughout, or no spike. Check their transparency, their scale or their time unit."
        )
    return [f"{said}."]


def _checked_unknown_classes(name: str, train: list[Label], test: list[Label]) -> list[str]:
    """Returns a note on test samples of classes that training lacks. Only a few are allowed."""
    known = set(train)
    unknown = [label for label in test if label not in known]
    if not unknown:
        return []
    said = (
        f"{len(unknown):,} of the {len(test):,} test samples of {name} have labels that training "
        f"lacks: {_some(sorted(set(unknown)))}."
    )
    # One split may count its classes from 1 and the other from 0.
    is_shifted = isinstance(test[0], int) and len(set(test)) == len(known)
    if is_shifted or len(unknown) > MAX_UNKNOWN_SHARE * len(test):
        raise UserError(
            f"{said} Training has {_some(sorted(known))}. Give both splits the same labels, or "
            "remove those samples."
        )
    return [f"{said} Every model gets them wrong."]


def _some(labels: Iterable[object]) -> str:
    texts = [str(label) for label in labels]
    return ", ".join(texts[:5]) + (", ..." if len(texts) > 5 else "")
