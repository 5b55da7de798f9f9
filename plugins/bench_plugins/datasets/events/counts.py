"""Reads users' spike counts over time, which are one array of (samples, steps, *shape)."""

import numpy as np

from bench_core.sdk import Array, BatchedSplits, Frames, UserError
from bench_plugins.datasets.arrays import Part
from bench_plugins.datasets.images.layout import stored_shape
from bench_plugins.datasets.options import ReadOptions
from bench_plugins.datasets.splits import batched_splits

ASSUMED_STEP_MS = 1.0


def are_counts(part: Part, options: ReadOptions) -> bool:
    """Whether the array has too many axes for images, or the user gave it a window of time."""
    return len(part.samples.shape) >= 5 or options.window_ms is not None


def read_counts(parts: list[Part], options: ReadOptions) -> BatchedSplits:
    """Reads the counts of a training split and, if there is one, of a test split."""
    shape, test_shape = parts[0].samples.shape, parts[-1].samples.shape
    if not 3 <= len(shape) <= 5 or 0 in shape:
        raise UserError(
            "Counts over time need the shape (samples, steps, inputs) or (samples, steps, "
            f"channels, height, width), but these have the shape {shape}."
        )
    if test_shape[1:] != shape[1:]:
        raise UserError(
            f"A training sample has the shape {shape[1:]}, but a test sample has "
            f"{test_shape[1:]}. Give both the same steps and inputs."
        )
    steps = shape[1]
    window_ms = options.window_ms or steps * ASSUMED_STEP_MS
    note = f"The samples were read as spike counts in {steps:,} steps of {window_ms / steps:g} ms."
    if options.window_ms is None:
        note += " That length is assumed: set the length of a sample with --read window_ms=MS."
    step_shape = stored_shape("The spike counts", shape[2:], options.shape)

    def as_frames(block: Array) -> Frames:
        counts = _checked(block).reshape(len(block), steps, *step_shape)
        return Frames(_channels_first(counts, options.channels), window_ms)

    return batched_splits([part.batches(as_frames) for part in parts], note)


def _checked(counts: Array) -> Array:
    if counts.dtype.kind in "bu":
        return counts
    if counts.dtype.kind not in "if":
        raise UserError(f"Spike counts must be numbers, but these are of type {counts.dtype}.")
    is_count = np.isfinite(counts) & (counts >= 0) & (counts == counts.round())
    if not is_count.all():
        raise UserError(
            f"Spike counts must be whole numbers from 0, but one is {counts[~is_count][0]:g}. "
            "Save them before they are scaled, with each polarity in a channel of its own."
        )
    return counts


def _channels_first(counts: Array, channels: str | None) -> Array:
    """Gives the frames of a camera the axes (samples, steps, channels, height, width).

    Unless `channels` says where they are, they are the axis of one or two polarities.
    """
    sides = counts.shape[2:]
    if len(sides) == 2 and channels is None and min(sides) > 2:
        return counts[:, :, None]
    seem_last = len(sides) == 3 and sides[2] <= 2 < sides[0]
    if channels == "last" or (channels is None and seem_last):
        return np.moveaxis(counts, -1, 2)
    return counts
