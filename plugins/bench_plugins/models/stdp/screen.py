"""Proves, a few steps at a time, that most neurons cannot fire, so that they need no simulation.

Until a neuron first fires, its weights stay fixed and its g_i is that of all such neurons. Call
D = -V its depth. It fires when D falls below the depth of its threshold. With k = Δt/τ, a step of
Eq. 1 gives

    D' ≥ F(D)·(1 - k·g_e / (1 - k)),   where F(D) = D + k·(65 - D) + k·g_i·(100 - D).

That stays true if g_i is replaced by a smaller value. With g_i capped, F is a line whose slope and
offset are not negative. So after some steps whose g_e adds up to G,

    D ≥ F(...F(D_start))·x,   where x = 1 - k·G / (1 - k).                       (A)

F never takes D below min(D, 65). So whatever inhibition is to come, each of these steps has

    D ≥ min(F(D_start), 65)·x.                                                   (B)

Time is cut into *stretches* of a few steps. For most neurons, (B) proves that they cannot fire in
the whole stretch. The others are *suspects*, which (A) checks at each step. If (A) cannot rule out
a spike either, the neuron is woken. (A) also gives the next stretch its D_start.

Both bounds need only an upper bound on g_e. It comes from weights that are rounded up to one of 255
*levels*, since bytes are read faster than floats. Two small margins cover the rounding of float32.
"""

from typing import NamedTuple

import numpy as np

from bench_core.sdk import Array
from bench_plugins.kernels.jit import kernel
from bench_plugins.kernels.simd import aligned, padded, trailing_zeros
from bench_plugins.kernels.vectors import LANES, convert, full, load, store, to_bits
from bench_plugins.models.stdp.dynamics import INHIBITORY_MV, MEMBRANE_MS, REST_MV, STEP_MS, Input

f32, u16, u32, u64 = np.float32, np.uint16, np.uint32, np.uint64

STRETCH = 4  # steps. With more, many neurons would be woken in vain
_TOP_LEVEL = 255
MAX_SPIKES_IN_A_STEP = 2**15 // _TOP_LEVEL  # with more, g_e could outgrow its 16 bits
_K = STEP_MS / MEMBRANE_MS
_MAX_G_I = 0.9 / _K
_DEPTH_MARGIN_MV, _WEIGHT_MARGIN = 1e-3, 1.0001
_MIN_DEPTH_MV = 1.0  # the bounds need a positive depth, whatever the threshold


class Screen(NamedTuple):
    """Bounds for the sleeping neurons. Rows are padded to whole vectors."""

    levels: Array  # (inputs, neurons): the weights, rounded up to bytes
    share: Array  # by how much one level of G lowers x
    g_e: Array  # in levels, at the start of the next stretch
    history: Array  # (STRETCH, LANES): working memory for g_e at each step of a stretch
    depth: Array  # D_start
    kept: Array  # x of the whole stretch
    limit: Array  # the depth of the threshold, or -inf if the neuron is awake or padding
    suspects: Array
    totals: Array  # (suspects, STRETCH): G in levels, up to each step of this stretch


def new_screen(weights: Array) -> Screen:
    """A screen for the weights (neurons, inputs)."""
    neurons, inputs = weights.shape
    size = padded(neurons, LANES)
    levels, g_e = aligned((inputs, size), np.uint8), aligned((size,), u16)
    history = aligned((STRETCH, LANES), u16)
    share, depth, kept, limit = aligned((4, size), f32)
    suspects, totals = np.zeros(size, u32), np.zeros((size, STRETCH), u32)
    screen = Screen(levels, share, g_e, history, depth, kept, limit, suspects, totals)
    _round_all_up(screen, weights)
    return screen


@kernel()
def _round_all_up(screen: Screen, weights: Array) -> None:
    for neuron in range(len(weights)):
        round_up(screen, neuron, weights[neuron])


