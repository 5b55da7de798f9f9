"""Arranges stored images as (channels, height, width), and resizes them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from bench_core.sdk import Array, Batch, BatchedSplits, UserError
from bench_plugins.datasets.arrays import LazyArray, Part, stacked
from bench_plugins.datasets.images.scale import find_scale
from bench_plugins.datasets.limits import check_image_size
from bench_plugins.datasets.options import ReadOptions
from bench_plugins.datasets.splits import batched_splits, noted
from bench_plugins.datasets.spool import Spool


def as_images(source: object, parts: list[Part], options: ReadOptions) -> BatchedSplits:
    """Gives the training split, and any test split, one layout and one scale."""
    layouts = [find_layout(source, part.samples.shape[1:], options) for part in parts]
    for part in parts:
        if part.samples.dtype.kind not in "buif":
            raise UserError(f"{source}: images must be numbers, not {part.samples.dtype}.")
    if layouts[0].shape != layouts[-1].shape:
        raise UserError(
            f"{source}: training images are {layouts[0].shape} and test images are "
            f"{layouts[-1].shape}, as (channels, height, width). Give them one shape, as with "
            "--read resize=HEIGHT,WIDTH."
        )
    check_image_size(source, layouts[0].shape)
    scale = find_scale(source, [part.samples for part in parts], options.pixel_range)

    def batches(part: Part, layout: Layout) -> Iterable[Batch]:
        return part.batches(lambda block: layout.arranged(scale.pixels(block)))

    splits = batched_splits(map(batches, parts, layouts))
    splits = replace(splits, pixel_range=(scale.black, scale.white))
    return noted(splits, *(part.note for part in parts), scale.note)


@dataclass(frozen=True)
class Layout:
    """How one stored image becomes (channels, height, width)."""

    stored: tuple[int, ...]  # three sides
    axes: tuple[int, ...]  # the places in `stored` of the channels, the height and the width
    size: tuple[int, int] | None  # the height and width to resize to

    @property
    def shape(self) -> tuple[int, ...]:
        channels, height, width = (self.stored[axis] for axis in self.axes)
        return channels, *(self.size or (height, width))

    def arranged(self, block: Array) -> Array:
        """Arranges a block of stored images."""
        images = block.reshape(-1, *self.stored).transpose(0, *(axis + 1 for axis in self.axes))
        if self.size and images.shape[1:] != self.shape:
            return np.stack([resized(image, self.size) for image in images])
        return np.ascontiguousarray(images)


def stored_shape(
    source: object, found: tuple[int, ...], given: tuple[int, ...] | None
) -> tuple[int, ...]:
    """Returns the shape that the user gave for flat rows, or else the shape found in the file."""
    if given is None:
        return found
    if math.prod(given) != math.prod(found):
        raise UserError(
            f"{source}: an image or a time step has {math.prod(found):,} values, but the shape "
            f"{given} has {math.prod(given):,}."
        )
    sides = [side for side in found if side > 1]
    if len(sides) > 1 and sides != [side for side in given if side > 1]:
        raise UserError(
            f"{source}: the values are stored with the shape {found}, so the shape {given} would "
            "scramble them. That option is for flat rows."
        )
    return given


def find_layout(source: object, stored: tuple[int, ...], options: ReadOptions) -> Layout:
    """Returns the layout of images that are each stored with this shape."""
    stored = stored_shape(source, stored, options.shape)
    if options.shape is None and len(stored) == 1 and stored[0]:
        stored = _square(source, stored[0])
    if len(stored) not in (1, 2, 3) or 0 in stored:
        raise UserError(f"{source}: an image has the shape {stored}. It needs 1 to 3 sides.")
    if len(stored) < 3:
        missing_sides = (1,) * (3 - len(stored))
        stored, channels = (*missing_sides, *stored), "first"
    else:
        channels = options.channels or _channel_end(source, stored)
    channel, row, column = (0, 1, 2) if channels == "first" else (2, 0, 1)
    if options.transpose:
        row, column = column, row
    return Layout(stored, (channel, row, column), options.resize)


def square_shape(width: int) -> tuple[int, int, int] | None:
    """Returns the square image, grey or colour, that a flat row of this many values holds."""
    for channels in (1, 3):
        side = math.isqrt(width // channels)
        if side and channels * side * side == width:
            return channels, side, side
    return None


def _square(source: object, width: int) -> tuple[int, int]:
    shape = square_shape(width)
    if shape is None:
        raise UserError(
            f"{source}: rows of {width:,} values do not form a square image. Give their shape with "
            f"--read shape=HEIGHT,WIDTH, or keep them flat with --read shape=1,{width}."
        )
    channels, side, _ = shape
    if channels == 3:
        raise UserError(
            f"{source}: rows of {width:,} values could be colour images stored plane by plane "
            f"(--read shape=3,{side},{side}) or pixel by pixel (--read shape={side},{side},3). "
            "Say which."
        )
    return side, side


def _channel_end(source: object, shape: tuple[int, ...]) -> str:
    """Says which end has the channels: the one of length 1 or 3, or else the shorter one."""
    first, last = shape[0], shape[-1]
    if first == last > 1:
        raise UserError(
            f"{source}: in images of shape {shape} the channels could be first or last. "
            "Say which with --read channels=first or --read channels=last."
        )
    if (first in (1, 3)) != (last in (1, 3)):
        return "first" if first in (1, 3) else "last"
    return "first" if first <= last else "last"


def stacked_samples(samples: Iterable[tuple[object, object]], options: ReadOptions) -> LazyArray:
    """Joins arrays that come one by one, each with the name that messages call it by.

    With the option `resize`, each is also arranged as (channels, height, width) and resized.
    """
    spool, dtypes = Spool(), set()
    first_name, shape = None, ()
    for name, sample in samples:
        if not isinstance(sample, np.ndarray) or sample.dtype.kind not in "buif":
            raise UserError(f"{name} is not a plain array of numbers.")
        if options.resize:
            layout = find_layout(name, sample.shape, options)
            sample = layout.arranged(sample[None])[0]
        if first_name is None:
            first_name, shape = name, sample.shape
        if sample.shape != shape:
            raise UserError(
                f"{name} has the shape {sample.shape}, but the first has {shape} ({first_name}). "
                "Give them one shape. For images, the option resize does that: use "
                "--read resize=HEIGHT,WIDTH, or read={'resize': (HEIGHT, WIDTH)} in Python."
            )
        spool.add(sample)
        dtypes.add(sample.dtype)
    return stacked(spool.__getitem__, range(len(spool)), shape, np.result_type(*dtypes))


def resized(image: Array, size: tuple[int, int]) -> Array:
    """Stretches (channels, height, width) to this height and width, smoothing as it shrinks."""
    from PIL import Image  # It is slow to import, and arrays seldom need it.

    height, width = size
    planes = []
    for plane in image if image.dtype == np.uint8 else image.astype(np.float32):
        planes.append(Image.fromarray(plane).resize((width, height), Image.Resampling.BILINEAR))
    pixels = np.stack([np.asarray(plane) for plane in planes]).clip(image.min(), image.max())
    if image.dtype.kind != "f":
        pixels = np.rint(pixels)
    return pixels.astype(image.dtype)
