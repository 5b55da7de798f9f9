"""Vectors give the bits that NumPy gives."""

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from bench_plugins.kernels.vectors import convert, from_bits, full, load, store, to_bits, where

FLOATS = arrays(np.float32, (2, 70), elements=st.floats(-1e6, 1e6, width=32))


@numba.njit
def calculate(values, start, result):
    a, b = load(values, (0, start), 64), load(values, (1, start), 64)
    store(result, 0, where((a < b) | (a == 3), max(a * 0.1, b) + 1, min(2 - a, b)))
    return to_bits((a >= b) & (b > 0))


@given(FLOATS, st.integers(0, 6))
def test_arithmetic_and_masks(values, start):
    a, b = values[:, start : start + 64]
    result = np.empty(64, np.float32)
    word = calculate(values, start, result)
    expected = np.where((a < b) | (a == 3), np.maximum(a * 0.1, b) + 1, np.minimum(2 - a, b))
    np.testing.assert_array_equal(result, expected)
    assert word == sum(1 << int(lane) for lane in np.flatnonzero((a >= b) & (b > 0)))


@numba.njit
def halve_chosen(values, word, result):
    wide = convert(load(values, 0, 64), np.uint16)
    chosen = where(from_bits(word), (wide + 1) >> 1, full(np.uint16(7), 64))
    store(result, 0, convert(convert(chosen, np.float64), np.float32))


@given(arrays(np.uint8, 64), st.integers(0, 2**64 - 1))
def test_integers_and_conversions(values, word):
    result = np.empty(64, np.float32)
    halve_chosen(values, np.uint64(word), result)
    expected = [(int(value) + 1) // 2 if word >> i & 1 else 7 for i, value in enumerate(values)]
    assert result.tolist() == expected


@pytest.mark.parametrize("array", [np.zeros(16), np.zeros(32, np.float32)[::2]])
def test_an_array_of_another_type_or_with_gaps_is_refused(array):
    with pytest.raises(numba.TypingError):
        numba.njit(lambda target: store(target, 0, full(np.float32(1), 16)))(array)