@kernel(fastmath={"nnan", "nsz"})
def round_up(screen: Screen, neuron: int, weights: Array) -> None:
    """Stores one neuron's weights as levels."""
    largest = f32(1e-30)
    for i in range(len(weights)):
        largest = max(largest, weights[i])
    per_weight, levels = _TOP_LEVEL / np.float64(largest), np.empty(len(weights), np.uint8)
    for i in range(len(weights)):
        levels[i] = np.int32(min(np.ceil(weights[i] * per_weight), _TOP_LEVEL))
    for i in range(len(weights)):
        screen.levels[i, neuron] = levels[i]
    screen.share[neuron] = _K / (1 - _K) * _WEIGHT_MARGIN / per_weight


@kernel(inline="always")
def put_to_sleep(screen: Screen, thresholds: Array) -> None:
    """Starts all neurons at rest."""
    for j in range(len(screen.limit)):
        screen.g_e[j] = 0
        screen.depth[j], screen.kept[j], screen.limit[j] = -REST_MV, 1, -np.inf
    for j in range(len(thresholds)):
        screen.limit[j] = max(-thresholds[j], _MIN_DEPTH_MV) + _DEPTH_MARGIN_MV


@kernel(inline="always")
def find_suspects(screen: Screen, spikes: Input, shared_g_i: Array, first: int) -> int:
    """Starts the stretch at the step `first`. Fills `screen.suspects`, and returns their number.

    It closes the last stretch by (A), whose inhibition is now known, and applies (B) to this one.
    """
    levels, share, carried, history, depth, kept, limit, suspects, totals = screen
    slope, offset = _line(shared_g_i, max(first - STRETCH, 0), first)
    first_slope, first_offset = _line(shared_g_i, first, first + 1)
    steps, count = min(STRETCH, len(spikes.starts) - 1 - first), 0
    for j in range(0, len(depth), LANES):
        g_e, total = load(carried, j, LANES), full(u32(0), LANES)
        for step in range(steps):
            store(history, (step, 0), g_e)
            total = total + convert(g_e, u32)
            g_e = (g_e + 1) >> 1  # Eq. 2, rounded up
            now = u64(first + step)
            for spike in range(spikes.starts[now], spikes.starts[now + u64(1)]):
                g_e = g_e + convert(load(levels, (spikes.inputs[spike], j), LANES), u16)
        store(carried, j, g_e)

        start = (slope * load(depth, j, LANES) + offset) * load(kept, j, LANES) - _DEPTH_MARGIN_MV
        x = max(1 - load(share, j, LANES) * convert(total, f32), 0)
        store(depth, j, start)
        store(kept, j, x)
        least = min(first_slope * start + first_offset, -REST_MV) * x
        found = to_bits(least < load(limit, j, LANES))
        while found:
            lane = trailing_zeros(found)
            found &= found - u64(1)
            suspects[count], so_far = j + lane, 0
            for step in range(STRETCH):
                so_far += history[step, lane]
                totals[count, step] = so_far
            count += 1
    return count


@kernel(inline="always")
def might_fire(screen: Screen, number: int, shared_g_i: Array, step: int) -> bool:
    """Whether (A) leaves it open that the suspect with this number fires in this step."""
    neuron, first = screen.suspects[number], step - step % STRETCH
    slope, offset = _line(shared_g_i, first, step + 1)
    x = 1 - screen.share[neuron] * screen.totals[number, step - first]
    return (slope * screen.depth[neuron] + offset) * x < screen.limit[neuron]


@kernel(inline="always")
def _line(shared_g_i: Array, first: int, end: int) -> tuple:
    """The slope and offset of F(...F(D)) over these steps."""
    slope, offset = 1.0, 0.0
    for step in range(first, end):
        g_i = min(shared_g_i[step], _MAX_G_I)
        leak = 1 - _K * (1 + g_i)
        slope, offset = slope * leak, offset * leak - _K * (REST_MV + g_i * INHIBITORY_MV)
    return f32(slope), f32(offset)
