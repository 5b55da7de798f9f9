"""Finds what the stored values of black and white are, and converts pixels to uint8 or float32."""

from dataclasses import dataclass

import numpy as np

from bench_core.sdk import Array, UserError
from bench_plugins.datasets.arrays import LazyArray

ROUNDING = 0.015  # Writing k / 255 with four decimals changes it by less than this many levels.
DIM = 32  # If the brightest grey level is below this, the scale may be wrong.
DEPTHS = (8, 10, 12, 14, 16)  # the numbers of bits that cameras store in 16


@dataclass(frozen=True)
class Scale:
    """How the stored values of a data set become pixels."""

    black: float
    white: float
    has_grey_levels: bool  # every value is one of the 256 grey levels
    note: str = ""

    def pixels(self, block: Array) -> Array:
        """Converts stored values to uint8 if that loses nothing, or else to float32 in [0, 1]."""
        if block.dtype == np.uint8 and (self.black, self.white) == (0, 255):
            return block
        fractions = (block.astype(np.float32) - self.black) / (self.white - self.black)
        if self.has_grey_levels:
            return np.rint(fractions * 255).astype(np.uint8)
        return fractions.clip(0, 1)


def find_scale(
    source: object, splits: list[LazyArray], pixel_range: tuple[float, float] | None
) -> Scale:
    """Finds one scale for all splits. It reads them whole, unless they are plain 8-bit images."""
    if pixel_range is None and all(map(_is_bright_uint8, splits)):
        return Scale(0, 255, has_grey_levels=True)
    is_deep = all(split.dtype.kind == "u" and split.dtype.itemsize == 2 for split in splits)
    black, highest = pixel_range or (0, 65535 if is_deep else 255)
    slack = 1e-5 * (highest - black) if pixel_range else 0  # Users give rounded bounds.
    tops = [_brightest(source, split, black - slack, highest + slack) for split in splits]
    note = ""
    if pixel_range:
        white = highest
    elif max(tops) <= 1 + 1e-6:
        white = 1
    elif is_deep:
        white = white_of_depth(max(tops))
        note = f"The 16-bit pixels are taken to go from 0 to {white:,}."
    else:
        white = 255
        _refuse_unclear_scale(source, splits, tops)
    top_level = 255 * (tops[0] - black) / (white - black)
    if top_level < DIM:
        note = f"The brightest pixel is only {top_level:.3g} of 255."
    has_grey_levels = all(_has_grey_levels(split, black, white) for split in splits)
    return Scale(black, white, has_grey_levels, note)


def white_of_depth(top: float) -> int:
    """Returns the value of white at the lowest usual depth that holds `top`, such as 4,095."""
    return next(2**bits - 1 for bits in DEPTHS if top < 2**bits)


def _is_bright_uint8(split: LazyArray) -> bool:
    return split.dtype == np.uint8 and any(block.max() >= DIM for block in split.blocks())


def _brightest(source: object, split: LazyArray, lowest: float, highest: float) -> float:
    """Returns the largest value of a split, whose values must all lie between these two."""
    top, start = lowest, 0
    for block in split.blocks():
        if not (block.min() >= lowest and block.max() <= highest):
            inside = (block >= lowest) & (block <= highest)
            place = np.unravel_index(np.argmin(inside), block.shape)
            raise UserError(
                f"{source}: image {start + place[0] + 1:,} of {len(split):,} has a pixel of "
                f"{block[place]:g}, which is out of range. {_advice(split)}"
            )
        top, start = max(top, float(block.max())), start + len(block)
    return top


def _advice(split: LazyArray) -> str:
    ends = np.array([(block.min(), block.max()) for block in split.blocks()], float)
    if not np.isfinite(ends).all():
        return "Correct or remove that image."
    return (
        "Pixels go from 0 to 255, or from 0 to 1. Remove that image if it is a stray one. "
        "If the images are normalised, give them without that step, or say which values are black "
        f"and white, as in --read pixel_range={ends.min():.6g},{ends.max():.6g}."
    )


def _refuse_unclear_scale(source: object, splits: list[LazyArray], tops: list[float]) -> None:
    """Refuses values that are too dark to be grey levels, and too bright to go from 0 to 1."""
    for split, top in zip(splits, tops, strict=True):
        if top < 16 and any((block % 1).any() for block in split.blocks()):
            raise UserError(
                f"{source}: the brightest pixel is {' and '.join(f'{top:g}' for top in tops)}, so "
                "the scale is unclear. Scale every split to 0 to 255, or every split to 0 to 1, "
                "or say which values are black and white with --read pixel_range=BLACK,WHITE."
            )


def _has_grey_levels(split: LazyArray, black: float, white: float) -> bool:
    if split.dtype.kind != "f" and black == 0 and white in (1, 255):
        return True
    for block in split.blocks():
        levels = (block.astype(np.float32) - black) * (255 / (white - black))
        if np.abs(levels - np.rint(levels)).max() > ROUNDING:
            return False
    return True
