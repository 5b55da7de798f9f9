"""Xu et al. 2018, Eq. 1, 2 and 4 to 7, solved from one input spike to the next with no time grid.

Eq. 4 and 5 make the potential a difference of two traces, V = slow - fast. An input spike adds
V_base times its weight to both, and they decay with τm and τs. With r = τm/τs and
u = exp(-s/τm), the potential s after an input is

    V = slow·u - fast·u^r,

which has a maximum only if 0 < slow < r·fast. That maximum lies at u^(r-1) = slow / (r·fast), and
its height is slow·u·(1 - 1/r).

The traces are carried from spike to spike, so no window is too long for float32.
All arithmetic is portable, so the results are the same on every processor.
"""

import math
from typing import NamedTuple

import numpy as np

from bench_core.sdk import Array, Events
from bench_plugins.kernels.jit import kernel
from bench_plugins.kernels.portable import exp, log
from bench_plugins.kernels.simd import empty_aligned, trailing_zeros
from bench_plugins.kernels.vectors import LANES, Vector, convert, full, load, store, to_bits, where

f32, u64 = np.float32, np.uint64

THRESHOLD = 1.0
_GROUP = 16  # lanes for work that few neurons need. These are mostly neighbours in one pool
_CHUNK = 200  # intervals whose inner maxima are collected before any of them is computed


class Neuron(NamedTuple):
    """The constants of a LIF neuron, in ms."""

    tau_m: float
    tau_s: float
    refractory: float
    rise: float  # from an input spike to the top of its postsynaptic potential
    v_base: float  # makes that top 1


def lif_neuron(tau_m: float, tau_s: float, refractory: float) -> Neuron:
    rise = log(tau_m / tau_s) / (1 / tau_s - 1 / tau_m)
    v_base = 1 / (exp(-rise / tau_m) - exp(-rise / tau_s))
    return Neuron(float(tau_m), float(tau_s), float(refractory), rise, v_base)


class Intervals(NamedTuple):
    """The intervals from each input spike to the next one, or to the end of its sample."""

    starts: Array  # sample i owns starts[i]:starts[i + 1]
    afferents: Array
    begins: Array
    ends: Array
    decay: Array  # of the slow trace over the interval
    extra: Array  # the fast trace decays by decay * extra


def intervals(events: Events, neuron: Neuron, duration: float) -> Intervals:
    """Cuts each sample's time from 0 to `duration` at its input spikes."""
    begins, ends, decay, extra = _cut(events.starts, events.times_ms, neuron, f32(duration))
    return Intervals(events.starts, events.afferents, begins, ends, decay, extra)


@kernel()
def _cut(starts: Array, times: Array, neuron: Neuron, duration: np.float32) -> Array:
    columns = np.empty((4, len(times)), f32)
    begins, ends, decay, extra = columns[0], columns[1], columns[2], columns[3]
    for k in range(len(times)):
        begins[k] = min(max(times[k], f32(0)), duration)
    for k in range(len(times) - 1):
        ends[k] = begins[k + 1]
    for start in starts:
        if start > 0:
            ends[start - 1] = duration
    tau_m, extra_rate = f32(neuron.tau_m), f32(1 / neuron.tau_s - 1 / neuron.tau_m)
    for k in range(len(times)):
        gap = begins[k] - ends[k]
        decay[k], extra[k] = exp(gap / tau_m), exp(gap * extra_rate)
    return columns


class _Notes(NamedTuple):
    """Working memory for the maxima inside intervals, with a row for each interval."""

    begins: Array
    neurons: Array  # a bit for each lane that has such a maximum
    slow: Array  # (intervals, LANES): the traces at the beginning
    fast: Array
    listed: Array  # (2, maxima): the row and the lane of each maximum that must be computed
    values: Array  # (2, maxima): its two traces, and later its height and its delay


