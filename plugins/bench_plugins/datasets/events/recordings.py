"""Recordings whose times are in ms and whose inputs are numbered, and their batches of `Events`."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bench_core.sdk import Array, Batch, Events, UserError
from bench_plugins.datasets.events.bundles import Bundle, bundled
from bench_plugins.datasets.events.columns import RawRecording


class Recording(NamedTuple):
    """The spikes of one sample, in any order. `source` is what messages call it."""

    source: object
    times_ms: Array
    afferents: Array
    label: object
    group: object = None


def in_batches(
    recordings: Iterable[Recording], shape: Sequence[int], window_ms: float | None = None
) -> Iterator[Batch]:
    """Checks the recordings, sorts their spikes, and yields them a few at a time.

    Spikes after `window_ms` are cut off. Without it, each batch lasts until its last spike.
    """
    for bundle in bundled(map(_as_columns, recordings)):
        yield as_batch(bundle, shape, window_ms)


def as_batch(bundle: Bundle, shape: Sequence[int], window_ms: float | None) -> Batch:
    """Makes the batch of a bundle whose column t is in ms and whose column x holds afferents."""
    times_ms, afferents, starts = bundle.columns["t"], bundle.columns["x"], bundle.starts
    bundle.check_times()
    width = math.prod(shape)
    is_input = (afferents >= 0) & (afferents < width)
    if not is_input.all():
        bundle.require(
            is_input,
            f"has a spike of the input {afferents[is_input.argmin()]}, but the inputs are "
            f"numbered from 0 to {width - 1}.",
        )
    if window_ms is None:
        window_ms = max(math.ceil(times_ms.max(initial=0)), 1)
    else:
        kept = np.flatnonzero(times_ms <= window_ms)
        times_ms, afferents, starts = times_ms[kept], afferents[kept], kept.searchsorted(starts)
    trains = ((times_ms[start:end], afferents[start:end]) for start, end in pairwise(starts))
    events = Events.from_trains(trains, shape, float(window_ms))
    return Batch(events, bundle.labels, bundle.groups)


def camera_afferents(bundle: Bundle, shape: Sequence[int]) -> Array:
    """Numbers the inputs of a sensor whose `shape` is (polarities, height, width).

    The bundle may lack the columns y and p. With one polarity, the column p is ignored.
    """
    polarities, height, width = shape
    x, y = bundle.columns["x"], bundle.columns.get("y", np.array(0))
    is_inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    bundle.require(
        is_inside,
        f"has events outside a sensor of shape {tuple(shape)}, whose x goes from 0 to "
        f"{width - 1} and whose y goes from 0 to {height - 1}.",
    )
    afferents = y.astype(np.int32) * width + x.astype(np.int32)
    if polarities > 1 and "p" in bundle.columns:
        afferents += (bundle.columns["p"] > 0) * np.int32(height * width)
    return afferents


def camera_batches(
    recordings: Iterable[RawRecording], shape: Sequence[int], window_ms: float | None
) -> Iterator[Batch]:
    """Does what `in_batches` does, for the events of a camera whose times are in ms already."""
    for bundle in bundled(recordings):
        columns = {"t": bundle.columns["t"], "x": camera_afferents(bundle, shape)}
        yield as_batch(replace(bundle, columns=columns), shape, window_ms)


def _as_columns(recording: Recording) -> RawRecording:
    source, times_ms, afferents, label, group = recording
    if len(times_ms) != len(afferents):
        raise UserError(f"{source} has {len(times_ms):,} times for {len(afferents):,} spikes.")
    return RawRecording(source, {"t": times_ms, "x": afferents}, label, group)
