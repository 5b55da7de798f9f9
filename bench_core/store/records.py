"""The stored form of one evaluation: gzipped JSON, with arrays in base64. It holds no code."""

import base64
import gzip
import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bench_core.errors import UserError
from bench_core.sdk import Array

FORMAT = 1


@dataclass
class Record:
    """The outcome of one fit on one test set. Metrics are computed from it, not stored."""

    key: str
    ingredients: dict[str, str]  # what the key is the digest of
    files: dict[str, str] = field(default_factory=dict)  # digests of the user's files that it read
    skipped: str = ""  # why the model cannot serve this data
    chosen: str = ""
    fit_s: float | None = None
    predict_s: float | None = None
    peak_bytes: int | None = None
    costs: dict[str, dict[str, float | None]] = field(default_factory=dict)  # by stage, in order
    provenance: dict[str, str] = field(default_factory=dict)
    # "labels", "predictions", "train_correct", perhaps "silent" and "tied", and those for figures
    arrays: dict[str, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class Failure:
    """Why an evaluation gave no record. It is shown, and never counts as a result."""

    reason: str
    details: str = ""  # the traceback and the model's output


def check_format(content: dict[str, Any], name: object) -> None:
    if content["format"] > FORMAT:
        raise UserError(f"{name} was written by a newer Spikegrid. Upgrade to read it.")


def encode(record: Record) -> bytes:
    arrays = {
        name: [array.dtype.str, array.shape, base64.b64encode(array.tobytes()).decode()]
        for name, array in record.arrays.items()
    }
    # The order of `costs` is the order of the chain, so keys are not sorted.
    text = json.dumps({"format": FORMAT, **vars(record), "arrays": arrays})
    return gzip.compress(text.encode(), compresslevel=3, mtime=0)


def decode(content: bytes, name: object = "A record") -> Record:
    fields = json.loads(gzip.decompress(content))
    check_format(fields, name)
    del fields["format"]
    fields["arrays"] = {
        name: np.frombuffer(base64.b64decode(text), dtype).reshape(shape)
        for name, (dtype, shape, text) in fields["arrays"].items()
    }
    return Record(**fields)
