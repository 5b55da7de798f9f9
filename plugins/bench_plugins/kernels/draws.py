"""Random numbers inside kernels, from the generator SplitMix64.

The generator's `state` is an array that holds one uint64, and each draw changes it. To give sample
i its own random numbers, use ``seeds[i : i + 1]`` of the array that `sample_seeds` returns.

Examples
--------
>>> state = np.array([7], np.uint64)
>>> [below(state, 10) for _ in range(3)]
[3, 0, 9]
"""

import numpy as np

from bench_core.sdk import Array
from bench_plugins.kernels.jit import kernel

INCREMENT = np.uint64(0x9E3779B97F4A7C15)  # what each draw adds to the state


@kernel(inline="always")
def bits(state: Array) -> np.uint64:
    """Returns the next 64 random bits."""
    state[0] += INCREMENT
    return scrambled(state[0])


@kernel(inline="always")
def scrambled(z: np.uint64) -> np.uint64:
    """Returns the random bits that belong to one value of the state."""
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@kernel(inline="always")
def uniform(state: Array) -> float:
    """Returns a random number from [0, 1)."""
    return float(np.int64(bits(state) >> np.uint64(11))) * 2.0**-53


@kernel(inline="always")
def below(state: Array, bound: int) -> int:
    """Returns a random integer from 0 to `bound` - 1."""
    return int(uniform(state) * bound)
