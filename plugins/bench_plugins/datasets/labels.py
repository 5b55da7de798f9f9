"""Turns stored labels and groups into one column of integers or text."""

import re

import numpy as np

from bench_core.sdk import Array, UserError
from bench_plugins.datasets.arrays import Part

WHOLE_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})([.,]0*)?|-?\d\.\d+[eE]\+0\d", re.ASCII)


def with_plain_labels(source: object, parts: list[Part]) -> list[Part]:
    """Gives the training split, and any test split, one label and one group for each sample."""
    labels = of_one_type(source, [as_column(source, part.labels) for part in parts])
    checked = []
    for split, part, column in zip(("training", "test"), parts, labels, strict=False):
        groups = None if part.groups is None else part.groups.reshape(-1).astype(str)
        for what, values in (("labels", column), ("groups", groups)):
            if values is not None and len(values) != len(part.samples):
                raise UserError(
                    f"{source} has {len(part.samples):,} {split} samples but "
                    f"{len(values):,} {what}."
                )
        if not len(column):
            raise UserError(f"{source} has a {split} split without samples.")
        checked.append(part._replace(labels=column, groups=groups))
    return checked


def as_column(source: object, labels: Array) -> Array:
    """Returns one label for each sample, from a column, a row or one-hot rows."""
    if labels.ndim == 2 and 1 in labels.shape:
        return labels.reshape(-1)
    if labels.ndim == 2 and np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all():
        return labels.argmax(axis=1)
    if labels.ndim != 1:
        raise UserError(
            f"{source}: labels of shape {labels.shape} are neither one label for each sample "
            "nor one-hot."
        )
    return labels


def of_one_type(source: object, labels: list[Array]) -> list[Array]:
    """Converts the labels of all splits to integers if all are whole numbers, or else to text."""
    if all(column.dtype.kind in "bui" for column in labels):
        return [column.astype(np.int64) for column in labels]
    texts, indices = [], []
    for column in labels:
        if column.dtype.hasobject:  # such as a column of pandas
            column = np.array([_text(source, label) for label in column.tolist()])
        names, index = np.unique(column, return_inverse=True)
        spellings = [_text(source, name) for name in names.tolist()]
        if "" in spellings:
            row = np.argmax(index == spellings.index(""))
            raise UserError(f"{source}: sample {row + 1:,} has no label. Label it or remove it.")
        texts.append(spellings)
        indices.append(index)
    numbers = [[whole_number(text) for text in spellings] for spellings in texts]
    chosen = texts if any(None in split for split in numbers) else numbers
    return [np.array(names)[index] for names, index in zip(chosen, indices, strict=True)]


def _text(source: object, label: object) -> str:
    if label is None or str(label) == "<NA>":  # how pandas shows a missing value
        return ""
    if isinstance(label, float) and not label.is_integer():
        raise UserError(f"{source} has the label {label:g}. Labels are whole numbers or text.")
    text = label.decode(errors="backslashreplace") if isinstance(label, bytes) else str(label)
    return text.strip()


def whole_number(text: str) -> int | None:
    """Returns 3 for "3", "3.0" or "3.000e+00", and None for other text such as "007"."""
    if not WHOLE_NUMBER.fullmatch(text):
        return None
    number = float(text.replace(",", "."))
    return int(number) if number.is_integer() else None
