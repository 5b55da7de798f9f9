"""Arithmetic that gives the same bits on every processor.

NumPy, BLAS and the C library choose their code by the processor, and the versions round
differently. During learning, a difference in the last digit can grow until it changes the
accuracy. These functions use only the basic operations of IEEE 754, in a fixed order. A kernel is
portable in the same way if it has no `fastmath` option and calls no other mathematical function.

Examples
--------
>>> round(log(exp(2.0)), 12)
2.0
>>> print(matmul(np.eye(2), exp_of(np.zeros((2, 1)))).ravel())
[1. 1.]
"""

import math

import numpy as np

from bench_core.sdk import Array
from bench_plugins.kernels.jit import kernel

_LN2 = 0.6931471805599453
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # their sum is ln 2, more exactly
_ROUNDER = 1.5 * 2.0**52  # a sum with this is rounded to an integer, which its low bits then hold
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_LOG_SERIES = tuple(2 / power for power in range(19, 0, -2))


@kernel(forceinline=True)
def exp(x: float) -> float:
    """Returns e to the power of x, to 15 digits. An x beyond ±700 counts as ±700."""
    bounded = min(max(np.float64(x), -700.0), 700.0)
    rounded = np.float64(bounded * (1 / _LN2) + _ROUNDER)
    twos = rounded - _ROUNDER
    rest = bounded - twos * _LN2_HIGH - twos * _LN2_LOW
    total = 0.0
    for coefficient in _EXP_SERIES:
        total = total * rest + coefficient
    return total * np.int64((rounded.view(np.int64) + 1023) << 52).view(np.float64)


@kernel(forceinline=True)
def log(x: float) -> float:
    """Returns the natural logarithm of a positive x, to 15 digits."""
    bits = np.float64(x).view(np.int64)
    twos = (bits - _SQRT_HALF_BITS) >> 52
    near_one = np.int64(bits - (twos << 52)).view(np.float64)
    ratio = (near_one - 1) / (near_one + 1)
    total = 0.0
    for coefficient in _LOG_SERIES:
        total = total * (ratio * ratio) + coefficient
    return twos * _LN2 + ratio * total


def exp_of(values: Array) -> Array:
    """Returns `exp` of each value, as float32."""
    flat = np.array(values, np.float32, order="C").ravel()
    _exp_in_place(flat)
    return flat.reshape(values.shape)


@kernel()
def _exp_in_place(values: Array) -> None:
    for i in range(len(values)):
        values[i] = exp(values[i])


def matmul(left: Array, right: Array) -> Array:
    """Returns the product of two matrices, as float32. It is fastest if `right` has long rows."""
    product = np.zeros((len(left), right.shape[1]), np.float32)
    left, right = np.ascontiguousarray(left, np.float32), np.ascontiguousarray(right, np.float32)
    _add_product(left, right, product)
    return product


@kernel()
def _add_product(left: Array, right: Array, product: Array) -> None:
    for i in range(len(left)):
        for k in range(len(right)):
            factor = left[i, k]
            for j in range(right.shape[1]):
                product[i, j] += factor * right[k, j]
