"""A layer of event-driven LIF neurons with instant synapses (O'Connor et al. 2013).

Eq. 6 of docs/models/spiking-rbm.md: at a spike of input i, each neuron j that is not refractory has

    V ← V·exp(−Δt/τ) + w_ij,  and if V > 1 it fires, returns to 0 and ignores input for t_ref.

V rises only at input spikes, so this is exact and has no time step.
"""

import numpy as np

from bench_core.sdk import Array, Events
from bench_plugins.kernels.jit import kernel
from bench_plugins.kernels.simd import aligned, padded_rows, popcount, trailing_zeros
from bench_plugins.kernels.vectors import LANES, Vector, full, load, store, to_bits, where

f32, u64 = np.float32, np.uint64


class Layer:
    """Neurons with the weights (inputs, neurons). They are simulated in blocks of `LANES`."""

    def __init__(self, weights: Array, tau_ms: float, refractory_ms: float) -> None:
        inputs, self.size = weights.shape
        blocks = padded_rows(weights, 2 * LANES).reshape(inputs, -1, LANES).transpose(1, 0, 2)
        self.blocks = aligned(blocks.shape, f32)  # one block's weights then fit the cache
        self.blocks[:] = blocks
        self.tau_ms, self.refractory_ms = f32(tau_ms), f32(refractory_ms)

    def respond(self, spikes: Events, record: bool = False) -> tuple[Events, Array]:
        """Returns the layer's spikes, and its last potentials as (samples, neurons).

        With `record`, the potentials are those at each input spike, before any reset.
        """
        # V is 0 before a sample's first spike, so the gap before that spike does not matter.
        gaps = np.diff(spikes.times_ms, prepend=f32(0)).clip(0)
        inputs = spikes.starts, spikes.times_ms, spikes.afferents, np.exp(gaps / -self.tau_ms)
        width = LANES * len(self.blocks)
        volts = np.empty((len(spikes), width), f32)
        history = np.empty((len(gaps) if record else 0, width), f32)
        firing = _run(*inputs, self.blocks, self.refractory_ms, volts, history)
        starts, times, sources = _list_spikes(firing, spikes.starts, spikes.times_ms)
        output = Events(starts, times, sources, self.size, spikes.window_ms)
        return output, (history if record else volts)[:, : self.size]


@kernel(fastmath={"contract"})
def _run(
    starts: Array,
    times: Array,
    afferents: Array,
    decays: Array,
    blocks: Array,
    refractory: np.float32,
    volts: Array,
    history: Array,
) -> Array:
    """Returns words of (blocks, input spikes), with a bit for each neuron that fires."""
    firing = np.empty((len(blocks), len(times)), u64)
    # The processor must finish one spike before it starts the next. It can work on a second block
    # while it waits, so two blocks take no longer than one.
    for one in range(0, len(blocks), 2):
        two = one + 1
        for sample in range(len(volts)):
            v1 = v2 = free1 = free2 = full(f32(0), LANES)
            for event in range(u64(starts[sample]), u64(starts[sample + 1])):
                now, source, decay = times[event], afferents[event], decays[event]
                v1 = where(now >= free1, v1 * decay + load(blocks, (one, source, 0), LANES), 0)
                v2 = where(now >= free2, v2 * decay + load(blocks, (two, source, 0), LANES), 0)
                if len(history):
                    store(history, (event, one * LANES), v1)
                    store(history, (event, two * LANES), v2)
                firing[one, event], v1, free1 = _fire(v1, free1, now + refractory)
                firing[two, event], v2, free2 = _fire(v2, free2, now + refractory)
            store(volts, (sample, one * LANES), v1)
            store(volts, (sample, two * LANES), v2)
    return firing


@kernel(inline="always")
def _fire(v: Vector, free_at: Vector, recovery: np.float32) -> tuple[int, Vector, Vector]:
    """Returns a bit for each neuron that fires, the new potentials, and the new `free_at`."""
    quiet = v <= 1  # with AVX2, one mask for both the bits and `where` would be much slower
    return to_bits(v > 1), where(quiet, v, 0), where(quiet, free_at, recovery)


@kernel()
def _list_spikes(firing: Array, starts: Array, times: Array) -> tuple[Array, Array, Array]:
    """Turns the words of `_run` into the starts, times and afferents of `Events`."""
    total = 0
    for block in range(len(firing)):
        for event in range(len(times)):
            total += popcount(firing[block, event])
    out_starts, count = np.zeros(len(starts), np.int64), u64(0)
    out_times, out_sources = np.empty(total + 1, f32), np.empty(total + 1, np.int32)
    for sample in range(len(starts) - 1):
        for event in range(u64(starts[sample]), u64(starts[sample + 1])):
            now = times[event]
            for block in range(len(firing)):
                word = firing[block, event]
                while True:  # an empty word writes too, because a branch would be unpredictable
                    out_times[count], out_sources[count] = now, block * LANES + trailing_zeros(word)
                    count += u64(word != 0)
                    word &= word - u64(1)
                    if not word:
                        break
        out_starts[sample + 1] = count
    return out_starts, out_times[:total], out_sources[:total]
