"""Kernels that add up weights for the inputs that fired, and skip the silent ones.

An input is a sequence of positions, each with the same number of channels. A position is one pixel
of a frame, or one step of one sample. A spike on channel c at position p adds row c of a weight
table to the output, starting at ``p * stride``. If the table's rows are as long as the stride, that
is a fully connected layer applied at each position. Longer rows reach into the next positions,
which makes a convolution.

The rows of a table are filled with zeros up to whole blocks. So an output, or its gradient, needs
up to one spare block after its end.
"""

import math
from typing import TypeAlias

import numpy as np

from bench_core.sdk import Array
from bench_plugins.kernels import vectors
from bench_plugins.kernels.jit import kernel
from bench_plugins.kernels.simd import LINE, popcount, trailing_zeros

# (starts, channels, counts): position p owns the entries starts[p]:starts[p + 1] of the other two.
SpikeList: TypeAlias = tuple[Array, Array, Array]

BLOCK = 64  # Rows are added in blocks of this many values.
GROUP = 8  # Entries are written in groups of this size.


def new_signal(shape: tuple[int, ...]) -> tuple[Array, Array]:
    """Returns an empty float32 array, and the same memory as a flat array with a spare block."""
    size = math.prod(shape)
    memory = np.empty(size + BLOCK + LINE // 4, np.float32)
    first = -memory.ctypes.data % LINE // 4  # Blocks are fastest if they start on a cache line.
    return memory[first : first + size].reshape(shape), memory[first : first + size + BLOCK]


@kernel()
def new_list(positions: int, channels: int) -> SpikeList:
    """Returns an empty list with room for an input of this size."""
    most = positions * channels + GROUP
    return np.zeros(positions + 1, np.uint64), np.empty(most, np.uint32), np.empty(most, np.float32)


@kernel(fastmath={"contract"})
def fill_list(spikes: SpikeList, first: int, values: Array, width: int) -> None:
    """Lists the entries of flat `values` that are not zero, as the positions from `first` on.

    A position has `width` channels. The positions before `first` must have been listed already.
    """
    starts, channels, counts = spikes
    listed = starts[first]
    for position in range(len(values) // width):
        for column in range(0, width, BLOCK):
            start = position * width + column
            fired = _nonzero(values, start, min(width - column, BLOCK))
            end = listed + np.uint64(popcount(fired))
            # The processor cannot predict the number of spikes, but it can predict the number of
            # groups. So we write whole groups, and the next block overwrites the surplus.
            while listed < end:
                for _ in range(GROUP):
                    bit = trailing_zeros(fired) & (BLOCK - 1)
                    fired &= fired - np.uint64(1)
                    channels[listed], counts[listed] = column + bit, values[np.uint64(start + bit)]
                    listed += np.uint64(1)
            listed = end
        starts[first + position + 1] = listed


@kernel()
def trimmed(spikes: SpikeList) -> SpikeList:
    """Returns a copy of a full list without its unused room."""
    starts, channels, counts = spikes
    return starts, channels[: starts[-1]].copy(), counts[: starts[-1]].copy()


@kernel(inline="always")
def _nonzero(values: Array, start: int, length: int) -> np.uint64:
    """Returns one bit for each of up to 64 values, which is set if the value is not zero."""
    if start + BLOCK <= len(values):
        wanted = ~np.uint64(0) >> np.uint64(BLOCK - length)
        return ~vectors.to_bits(vectors.load(values, start, BLOCK) == 0) & wanted
    fired = np.uint64(0)
    for bit in range(length):
        fired |= np.uint64(values[start + bit] != 0) << np.uint64(bit)
    return fired


@kernel(inline="always")
def add_rows(
    spikes: SpikeList, first: int, positions: int, table: Array, out: Array, start: int, stride: int
) -> None:
    """Adds the table's rows to `out` for `positions` positions, beginning with `first`.

    The rows of the first position are added at ``out[start]``, and each later one `stride` further.
    """
    starts, channels, counts = spikes
    length = table.shape[1]
    for position in range(positions):
        begin, end = starts[first + position], starts[first + position + 1]
        if begin == end:
            continue
        place = start + position * stride
        for column in range(0, length, BLOCK):
            total = vectors.load(out, place + column, BLOCK)
            for entry in range(begin, end):
                weights = vectors.load(table, (channels[entry], column), BLOCK)
                total = total + counts[entry] * weights
            vectors.store(out, place + column, total)


@kernel(inline="always")
def add_gradient(
    spikes: SpikeList, first: int, positions: int, table: Array, out: Array, start: int, stride: int
) -> None:
    """The reverse of `add_rows`: adds the output's gradient `out` to the table's gradient."""
    starts, channels, counts = spikes
    length = table.shape[1]
    for position in range(positions):
        begin, end = starts[first + position], starts[first + position + 1]
        if begin == end:
            continue
        for column in range(0, length, BLOCK):
            gradient = vectors.load(out, start + position * stride + column, BLOCK)
            for entry in range(begin, end):
                place = (channels[entry], column)
                total = vectors.load(table, place, BLOCK) + counts[entry] * gradient
                vectors.store(table, place, total)
