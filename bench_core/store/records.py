"""The stored form of one evaluation: gzipped JSON, with arrays in base64. It holds no code."""

import base64
import gzip
import io
import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bench_core.identity.inputs import Inputs
from bench_core.sdk import Array
from bench_core.store.formats import FORMAT, upgraded_record


@dataclass
class Record:
    """The outcome of one fit on one test set. Metrics are computed from it when it is read."""

    key: str
    key_parts: dict[str, str]  # the key is the digest of these
    inputs: Inputs = field(default_factory=dict)  # the files, variables and libraries it used
    fit_key: str = ""  # names the stored model
    made_at: float = 0.0  # in seconds since 1970
    skipped: str = ""  # why the model does not support this data
    chosen: str = ""
    search: dict[str, float] = field(default_factory=dict)
    architecture: str = ""
    fit_s: float | None = None
    predict_s: float | None = None
    peak_bytes: int | None = None
    gpu_bytes: int | None = None
    costs: dict[str, dict[str, Any]] = field(default_factory=dict)  # by stage, in order
    provenance: dict[str, str] = field(default_factory=dict)
    has_scores: bool = False  # they are large, so they have a file of their own
    # "labels" and "predictions", perhaps "train_correct", "silent" and "tied", and arrays to plot
    arrays: dict[str, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class Failure:
    """Why an evaluation gave no record. It is shown, and never counts as a result."""

    reason: str
    details: str = ""  # the traceback and the model's output


def encode(record: Record) -> bytes:
    arrays = {
        name: [array.dtype.str, array.shape, base64.b64encode(array.tobytes()).decode()]
        for name, array in record.arrays.items()
    }
    # The order of `costs` is the order of the chain, so keys are not sorted.
    text = json.dumps({"format": FORMAT, **vars(record), "arrays": arrays})
    return gzip.compress(text.encode(), compresslevel=3, mtime=0)


def encode_scores(scores: Array) -> bytes:
    stream = io.BytesIO()
    np.save(stream, scores)
    return gzip.compress(stream.getvalue(), compresslevel=1, mtime=0)


def decode(content: bytes, source: object = "A record") -> Record:
    fields = upgraded_record(json.loads(gzip.decompress(content)), source)
    del fields["format"]
    fields["arrays"] = {
        name: np.frombuffer(base64.b64decode(text), dtype).reshape(shape)
        for name, (dtype, shape, text) in fields["arrays"].items()
    }
    return Record(**fields)
