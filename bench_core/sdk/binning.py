"""Spike counts in equal steps of time."""

import numpy as np

from bench_core.sdk.kinds import Array, Events, Frames, Spikes
from bench_core.sdk.sampling import as_events

# Short samples are counted in blocks of up to this size, which fit into the processor's cache.
BLOCK_VALUES, BLOCK_SPIKES = 1 << 16, 4000


def as_frames(code: Spikes, steps: int, seed: int = 0) -> Frames:
    """Counts spikes in equal steps of time that fill their window.

    Frames take much more memory than events, so convert a large set one batch at a time.

    Parameters
    ----------
    code
        Spikes of any kind. A spike outside the window counts in the nearest step.
    steps
        The number of time steps.
    seed
        The seed of the Poisson trains that are drawn for `Rates`. The other kinds ignore it.

    Examples
    --------
    >>> code = Latencies([[1.0, 7.0, np.inf]], window_ms=10)
    >>> as_frames(code, steps=2).values
    array([[[1., 0., 0.],
            [0., 1., 0.]]], dtype=float32)
    """
    if steps < 1:
        raise ValueError(f"Frames need at least one step, but `steps` is {steps}.")
    if isinstance(code, Frames):
        return _with_steps(code, steps)
    events = as_events(code, seed)
    places, row_length = _places_in_rows(events, steps), steps * events.width
    counts = np.empty((len(events), row_length), np.float32)
    by_values = BLOCK_VALUES // max(row_length, 1)
    by_spikes = BLOCK_SPIKES * len(events) // max(len(places), 1)
    block_rows = max(min(by_values, by_spikes), 1)
    for first in range(0, len(events), block_rows):
        block = counts[first : first + block_rows]
        starts = events.starts[first : first + block_rows + 1]
        block_places = places[starts[0] : starts[-1]].astype(np.intp)
        if len(block) > 1:
            block_places += np.repeat(np.arange(len(block)) * row_length, np.diff(starts))
        # A block is cleared just before it is filled, so that it is still in the cache.
        block.view(np.uint8).fill(0)
        np.add.at(block.reshape(-1), block_places, np.float32(1))
    return Frames(counts.reshape(len(events), steps, *code.shape), events.window_ms)


def _places_in_rows(events: Events, steps: int) -> Array:
    """Returns ``step * width + afferent`` for each spike. Narrow integers make this faster."""
    place_type = np.int32 if steps * events.width < 2**31 else np.int64
    places: Array = (events.times_ms * np.float32(steps / events.window_ms)).astype(place_type)
    # Read as unsigned numbers, negative steps are the largest, so one pass tests both limits.
    if places.view(f"u{places.itemsize}").max(initial=0) >= steps:
        np.clip(places, 0, steps - 1, out=places)
    places *= events.width
    places += events.afferents
    return places


def _with_steps(frames: Frames, steps: int) -> Frames:
    """Moves the counts of each old step to the new step in which its middle lies."""
    if frames.steps == steps:
        return frames
    counts = np.zeros((len(frames), steps, *frames.shape), np.float32)
    for old in range(frames.steps):
        counts[:, int((old + 0.5) * steps / frames.steps)] += frames.values[:, old]
    return Frames(counts, frames.window_ms)
