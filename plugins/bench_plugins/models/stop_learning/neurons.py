"""Integrate-and-fire neurons with a constant leak and a floor (Brader, Senn and Fusi 2007).

Eq. 5 of docs/models/stop-learning.md: at a spike of input i, Δt after the last input spike,

    V ← max(0, max(0, V − λ·Δt) + w_i),  and if V ≥ V_θ the neuron fires and returns to 0.
"""

import numpy as np

from bench_core.sdk import Array, Events
from bench_plugins.kernels.jit import kernel
from bench_plugins.kernels.simd import padded
from bench_plugins.kernels.vectors import from_bits, full, load, store, to_bits, where

f32, u64 = np.float32, np.uint64

LANES = 64  # neurons that are simulated together, with one bit of a word for each synapse


class Layer:
    """Neurons whose weight is 1 − g at a potentiated synapse, and −g at any other.

    `synapses` (neurons, inputs) says which are potentiated. The other arguments are g, λ and V_θ.
    """

    def __init__(
        self, synapses: Array, inhibition: float, leak_per_ms: float, threshold: float
    ) -> None:
        self.size, inputs = synapses.shape
        bits = np.zeros((inputs, padded(self.size, LANES)), bool)
        bits[:, : self.size] = synapses.T
        self.words = np.packbits(bits, axis=1, bitorder="little").view("<u8").T.copy()
        self.constants = f32(1 - inhibition), f32(-inhibition), f32(leak_per_ms), f32(threshold)

    def respond(self, spikes: Events, record: bool = False) -> tuple[Array, Array]:
        """Returns the spike counts and the last potentials, each as (samples, neurons).

        With `record`, the potentials are those at each input spike, before any reset.
        """
        width = LANES * len(self.words)
        counts, volts = np.zeros((2, len(spikes), width), f32)
        history = np.empty((len(spikes.times_ms) if record else 0, width), f32)
        inputs = spikes.starts, spikes.times_ms, spikes.afferents
        _run(*inputs, self.words, self.constants, counts, volts, history)
        return counts[:, : self.size], (history if record else volts)[:, : self.size]


@kernel()
def _run(
    starts: Array,
    times: Array,
    afferents: Array,
    words: Array,
    constants: tuple[np.float32, ...],
    counts: Array,
    volts: Array,
    history: Array,
) -> None:
    high, low, leak, threshold = constants
    for sample in range(len(volts)):
        for block in range(len(words)):
            first = block * LANES
            v, last = full(f32(0), LANES), f32(0)
            for event in range(u64(starts[sample]), u64(starts[sample + 1])):
                lost, last = leak * (times[event] - last), times[event]
                potentiated = from_bits(words[block, u64(afferents[event])])
                v = max(
                    v + where(potentiated, high - lost, low - lost), where(potentiated, high, 0)
                )
                if len(history):
                    store(history, (event, first), v)
                fired = v >= threshold
                if to_bits(fired):
                    count = load(counts, (sample, first), LANES)
                    store(counts, (sample, first), where(fired, count + 1, count))
                    v = where(fired, 0, v)
            store(volts, (sample, first), v)
