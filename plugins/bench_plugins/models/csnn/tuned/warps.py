"""Random affine warps of training images. They move pixels and never make new values."""

import math

import numpy as np

from bench_core.sdk import Array
from bench_plugins.kernels.warps import warp

# The largest change of each kind at strength 1.
ROTATION = math.radians(15)
LOG_WIDTH = 0.2
LOG_HEIGHT = 0.13
SHEAR = 0.25
SHIFT = 0.05  # a share of the side


def randomly_warped(images: Array, strength: float, rng: np.random.Generator) -> Array:
    """Warps each image by its own affine map, whose parameters are drawn uniformly.

    Interpolation would smooth a noisy background and black corners would blank it, so that
    training images would differ from test images. So this takes the nearest pixel and mirrors
    the borders.
    """
    count, _, height, width = images.shape
    limits = np.array([ROTATION, LOG_WIDTH, LOG_HEIGHT, SHEAR, SHIFT * width, SHIFT * height])
    changes = rng.uniform(-strength, strength, (count, len(limits))) * limits
    angle, log_width, log_height, shear, right, down = changes.T
    cos, sin, wide, high = np.cos(angle), np.sin(angle), np.exp(log_width), np.exp(log_height)
    maps = np.array([[cos * high, sin * high, down], [shear - sin * wide, cos * wide, right]])
    return warp(images, maps.transpose(2, 0, 1), nearest=True, border="mirror")
