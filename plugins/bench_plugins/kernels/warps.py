"""Affine warps of images, for the models that train on changed copies and for rotated data."""

from typing import Literal

import numpy as np

from bench_core.sdk import Array
from bench_plugins.kernels.jit import kernel

_BORDERS = ("edge", "mirror", "black")
_MIRROR, _BLACK = _BORDERS.index("mirror"), _BORDERS.index("black")

u64 = np.uint64


def warp(
    images: Array,
    maps: Array,
    *,
    nearest: bool = False,
    border: Literal["edge", "mirror", "black"] = "edge",
) -> Array:
    """Warps each image by its own affine map. The result has the shape and type of `images`.

    Parameters
    ----------
    images
        An array of (samples, channels, height, width).
    maps
        An array of (samples, 2, 3). The pixel that lies (down, right) of the centre is filled from
        the place ``map @ (down, right, 1)``, which is also in pixels from the centre.
    nearest
        Whether to take the nearest pixel. Otherwise the four around the place are interpolated.
    border
        What lies outside an image: its edge pixels, its mirror image, or zeros.

    Examples
    --------
    >>> one_to_the_right = np.array([[[1, 0, 0], [0, 1, -1]]])
    >>> print(warp(np.array([[[[1.0, 2, 3]]]]), one_to_the_right, border="black").ravel())
    [0. 1. 2.]
    """
    if maps.shape != (len(images), 2, 3):
        raise ValueError(f"{len(images)} images need as many maps of 2 × 3, but got {maps.shape}.")
    images, maps = np.ascontiguousarray(images), np.ascontiguousarray(maps, np.float64)
    return _warp(images, maps, nearest, _BORDERS.index(border))


@kernel()
def _warp(images: Array, maps: Array, nearest: bool, border: int) -> Array:
    count, channels, height, width = images.shape
    planes = images.reshape(count, channels, height * width)
    result = np.zeros_like(planes)
    corners = 1 if nearest else 4
    sources = np.empty((corners, height * width), np.uint32)
    shares = np.empty((corners, height * width), np.float32)
    for sample in range(count):
        _find_sources(maps[sample], height, width, border, sources, shares)
        for channel in range(channels):
            plane, out = planes[sample, channel], result[sample, channel]
            if nearest:
                for pixel in range(len(out)):
                    if shares[0, pixel]:
                        out[pixel] = plane[sources[0, pixel]]
                continue
            for pixel in range(len(out)):
                total = np.float32(0)
                for corner in range(4):
                    total += shares[corner, pixel] * plane[sources[corner, pixel]]
                out[pixel] = total
    return result.reshape(images.shape)


@kernel()
def _find_sources(
    matrix: Array, height: int, width: int, border: int, sources: Array, shares: Array
) -> None:
    """Lists the one or four pixels from which each pixel is filled, and the share of each."""
    middle_y, middle_x = (height - 1) / 2, (width - 1) / 2
    nearest = len(sources) == 1
    for corner in range(len(sources)):
        below, beside = divmod(corner, 2)
        for row in range(height):
            down = row - middle_y
            first_y = middle_y + matrix[0, 0] * down + matrix[0, 2]
            first_x = middle_x + matrix[1, 0] * down + matrix[1, 2]
            step_y, step_x = matrix[0, 1], matrix[1, 1]
            for column in range(width):
                y = first_y + step_y * (column - middle_x)
                x = first_x + step_x * (column - middle_x)
                if nearest:
                    from_y, from_x, share = np.rint(y), np.rint(x), 1.0
                else:
                    from_y, from_x = np.floor(y) + below, np.floor(x) + beside
                    share = (1 - abs(y - from_y)) * (1 - abs(x - from_x))
                inside_y, inside_x = _inside(from_y, height, border), _inside(from_x, width, border)
                if border == _BLACK and (inside_y != from_y or inside_x != from_x):
                    share = 0.0
                pixel = u64(row * width + column)
                sources[corner, pixel] = np.int32(inside_y * width + inside_x)
                shares[corner, pixel] = share


@kernel(forceinline=True)
def _inside(place: float, size: int, border: int) -> float:
    """The row or column of the image that stands for `place`, which may lie outside."""
    if border == _MIRROR:
        place -= 2 * size * np.floor(place / (2 * size))
        place = min(place, 2 * size - 1 - place)
    return min(place, size - 1.0) if place > 0 else 0.0
