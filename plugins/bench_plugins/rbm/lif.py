"""A layer of event-driven LIF neurons with instant synapses (O'Connor et al. 2013).

Eq. 6 of docs/models/spiking-rbm.md: at a spike of input i, each neuron j that is not refractory has

    V ← V·exp(−Δt/τ) + w_ij,  and if V > 1 it fires, returns to 0 and ignores input for t_ref.

V rises only at input spikes, so this is exact and has no time step.
"""

import numpy as np

from bench_core.sdk import Array, Events
from bench_plugins.jit import kernel

NO_RECORD = np.empty((0, 0), np.float32)


@kernel()
def _run(
    starts: Array,
    times: Array,
    sources: Array,
    weights: Array,
    tau: float,
    refractory: float,
    record: Array,
    room: int,
) -> tuple[Array, Array, Array, Array]:
    samples, width = len(starts) - 1, weights.shape[1]
    out_starts = np.zeros(samples + 1, np.int64)
    out_times, out_sources = np.empty(room, np.float32), np.empty(room, np.int32)
    volts = np.zeros((samples, width), np.float32)
    ready = np.empty(width, np.float32)
    words = np.zeros((width + 7) // 8, np.uint64)  # finds the few that fired, eight at a time
    fired = words.view(np.uint8)
    count = 0
    for sample in range(samples):
        v = volts[sample]
        ready[:] = 0
        last = 0.0
        for event in range(starts[sample], starts[sample + 1]):
            now, row = times[event], weights[sources[event]]
            decay = np.float32(np.exp((last - now) / tau))
            last = now
            for j in range(width):
                v[j] = v[j] * decay + row[j] * np.float32(now >= ready[j])
                fired[j] = v[j] > np.float32(1)
            if len(record):
                for j in range(width):
                    record[event, j] = v[j]
            for word in range(len(words)):
                if words[word]:
                    for j in range(8 * word, 8 * word + 8):
                        if fired[j]:
                            v[j], ready[j] = 0, now + refractory
                            if count < room:
                                out_times[count], out_sources[count] = now, j
                            count += 1
        out_starts[sample + 1] = count
    return out_starts, out_times[:count], out_sources[:count], volts


def respond(
    spikes: Events, weights: Array, tau_ms: float, refractory_ms: float, record: Array = NO_RECORD
) -> tuple[Events, Array]:
    """The layer's spikes, and its last potentials as (samples, neurons).

    `record`, as (input spikes, neurons), receives the potentials before each reset.
    """
    given = spikes.starts, spikes.times_ms, spikes.afferents, weights, tau_ms, refractory_ms, record
    starts, times, sources, volts = _run(*given, 8 * len(spikes.times_ms))
    if starts[-1] > len(times):  # more spikes than there was room for, and now they are counted
        starts, times, sources, volts = _run(*given, int(starts[-1]))
    return Events(starts, times, sources, weights.shape[1], spikes.window_ms), volts