@kernel()
def _new_notes() -> _Notes:
    most = _CHUNK * LANES
    traces = empty_aligned(2 * most).reshape(2, _CHUNK, LANES)
    listed, values = np.empty((2, most), np.uint32), np.empty((2, most))
    return _Notes(
        np.empty(_CHUNK, f32), np.empty(_CHUNK, u64), traces[0], traces[1], listed, values
    )


@kernel()
def _find_peaks(
    inputs: Intervals, sample: int, weights: Array, neuron: Neuron, notes: _Notes
) -> tuple[Array, Array]:
    """The maximum of Eq. 4 for every neuron, and its time. Both are 0 if V never exceeds 0.

    V is computed at the end of every interval. A maximum inside an interval costs much more, so
    it is only noted at first. Most of these are soon exceeded, and are then never computed.
    """
    starts, afferents, begins, ends, decay, extra = inputs
    peaks, times = np.zeros(weights.shape[1], f32), np.zeros(weights.shape[1], f32)
    r = f32(neuron.tau_m / neuron.tau_s)
    share = f32(1 - 1 / r)  # a maximum is at most share·slow
    for first in range(0, weights.shape[1], LANES):
        slow = fast = full(f32(0), LANES)
        u = q = f32(0)
        for chunk in range(starts[sample], starts[sample + 1], _CHUNK):
            best, best_time = load(peaks, first, LANES), load(times, first, LANES)
            noted = u64(0)
            for k in range(u64(chunk), u64(min(chunk + _CHUNK, starts[sample + 1]))):
                weight = load(weights, (afferents[k], first), LANES)
                slow = slow * u + weight
                fast = fast * (u * q) + weight
                u, q = decay[k], extra[k]
                if ends[k] == begins[k]:  # a blank region of an image sends many spikes at once
                    continue
                turning = to_bits(_turns(slow, r * fast, q) & (slow * share > best))
                # The note is always written, because a branch here would be unpredictable.
                notes.begins[noted], notes.neurons[noted] = begins[k], turning
                store(notes.slow, (noted, 0), slow)
                store(notes.fast, (noted, 0), fast)
                noted += u64(turning != 0)
                volts = slow * u - fast * (u * q)
                best_time = where(volts > best, ends[k], best_time)
                best = max(volts, best)
            store(peaks, first, best)
            store(times, first, best_time)
            _apply_notes(notes, noted, neuron, peaks[first:], times[first:])
    for j in range(len(peaks)):
        peaks[j] *= neuron.v_base
    return peaks, times


@kernel(_nrt=False)
def _apply_notes(notes: _Notes, noted: int, neuron: Neuron, peaks: Array, times: Array) -> None:
    """Computes the noted maxima that could exceed `peaks`, and updates `peaks` and `times`."""
    r = f32(neuron.tau_m / neuron.tau_s)
    share, root = f32(1 - 1 / r), f32(1 / (r - 1))
    listed, values, count = notes.listed, notes.values, u64(0)
    for row in range(noted):
        promising = load(notes.slow, (row, 0), LANES) * share > load(peaks, 0, LANES)
        lanes = notes.neurons[row] & to_bits(promising)
        while lanes:
            lane = u64(trailing_zeros(lanes))
            lanes &= lanes - u64(1)
            listed[0, count], listed[1, count] = row, lane
            values[0, count], values[1, count] = notes.slow[row, lane], notes.fast[row, lane]
            count += u64(1)
    for i in range(count):  # a loop of its own, so that it compiles to vector instructions
        slow, fast = f32(values[0, i]), f32(values[1, i])
        log_u = root * log(slow / (r * fast))
        values[0, i], values[1, i] = slow * share * exp(log_u), -neuron.tau_m * log_u
    for i in range(count):
        row, lane = listed[0, i], listed[1, i]
        if values[0, i] > peaks[lane]:
            peaks[lane], times[lane] = values[0, i], notes.begins[row] + values[1, i]


