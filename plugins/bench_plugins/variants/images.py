"""Harder versions of any image data set.

`bg`, `bg_rand` and `rot` follow Larochelle, Erhan, Courville, Bergstra and Bengio, "An empirical
evaluation of deep architectures on problems with many factors of variation", ICML 2007.
"""

import numpy as np

from bench_core.sdk import Images
from bench_plugins.variants.photographs import patches


def bg(images: Images, rng: np.random.Generator) -> Images:
    """Puts a grey patch of a photograph behind each image. The brighter pixel is kept."""
    count, _, height, width = images.values.shape
    return Images(np.maximum(images.values, patches(count, height, width, rng)[:, None]))


def bg_rand(images: Images, rng: np.random.Generator) -> Images:
    """Puts uniform noise behind each image. The brighter pixel is kept."""
    return Images(np.maximum(images.values, rng.random(images.values.shape, np.float32)))


def noise(images: Images, rng: np.random.Generator, level: float) -> Images:
    """Adds Gaussian noise of standard deviation `level`, and clips to [0, 1]."""
    draws = rng.standard_normal(images.values.shape, np.float32)
    return Images(np.clip(images.values + level * draws, 0, 1))


def rot(images: Images, rng: np.random.Generator) -> Images:
    """Turns each image about its centre by a random angle, with bilinear sampling on black."""
    from bench_plugins.kernels.warps import warp  # It loads numba, which the others do not need.

    angles = rng.uniform(0, 2 * np.pi, len(images))
    cos, sin, zero = np.cos(angles), np.sin(angles), np.zeros(len(images))
    maps = np.stack([cos, sin, zero, -sin, cos, zero], axis=1).reshape(-1, 2, 3)
    return Images(warp(images.values, maps, border="black").clip(0, 1))
