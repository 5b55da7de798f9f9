"""The examples in the docstrings of the shared kernels run."""

import doctest

import pytest

from bench_plugins.kernels import draws, portable, simd, trains, vectors, warps
from bench_plugins.models import checks


@pytest.mark.parametrize("module", [draws, portable, simd, trains, vectors, warps, checks])
def test_the_examples_run(module):
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed
