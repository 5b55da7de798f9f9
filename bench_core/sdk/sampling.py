"""Randomness that belongs to a sample, so that no prediction depends on order or batch."""

import zlib
from itertools import pairwise

import numpy as np

from bench_core.sdk.kinds import Array, Data, Events, Frames, Latencies, Spikes


def sample_seeds(data: Data, seed: int) -> Array:
    """Returns one uint64 seed per sample, which depends only on the sample's content and `seed`.

    Draw all test-time noise from these seeds. A sample then gets the same prediction in any batch
    and in any order.

    Parameters
    ----------
    data
        Samples of any kind.
    seed
        The seed that the harness gave to the stage's constructor.

    Examples
    --------
    >>> data = Features([[0.1, 0.9], [0.5, 0.5]])
    >>> generators = [np.random.default_rng(seed) for seed in sample_seeds(data, seed=0)]
    >>> print(sample_seeds(data, seed=0)[1] == sample_seeds(data[1:], seed=0)[0])
    True
    """
    if isinstance(data, Events):
        sums = [
            zlib.crc32(data.times_ms[start:end].data, zlib.crc32(data.afferents[start:end].data))
            for start, end in pairwise(data.starts.tolist())
        ]
    else:
        sums = [zlib.crc32(row) for row in data.flat]
    mixed = np.array(sums, np.uint64) ^ np.random.SeedSequence(seed).generate_state(1, np.uint64)
    # Multiplications and shifts spread the 32 bits of each checksum over all 64 bits.
    for odd in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(odd)
    return mixed ^ (mixed >> np.uint64(32))


def as_events(code: Spikes, seed: int = 0) -> Events:
    """Returns spikes of any kind as `Events`.

    Parameters
    ----------
    code
        The spikes. The counts of `Frames` are rounded to whole numbers, and their spikes are put at
        the middle of their step. `Rates` are drawn as Poisson trains, which can be large, so
        convert them one batch at a time.
    seed
        The seed of the Poisson trains. A sample gets the same trains in any batch.

    Examples
    --------
    >>> events = as_events(Latencies([[7.0, np.inf, 2.0]], window_ms=10))
    >>> print(events.times_ms, events.afferents)
    [2. 7.] [2 0]
    """
    if isinstance(code, Events):
        return code
    if isinstance(code, Latencies):
        return _sorted(code)
    if isinstance(code, Frames):
        return _at_middles(code)
    trains, sources = [np.empty(0)], [np.empty(0, int)]
    for rates, own_seed in zip(code.flat, sample_seeds(code, seed), strict=True):
        rng = np.random.default_rng(own_seed)
        counts = rng.poisson(rates * (code.window_ms / 1000))
        sources.append(rng.permutation(np.repeat(np.arange(code.width), counts)))
        trains.append(np.sort(rng.random(counts.sum())) * code.window_ms)
    starts = np.cumsum([len(train) for train in trains])
    return Events(
        starts, np.concatenate(trains), np.concatenate(sources), code.width, code.window_ms
    )


def _at_middles(frames: Frames) -> Events:
    """Puts each counted spike at the middle of its step."""
    counts = frames.values.reshape(-1)
    occupied = np.flatnonzero(counts != 0)  # NumPy searches booleans much faster than floats
    places = np.repeat(occupied, np.rint(counts[occupied]).astype(np.intp))
    # Every step of every sample is one run of `width` places.
    first_places = np.arange(len(frames) * frames.steps + 1) * frames.width
    step_starts = np.searchsorted(places, first_places)
    step_sizes = np.diff(step_starts)
    places -= np.repeat(first_places[:-1], step_sizes)
    middles = (np.arange(frames.steps) + 0.5) * (frames.window_ms / frames.steps)
    times = np.repeat(np.tile(middles.astype(np.float32), len(frames)), step_sizes)
    starts = step_starts[:: frames.steps]
    return Events(starts, times, places, frames.width, frames.window_ms, frames.shape)


def _sorted(code: Latencies) -> Events:
    """Sorts the spikes of each sample by time, and spikes at the same time by afferent.

    Floats from 0 upwards have the same order as their bits. So each spike is packed into one 64-bit
    integer, with its time in the upper half, and NumPy's fast integer sort does the work.
    """
    keys = np.empty((len(code), code.width, 2), "<u4")
    keys[..., 0] = np.arange(code.width)
    keys[..., 1] = np.abs(code.flat.clip(0)).view(np.uint32)
    keys.view("<u8").sort(axis=1)
    times, afferents = keys[..., 1].view("<f4"), keys[..., 0]
    fired = np.isfinite(times)
    starts = np.concatenate(([0], np.cumsum(np.count_nonzero(fired, axis=1))))
    return Events(starts, times[fired], afferents[fired], code.width, code.window_ms)
