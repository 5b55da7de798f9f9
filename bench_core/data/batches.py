"""Checks the samples in a reader's batch, and computes the hash of each."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from bench_core.data.storage import InputSpec
from bench_core.errors import UserError
from bench_core.sdk import Array, Events, Frames

PIECE_VALUES = 1 << 24


def spec_of(name: str, data: Any) -> InputSpec:
    """Returns the description of the samples in a batch of the data set `name`."""
    if isinstance(data, Events):
        return InputSpec("events", data.shape, float(data.window_ms))
    if isinstance(data, Frames):
        return InputSpec("frames", data.shape, float(data.window_ms), data.steps)
    if getattr(data, "ndim", None) != 4 or not math.prod(data.shape[1:]):
        raise UserError(
            f"{name} gives images of shape {getattr(data, 'shape', None)}. They must be an array "
            "of (samples, channels, height, width)."
        )
    return InputSpec("images", data.shape[1:])


def common_spec(name: str, earlier: InputSpec | None, spec: InputSpec) -> InputSpec:
    """Returns a description that fits both. Only recordings of events may differ, in length."""
    if earlier and earlier.kind == spec.kind == "events":
        longest = max(earlier.window_ms or 0, spec.window_ms or 0)
        earlier, spec = replace(earlier, window_ms=longest), replace(spec, window_ms=longest)
    if earlier not in (None, spec):
        raise UserError(f"{name} gives both {earlier} and {spec}. All samples need one shape.")
    return spec


def checked_pieces(name: str, data: Array | Frames | Events) -> Iterator[Array | Events]:
    """Checks a batch, and yields it in pieces of limited size that are ready to be stored."""
    if isinstance(data, Events):
        for _, events in data.batches(1000):
            yield _checked_events(name, events)
        return
    steps = data.steps if isinstance(data, Frames) else 1
    size = max(PIECE_VALUES // (steps * math.prod(data[:1].shape)), 1)
    for start in range(0, len(data), size):
        piece = data[start : start + size]
        if isinstance(piece, Frames):
            if not 0 <= piece.values.min() <= piece.values.max() < math.inf:
                raise UserError(f"{name} gives spike counts that are negative or not finite.")
            yield _as_bytes(piece.values, 1)
        elif piece.dtype == np.uint8:
            yield np.ascontiguousarray(piece)
        elif 0 <= piece.min() <= piece.max() <= 1:
            yield np.ascontiguousarray(piece, np.float32)
        else:
            raise UserError(f"{name} gives pixels that are neither uint8 nor within [0, 1].")


def _checked_events(name: str, events: Events) -> Events:
    """Returns the events with each sample sorted by time. Times must lie within the window."""
    times, window = events.times_ms, np.float32(events.window_ms)
    if not (window > 0 and times.min(initial=0) >= 0 and times.max(initial=0) <= window):
        raise UserError(f"{name} gives spike times outside its window of 0 to {window:g} ms.")
    goes_back = np.flatnonzero(times[1:] < times[:-1]) + 1
    if np.isin(goes_back, events.starts).all():
        return events
    trains = [(times[a:b], events.afferents[a:b]) for a, b in pairwise(events.starts)]
    return Events.from_trains(trains, events.shape, events.window_ms)


def _as_bytes(values: Array, scale: int) -> Array:
    """Returns the values times `scale` as uint8 if that is exact, and else the values unchanged."""
    if values.dtype == np.uint8 or values.max() * scale > 255:
        return values
    narrow = np.rint(values * scale).astype(np.uint8)
    exact = np.array_equal(np.divide(narrow, scale, dtype=np.float32), values)
    return narrow if exact else values


def content_hashes(piece: Array | Events, spec: InputSpec) -> Array:
    """Returns a hash of each sample. An image has the same hash as uint8 and as floats."""
    if isinstance(piece, Events):
        spans = [slice(start, end) for start, end in pairwise(piece.starts.tolist())]
        samples = (piece.times_ms[at].tobytes() + piece.afferents[at].tobytes() for at in spans)
        hashes = [hashlib.sha256(sample).digest()[:8] for sample in samples]
    else:
        scale = 255 if spec.kind == "images" else 1
        rows = (_as_bytes(row, scale) for row in piece.reshape(len(piece), -1))
        hashes = [hashlib.sha256(row.data).digest()[:8] for row in rows]
    return np.frombuffer(b"".join(hashes), "<u8")


def are_blank(piece: Array | Events) -> Array:
    """Returns for each sample whether it is all black, is all white, or has no spike."""
    if isinstance(piece, Events):
        return np.diff(piece.starts) == 0
    rows = piece.reshape(len(piece), -1)
    white = 255 if piece.dtype == np.uint8 else 1
    return (rows.max(axis=1) == 0) | (rows.min(axis=1) == white)