@kernel(forceinline=True)
def _turns(slow: Vector, r_fast: Vector, extra: float) -> Vector:
    """Whether V rises at the start of an interval and falls at its end."""
    return min(slow - r_fast * extra, r_fast - slow) > 0


@kernel()
def learn(
    inputs: Intervals, targets: Array, weights: Array, neuron: Neuron, rate: float, margin: float
) -> int:
    """Applies Eq. 7 after each sample, and returns the number of errors.

    `targets` (samples, neurons) says which neurons should fire. Here and in `respond`, the rows of
    `weights` must be padded with zeros to a multiple of `LANES`.
    """
    starts, begins = inputs.starts, inputs.begins
    # For each wrong neuron: its last input before t_max, and the two terms of that input's change.
    latest, terms = np.full(weights.shape[1], -1), np.zeros((2, weights.shape[1]))
    errors, notes = 0, _new_notes()
    for sample in range(len(targets)):
        start, stop = starts[sample], starts[sample + 1]
        if start == stop:
            continue
        peaks, times = _find_peaks(inputs, sample, weights, neuron, notes)
        for j in range(targets.shape[1]):
            if targets[sample, j] and peaks[j] < THRESHOLD + margin:
                step = rate * neuron.v_base
            elif not targets[sample, j] and peaks[j] >= THRESHOLD - margin:
                step = -rate * neuron.v_base
            else:
                continue
            errors += 1
            t_max = times[j] if peaks[j] > 0 else begins[stop - 1] + neuron.rise
            latest[j] = k = _last_not_after(begins, start, stop, t_max)
            terms[0, j] = step * exp((begins[k] - t_max) / neuron.tau_m)
            terms[1, j] = step * exp((begins[k] - t_max) / neuron.tau_s)
        for j in range(targets.shape[1]):
            if latest[j] >= 0:
                first = min(j, len(latest) - _GROUP)
                _change_weights(inputs, start, weights, first, latest, terms)
                store(latest, first, full(np.int64(-1), _GROUP))
    return errors


@kernel(inline="always")
def _last_not_after(times: Array, start: int, stop: int, limit: float) -> int:
    """The last index from `start` to `stop` whose time is at most `limit`. The times are sorted."""
    count = stop - start
    while count > 1:  # unlike np.searchsorted, this has no unpredictable branch
        half = count // 2
        start += half * (times[u64(start + half)] <= limit)
        count -= half
    return start


@kernel(inline="always")
def _change_weights(
    inputs: Intervals, start: int, weights: Array, first: int, latest: Array, terms: Array
) -> None:
    """Eq. 7 for a group of neurons, from their `latest` inputs back to the input `start`."""
    own_latest = load(latest, first, _GROUP)
    first_slow, first_fast = load(terms, (0, first), _GROUP), load(terms, (1, first), _GROUP)
    slow = fast = full(0.0, _GROUP)
    last = start
    for j in range(first, first + _GROUP):
        last = max(last, latest[j])
    for k in range(last, start - 1, -1):
        decay, extra = inputs.decay[u64(k)], inputs.extra[u64(k)]
        slow = where(own_latest == k, first_slow, slow * decay)
        fast = where(own_latest == k, first_fast, fast * (decay * extra))
        place = inputs.afferents[u64(k)], first
        changed = convert(load(weights, place, _GROUP), np.float64) + (slow - fast)
        store(weights, place, convert(changed, f32))


@kernel()
def _next_spike(slow: float, fast: float, limit: float, neuron: Neuron) -> float:
    """The time until V reaches the threshold, or `inf` if that takes longer than `limit`.

    A rising V is concave, so Newton's steps approach from below and cannot overshoot.
    """
    wait, a, b = 0.0, slow, fast
    for _ in range(50):
        if a - b >= THRESHOLD - 1e-6:
            break
        slope = b / neuron.tau_s - a / neuron.tau_m
        wait += (THRESHOLD - (a - b)) / slope
        if not (slope > 0 and wait <= limit):
            return math.inf
        a, b = slow * exp(-wait / neuron.tau_m), fast * exp(-wait / neuron.tau_s)
    return wait


