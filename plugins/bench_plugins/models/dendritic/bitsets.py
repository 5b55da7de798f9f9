"""Branch sums over a whole training set, with one bit for each pattern.

A *bitset* is a row of uint32 words. Pattern number ``bit * words + word`` has that bit of that
word. So a loop over the words, for one bit, visits consecutive patterns.

A branch's sums are stored as *planes*, with one bitset for each binary digit of the sums. The
kernels get the planes' indices as the tuple `digits`. A tuple's length is known at compilation, so
the compiler can unroll the loops over it.
"""

import numpy as np

from bench_core.sdk import Array
from bench_plugins.kernels.jit import kernel
from bench_plugins.kernels.simd import aligned, padded, popcount

BITS, VECTOR = 32, 512  # patterns in a word, and in a vector
Digits = tuple[int, ...]


def pack(patterns: Array) -> Array:
    """One bitset for each afferent, and a last one for an afferent that is never active."""
    count, width = patterns.shape
    words = padded(count, VECTOR) // BITS
    packed = np.zeros((words, width + 1), np.uint32)
    for bit, start in enumerate(range(0, count, words)):
        block = patterns[start : start + words]
        packed[: len(block), :width] |= block.astype(np.uint32) << bit
    rows = aligned((width + 1, words), np.uint32)
    rows[:] = packed.T
    return rows


@kernel()
def fitness(
    inputs: Array, sums: Array, signs: Array, pairs: Array, fits: Array, digits: Digits
) -> None:
    """Eq. 4 for pairs of afferent and branch: Σ x·z²·sign, plus a constant set by `signs` alone.

    The bitsets are viewed as uint64. Row 0 of `signs` marks the patterns whose sign is not 0, and
    row 1 those whose sign is -1. For the latter the complement is counted, which subtracts them up
    to a constant. z² is computed as a sum over pairs of binary digits.
    """
    for pair in range(len(pairs)):
        afferent, branch, total = pairs[pair, 0], pairs[pair, 1], 0
        for word in range(inputs.shape[1]):
            counted, negative = inputs[afferent, word] & signs[0, word], signs[1, word]
            for a in range(len(digits)):
                for b in range(len(digits)):
                    if a <= b:
                        both = counted & sums[branch, a, word] & sums[branch, b, word]
                        total += popcount(both ^ negative) << (a + b + (a < b))
        fits[pair] = total


@kernel()
def swap_activations(
    before: Array, after: Array, planes: Array, old: Array, new: Array, digits: Digits
) -> None:
    """Fills `after` with a cell's activations if input `new` replaced `old` on one branch."""
    words = len(old)
    for bit in range(BITS):
        mask = np.uint32(1 << bit)
        for word in range(words):
            rise = np.int32(1)  # (z + 1)² - z² = 2z + 1; the casts keep vector lanes 32 bits wide
            for digit in range(len(digits)):
                if np.uint32(planes[digit, word] & mask):
                    rise = np.int32(rise | (2 << digit))
            gained, lost = np.uint32(new[word] & mask), np.uint32(old[word] & mask)
            change = rise if gained else np.int32(2 - rise)
            pattern = np.uint64(bit * words + word)
            after[pattern] = before[pattern] + (change if gained != lost else np.int32(0))


@kernel()
def swap_sums(planes: Array, old: Array, new: Array, digits: Digits) -> None:
    """Adds `new` to a branch's sums and subtracts `old`, with a rippling carry or borrow."""
    for word in range(len(old)):
        carry, subtract = old[word] ^ new[word], old[word]
        for digit in range(len(digits)):
            was = planes[digit, word]
            planes[digit, word] = was ^ carry
            carry &= was ^ subtract
