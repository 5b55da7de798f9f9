"""Extends a training set with shifted, rotated and scaled copies."""

import numpy as np
from scipy.ndimage import affine_transform

from bench_core.sdk import Array

MAX_SHIFT = 0.05  # of the image's side
MAX_DEGREES = 10.0
MAX_ZOOM = 0.1


def distort(image: Array, rng: np.random.Generator) -> Array:
    """A (channels, height, width) image under one random map, with its border pixels extended."""
    sides = np.array(image.shape[1:])
    draws = rng.uniform(-1, 1, 4)
    angle = np.radians(MAX_DEGREES * draws[0])
    cos, sin = np.cos(angle), np.sin(angle)
    matrix = np.array([[cos, -sin], [sin, cos]]) / (1 + MAX_ZOOM * draws[1])
    centre = (sides - 1) / 2
    offset = centre - matrix @ (centre + MAX_SHIFT * sides * draws[2:])
    return np.array(
        [affine_transform(plane, matrix, offset, order=1, mode="nearest") for plane in image]
    )


def extended(images: Array, copies: int, rng: np.random.Generator) -> Array:
    """The images, and then `copies` rounds of their distortions in the same order."""
    result = np.tile(images, (1 + copies, 1, 1, 1))
    for image in result[len(images) :]:
        image[:] = distort(image, rng)
    return result