@kernel()
def _fire(slow: float, fast: float, free: float, now: float, end: float, neuron: Neuron) -> tuple:
    """Eq. 2 over one interval, for a neuron that is refractory until the time `free`.

    Returns the number of spikes, the new `free`, and the slow trace at the end. The fast trace is
    the synaptic current. So a reset does not change it, and sets the slow trace equal to it.
    """
    spikes = 0
    while free < end:
        if free >= now:
            slow = fast = fast * exp((now - free) / neuron.tau_s)
            now = free
        wait = _next_spike(slow, fast, end - now, neuron)
        if wait == math.inf:
            break
        spikes, free = spikes + 1, now + wait + neuron.refractory
    return spikes, free, f32(slow * exp((now - end) / neuron.tau_m))


@kernel()
def _count_spikes(
    inputs: Intervals, sample: int, weights: Array, first: int, chosen: int, neuron: Neuron
) -> Array:
    """Counts spikes under Eq. 1 and 2, for the neurons of a group that have a bit in `chosen`."""
    starts, afferents, begins, ends, decay, extra = inputs
    r, v_base = f32(neuron.tau_m / neuron.tau_s), f32(neuron.v_base)
    least_slow = f32(0.999 * THRESHOLD / (1 - 1 / r))  # for a maximum near the threshold
    counts, lanes = np.zeros(_GROUP, np.int32), np.empty((4, _GROUP), f32)
    slow = fast = full(f32(0), _GROUP)
    free = full(f32(-1), _GROUP)  # the end of the refractory period
    for k in range(u64(starts[sample]), u64(starts[sample + 1])):
        kick = v_base * load(weights, (afferents[k], first), _GROUP)
        slow, fast = slow + kick, fast + kick
        begin, end = begins[k], ends[k]
        if end == begin:
            continue
        a, b = slow, fast
        slow, fast = a * decay[k], b * (decay[k] * extra[k])
        may_cross = (slow - fast >= THRESHOLD) | (_turns(a, r * b, extra[k]) & (a > least_slow))
        due = chosen & to_bits((free < end) & ((free >= begin) | may_cross))
        if due:  # the few neurons that may fire, or that leave the refractory period, go one by one
            for row, vector in enumerate((a, b, free, slow)):
                store(lanes, (row, 0), vector)
            while due:
                j = trailing_zeros(due)
                due &= due - u64(1)
                state = np.float64(lanes[0, j]), np.float64(lanes[1, j]), np.float64(lanes[2, j])
                spikes, lanes[2, j], lanes[3, j] = _fire(*state, np.float64(begin), end, neuron)
                counts[j] += spikes
            free, slow = load(lanes, (2, 0), _GROUP), load(lanes, (3, 0), _GROUP)
    return counts


@kernel()
def respond(inputs: Intervals, weights: Array, neuron: Neuron, counts: Array, peaks: Array) -> None:
    """Fills in the maxima of Eq. 4 and the spike counts, which must start as zeros.

    Both are (samples, neurons). Only a neuron whose maximum reaches the threshold can fire.
    """
    size, notes = counts.shape[1], _new_notes()
    for sample in range(len(counts)):
        tops, _ = _find_peaks(inputs, sample, weights, neuron, notes)
        counted = 0
        for j in range(size):
            peaks[sample, j] = tops[j]
            if j >= counted and tops[j] >= THRESHOLD:
                first = min(j, len(tops) - _GROUP)
                chosen = to_bits(load(tops, first, _GROUP) >= THRESHOLD)
                found = _count_spikes(inputs, sample, weights, first, chosen, neuron)
                counted = min(first + _GROUP, size)
                for other in range(j, counted):
                    counts[sample, other] = found[other - first]
