"""Makes the images of a named set. An image's variant depends on its row in the split alone."""

import zlib
from typing import Any

import numpy as np

from bench_core.cache import remember
from bench_core.data.base import Base, Split
from bench_core.data.names import Recipe, Step
from bench_core.data.subsets import rank_in_class
from bench_core.files import digest
from bench_core.registry.loader import imported, verify
from bench_core.sdk import Array, Images

CHUNK = 4000
_made: dict[str, Array] = {}
KEPT_SPLITS = 8


def images_of(recipe: Recipe, base: Base, split: Split, rows: Array | None = None) -> Images:
    """These rows of a split, or all. A mixture deals each class out over its shares in turn."""
    labels = base.labels[split]
    rows = np.arange(len(labels)) if rows is None else rows
    pixels = _varied(base, split, recipe.shares[0])[rows]
    if len(recipe.shares) > 1:
        turn = (rank_in_class(labels[rows]) + labels[rows]) % len(recipe.shares)
        for index, steps in enumerate(recipe.shares[1:], 1):
            pixels[turn == index] = _varied(base, split, steps)[rows[turn == index]]
    return _as_images(pixels)


def apply(step: Step, data: Any, *stream: int) -> Any:
    """Runs a variant, with a generator that depends on its name and `stream` alone."""
    rng = np.random.default_rng([zlib.crc32(step.name.encode()), *stream])
    verify(step.code)
    with imported(step.code) as variant:
        return variant(data, rng) if step.level is None else variant(data, rng, step.level)


def _as_images(pixels: Array) -> Images:
    return Images(np.divide(pixels, 255, dtype=np.float32) if pixels.dtype == np.uint8 else pixels)


def _varied(base: Base, split: Split, steps: tuple[Step, ...]) -> Array:
    if not steps:
        return base.images[split]

    def make() -> Array:
        pixels = base.images[split].copy()
        for start in range(0, len(pixels), CHUNK):
            images = _as_images(pixels[start : start + CHUNK])
            for position, step in enumerate(steps):
                images = apply(step, images, split == "test", start, position)
            values = images.values.clip(0, 1)
            pixels[start : start + CHUNK] = (
                np.rint(values * 255) if pixels.dtype == np.uint8 else values
            )
        return pixels

    key = digest(base.digests[split], split, [(str(step), step.code.key) for step in steps])
    _made[key] = _made.pop(key) if key in _made else remember("images", key, make)
    if len(_made) > KEPT_SPLITS:
        del _made[next(iter(_made))]
    return _made[key]
