"""Extends a training set with shifted, rotated and scaled copies."""

import numpy as np

from bench_core.sdk import Array
from bench_plugins.kernels.warps import warp

MAX_SHIFT = 0.05  # of the image's side
MAX_DEGREES = 10.0
MAX_ZOOM = 0.1


class AugmentedImages:
    """The images, followed by `copies` distorted copies of the whole set.

    Indexing gives flat rows. A copy is made each time it is asked for, so it takes no memory.
    """

    def __init__(self, images: Array, copies: int, rng: np.random.Generator) -> None:
        self.images = images
        draws = rng.uniform(-1, 1, (4, copies * len(images)))
        angle, zoom = np.radians(MAX_DEGREES * draws[0]), 1 + MAX_ZOOM * draws[1]
        cos, sin = np.cos(angle) / zoom, np.sin(angle) / zoom
        turns = np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1)
        shifts = MAX_SHIFT * np.array(images.shape[2:]) * draws[2:].T
        self.maps = np.concatenate([turns, -turns @ shifts[..., None]], axis=2)

    def __len__(self) -> int:
        return len(self.images) + len(self.maps)

    def __getitem__(self, rows: Array) -> Array:
        batch = self.images[rows % len(self.images)]
        copied = rows >= len(self.images)
        batch[copied] = warp(batch[copied], self.maps[rows[copied] - len(self.images)])
        return batch.reshape(len(rows), -1)
