"""The kernels of `nl-cell-tuned`. The wiring is (branches, synapses), for all cells together."""

import numpy as np

from bench_core.sdk import Array
from bench_plugins.kernels.jit import kernel
from bench_plugins.kernels.simd import LINE, trailing_zeros
from bench_plugins.kernels.vectors import load, to_bits

BATCH = 128  # images for one rewiring


@kernel()
def branch_sums(wiring: Array, inputs: Array) -> Array:
    """Returns z of Eq. 1 as (branches, `BATCH`). `inputs` is (afferents, `BATCH`), of 0 or 1."""
    sums = np.zeros((len(wiring), BATCH), np.uint8)
    for branch in range(len(wiring)):
        for afferent in wiring[branch]:
            for image in range(BATCH):
                sums[branch, image] += inputs[afferent, image]
    return sums


@kernel()
def rewire(wiring: Array, scores: Array, fitness: Array, strides: Array) -> None:
    """Moves the scores by `fitness` × `strides`, and connects each branch to its best afferents.

    `scores` is (branches, afferents), with rows padded with -inf to a multiple of 64.
    """
    held = np.empty(wiring.shape[1], np.float32)
    taken = np.empty(scores.shape[1] // LINE, np.uint64)
    for branch in range(len(wiring)):
        row, afferents = scores[branch], wiring[branch]
        for i in range(len(strides)):
            row[i] += fitness[branch, i] * strides[i]
        taken.fill(0)
        for synapse, afferent in enumerate(afferents):
            held[synapse] = row[afferent]
            taken[afferent // LINE] |= np.uint64(1) << np.uint64(afferent % LINE)
        weakest = _least(held)
        for word in range(len(taken)):
            rivals = to_bits(load(row, word * LINE, LINE) > held[weakest]) & ~taken[word]
            while rivals:
                rival = word * LINE + trailing_zeros(rivals)
                rivals &= rivals - np.uint64(1)
                if row[rival] > held[weakest]:
                    afferents[weakest], held[weakest] = rival, row[rival]
                    weakest = _least(held)


@kernel(fastmath={"nnan", "nsz"})
def _least(values: Array) -> int:
    """Like `argmin`, but in two passes that compile to vector instructions."""
    least, place = values[0], np.int32(0)
    for i in range(len(values)):
        least = min(least, values[i])
    for i in range(len(values)):
        place = max(place, np.int32(i if values[i] == least else 0))
    return int(place)
