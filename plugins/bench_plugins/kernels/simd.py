"""Arrays that are laid out for vector instructions, and instructions on the bits of a word.

Examples
--------
>>> padded(100, 16)
112
>>> padded_rows(np.ones((3, 100))).shape
(3, 128)
"""

import math
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy.typing import DTypeLike

from bench_core.sdk import Array
from bench_plugins.kernels.jit import kernel

LINE = 64  # bytes in a cache line, and bits in a mask


def padded(count: int, multiple: int = LINE) -> int:
    """Rounds `count` up to a `multiple`, so that it fills whole vectors."""
    return count + -count % multiple


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Like `np.zeros`, but the array starts on a cache line, where vectors load fastest."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    spare = np.zeros(size + LINE, np.uint8)
    first = -spare.ctypes.data % LINE
    return spare[first : first + size].view(dtype).reshape(shape)


@kernel()
def empty_aligned(size: int) -> Array:
    """An empty float32 array that starts on a cache line, for use inside kernels."""
    spare = np.empty(size + LINE // 4, np.float32)
    first = -np.int64(spare.ctypes.data) % LINE // 4
    return spare[first : first + size]


def padded_rows(matrix: Array, multiple: int = LINE, fill: float = 0) -> Array:
    """Returns an aligned float32 copy, whose rows are extended with `fill` to a `multiple`."""
    copy = aligned((len(matrix), padded(matrix.shape[1], multiple)), np.float32)
    copy[:, : matrix.shape[1]] = matrix
    copy[:, matrix.shape[1] :] = fill
    return copy


def _popcount(_: Any, word: Any) -> Any:
    """The number of set bits in a uint64."""
    return numba.int64(numba.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


def _trailing_zeros(_: Any, word: Any) -> Any:
    """The position of the lowest set bit in a uint64."""
    defined = ir.IntType(1)(0)  # 64 if there is none
    return numba.int64(numba.uint64), lambda _, builder, __, args: builder.cttz(args[0], defined)


popcount: Any = intrinsic(_popcount)
trailing_zeros: Any = intrinsic(_trailing_zeros)
