"""Cuts backgrounds from the photographs that come with scikit-image and scikit-learn."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image, ImageOps

from bench_core.sdk import Array
from bench_plugins.datasets.files import packaged

PHOTOGRAPHS = (
    "skimage/data/astronaut.png",
    "skimage/data/brick.png",
    "skimage/data/camera.png",
    "skimage/data/chelsea.png",
    "skimage/data/coffee.png",
    "skimage/data/coins.png",
    "skimage/data/grass.png",
    "skimage/data/gravel.png",
    "skimage/data/motorcycle_left.png",
    "skimage/data/rocket.jpg",
    "sklearn/datasets/images/china.jpg",
    "sklearn/datasets/images/flower.jpg",
)
MIN_VARIANCE = 0.01  # Patches with less variance are not used.
# The weight of the histogram-equalised photograph. It sets the difficulty: see docs/data.md.
EQUALISED_PERCENT = 80


def patches(count: int, height: int, width: int, rng: np.random.Generator) -> Array:
    """Cuts grey patches from random places in random photographs, with values in [0, 1]."""
    sources = _sources(height, width)
    chosen, places = rng.integers(len(sources), size=count), rng.random(count)
    cut = np.empty((count, height, width), np.float32)
    for number, (windows, usable) in enumerate(sources):
        rows = chosen == number
        corners = usable[(places[rows] * len(usable)).astype(np.intp)]
        cut[rows] = windows[np.unravel_index(corners, windows.shape[:2])]
    return cut


@lru_cache(maxsize=1)
def _sources(height: int, width: int) -> list[tuple[Array, Array]]:
    """Returns, for each photograph, all its patches and the flat indices of the usable ones."""
    sources = []
    for name in PHOTOGRAPHS:
        pixels = _photograph(name, height, width)
        variance = _means(pixels**2, height, width) - _means(pixels, height, width) ** 2
        # At some sizes no patch has enough variance. The most varied ones are then used.
        required = min(MIN_VARIANCE, max(variance.max(), 0) / 2)
        usable = np.flatnonzero(variance >= required - 1e-9)
        sources.append((sliding_window_view(pixels.astype(np.float32), (height, width)), usable))
    return sources


def _photograph(name: str, height: int, width: int) -> Array:
    """Loads a photograph in grey, partly equalised and at least twice the size of a patch."""
    with Image.open(packaged(name)) as file:
        grey = file.convert("L")
    # Image.blend rounds differently since Pillow 13, which would change the data set.
    plain, equalised = np.asarray(grey, int), np.asarray(ImageOps.equalize(grey), int)
    blended = ((100 - EQUALISED_PERCENT) * plain + EQUALISED_PERCENT * equalised) // 100
    size = max(grey.width, 2 * width), max(grey.height, 2 * height)
    return np.asarray(Image.fromarray(blended.astype(np.uint8)).resize(size)) / 255


def _means(pixels: Array, height: int, width: int) -> Array:
    """Returns the mean of every patch, from a summed-area table."""
    sums = np.pad(pixels, (1, 0)).cumsum(axis=0).cumsum(axis=1)
    strips = sums[height:] - sums[:-height]
    return (strips[:, width:] - strips[:, :-width]) / (height * width)
