"""Variants that change spikes of any kind.

None of them changes the window, so a model that counts spikes in time steps keeps the length of
its steps. Each function takes the spikes, a random generator and, if the variant has one, a level.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from bench_core.sdk import (
    Array,
    Events,
    Frames,
    Latencies,
    Rates,
    Spikes,
    UnsupportedError,
    as_events,
    as_frames,
)

MAX_ADDED_SPIKES = 10_000_000  # in one sample


def jitter(spikes: Spikes, rng: np.random.Generator, sigma_ms: float) -> Spikes:
    """Moves each spike by Gaussian noise, and keeps it inside the window.

    Rates stay as they are, because a jittered Poisson process is the same process.
    """
    if isinstance(spikes, Rates):
        return spikes

    def moved(times: Array) -> Array:
        noise = sigma_ms * rng.standard_normal(times.shape, np.float32)
        return (times + noise).clip(0, spikes.window_ms)

    return _retimed(spikes, moved, rng)


def loss(spikes: Spikes, rng: np.random.Generator, share: float) -> Spikes:
    """Drops each spike with the given probability."""
    if isinstance(spikes, Rates):
        return replace(spikes, values=spikes.values * (1 - share))

    def thinned(times: Array) -> Array:
        return np.where(rng.random(times.shape, np.float32) < share, np.inf, times)

    return _retimed(spikes, thinned, rng)


def stretch(spikes: Spikes, rng: np.random.Generator, factor: float) -> Spikes:
    """Multiplies all times by `factor`. Spikes that leave the window are lost."""
    if not isinstance(spikes, Rates):
        return _retimed(spikes, lambda times: _until(times * factor, spikes.window_ms), rng)
    if factor < 1:
        raise UnsupportedError("Rates fill their whole window, so they cannot be compressed.")
    return replace(spikes, values=spikes.values / factor)


def first(spikes: Spikes, rng: np.random.Generator, duration_ms: float) -> Spikes:
    """Keeps the spikes of the first `duration_ms`. The rest of the window is silent."""
    if not isinstance(spikes, Rates):
        return _retimed(spikes, lambda times: _until(times, duration_ms), rng)
    if duration_ms < spikes.window_ms:
        raise UnsupportedError("Rates fill their whole window. Shorten the encoder's window.")
    return spikes


def shuffle(spikes: Spikes, rng: np.random.Generator) -> Spikes:
    """Gives each spike a random time in the window. Each input keeps its number of spikes."""
    if isinstance(spikes, Rates):
        return spikes
    return _retimed(
        spikes, lambda times: spikes.window_ms * rng.random(times.shape, np.float32), rng
    )


def background(spikes: Spikes, rng: np.random.Generator, rate_hz: float) -> Spikes:
    """Adds a Poisson train to each input. In a latency code, only the earliest spike is kept."""
    if isinstance(spikes, Rates):
        return replace(spikes, values=spikes.values + rate_hz)
    if rate_hz == 0:
        return spikes
    if isinstance(spikes, Latencies):
        added = _until(rng.exponential(1000 / rate_hz, spikes.values.shape), spikes.window_ms)
        return replace(spikes, values=np.minimum(spikes.values, added))
    expected = rate_hz * spikes.window_ms / 1000 * spikes.width
    if expected > MAX_ADDED_SPIKES:
        raise UnsupportedError(
            f"A background of {rate_hz:g} Hz adds {expected:,.0f} spikes to each sample, and the "
            f"limit is {MAX_ADDED_SPIKES:,}."
        )
    counts = rng.poisson(expected, len(spikes))
    times = spikes.window_ms * rng.random(counts.sum(), np.float32)
    afferents = rng.integers(spikes.width, size=counts.sum())
    events = as_events(spikes)
    added_starts = np.concatenate([[0], counts.cumsum()])
    samples = np.concatenate([events.sample_index, np.repeat(np.arange(len(spikes)), counts)])
    by_sample = np.argsort(samples, kind="stable")
    events = _sorted(
        events,
        events.starts + added_starts,
        np.concatenate([events.times_ms, times])[by_sample],
        np.concatenate([events.afferents, afferents])[by_sample],
    )
    return as_frames(events, spikes.steps) if isinstance(spikes, Frames) else events


def _until(times: Array, end_ms: float) -> Array:
    """Marks the spikes after `end_ms` as removed."""
    return np.where(times <= end_ms, times, np.inf)


def _retimed(
    spikes: Latencies | Frames | Events, change: Callable[[Array], Array], rng: np.random.Generator
) -> Spikes:
    """Gives the spikes the times that `change` returns. An infinite time removes a spike."""
    if isinstance(spikes, Latencies):
        fired = np.isfinite(spikes.values)
        times = change(np.where(fired, spikes.values, 0))
        return replace(spikes, values=np.where(fired, times, np.inf))
    events = as_events(spikes)
    times = events.times_ms
    if isinstance(spikes, Frames):
        # A counted spike may have been anywhere in its step. The margin guards against rounding.
        step_ms = spikes.window_ms / spikes.steps
        times = times + rng.uniform(-0.499, 0.499, len(times)) * step_ms
    times = change(times)
    kept = np.flatnonzero(np.isfinite(times))
    starts = np.searchsorted(kept, events.starts)
    events = _sorted(events, starts, times[kept], events.afferents[kept])
    return as_frames(events, spikes.steps) if isinstance(spikes, Frames) else events


def _sorted(like: Events, starts: Array, times: Array, afferents: Array) -> Events:
    """Returns events with these spikes, after sorting those of each sample by time.

    The bits of a spike's time and its position are joined into one integer. NumPy sorts these
    several times faster, and spikes with equal times keep their order.
    """
    times = np.add(times, 0, dtype=np.float32)  # This turns -0 into 0.
    ranks = np.abs(times).view(np.int32)  # Floats from 0 up sort as their bits do.
    ranks[times < 0] *= -1
    keys = ranks.astype(np.int64) << 32 | np.arange(len(times))
    for start, end in pairwise(starts.tolist()):
        keys[start:end].sort()
    order = keys & 0xFFFFFFFF
    return replace(like, starts=starts, times_ms=times[order], afferents=afferents[order])
