"""Integrate-and-fire neurons with a constant leak and a floor (Brader, Senn and Fusi 2007).

Eq. 5 of docs/models/stop-learning.md: at a spike of input i, Δt after the last input spike,

    V ← max(0, max(0, V − λ·Δt) + w_i),  and if V ≥ V_θ the neuron fires and returns to 0.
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
    leak: float,
    threshold: np.float32,
    record: Array,
) -> tuple[Array, Array]:
    shape = len(starts) - 1, weights.shape[1]
    counts, volts = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    zero = np.float32(0)
    for sample in range(shape[0]):
        v, count, last = volts[sample], counts[sample], 0.0
        for event in range(starts[sample], starts[sample + 1]):
            row, lost = weights[sources[event]], np.float32(leak * (times[event] - last))
            last = times[event]
            for n in range(len(v)):
                kept = v[n] if v[n] < threshold else zero  # a late reset, so that peaks show
                v[n] = max(max(kept - lost, zero) + row[n], zero)
                count[n] += v[n] >= threshold
            if len(record):
                for n in range(len(v)):
                    record[event, n] = v[n]
    return counts, volts


def respond(
    spikes: Events, weights: Array, leak_per_ms: float, threshold: float, record: Array = NO_RECORD
) -> tuple[Array, Array]:
    """Spike counts and last potentials, as (samples, neurons), for (inputs, neurons) weights.

    `record`, as (input spikes, neurons), receives the potentials before each reset.
    """
    given = spikes.starts, spikes.times_ms, spikes.afferents
    counts, volts = _run(*given, weights, leak_per_ms, np.float32(threshold), record)
    return counts, np.where(volts < threshold, volts, 0)
