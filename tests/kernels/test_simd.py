import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bench_plugins.kernels.simd import empty_aligned, padded_rows, popcount, trailing_zeros

count_and_find = numba.njit(lambda word: (popcount(word), trailing_zeros(word)))


@given(st.integers(1, 2**64 - 1))
def test_bits_are_counted_and_found_as_python_does(word):
    assert count_and_find(np.uint64(word)) == (word.bit_count(), (word & -word).bit_length() - 1)


def test_padded_rows_start_on_a_cache_line():
    rows = padded_rows(np.ones((3, 70)), fill=-1)
    assert rows.ctypes.data % 64 == 0
    np.testing.assert_array_equal(rows, [[1] * 70 + [-1] * 58] * 3)


@given(st.integers(1, 5000))
def test_a_kernel_gets_an_array_that_starts_on_a_cache_line(size):
    array = empty_aligned(size)
    assert (array.ctypes.data % 64, len(array)) == (0, size)
