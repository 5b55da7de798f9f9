"""Decodes pictures, such as PNG and JPEG files, into one array for each split."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from bench_core.sdk import Array, UserError
from bench_plugins.datasets.arrays import LazyArray, stacked
from bench_plugins.datasets.images.layout import resized
from bench_plugins.datasets.images.scale import white_of_depth
from bench_plugins.datasets.limits import check_image_size
from bench_plugins.datasets.options import ReadOptions
from bench_plugins.datasets.spool import Spool

SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif"),
    *(".tif", ".tiff", ".webp", ".pbm", ".pgm", ".ppm"),
)
FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")


class Pictures:
    """Collects the pictures of all splits, which must agree in size, channels and depth."""

    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self._spool = Spool()
        self._first: tuple[object, tuple[int, ...]] | None = None  # its name and its size
        self._has_colour = False
        self._all_stored_as_colour = True
        self._dtypes: set[np.dtype] = set()
        self._top_of_16_bits = 0
        self.note = ""

    def add_file(self, file: Path) -> None:
        """Decodes a file, and adds it as the next picture."""
        try:
            with Image.open(file, formats=FORMATS) as picture:
                if getattr(picture, "is_animated", False) and not self.note:
                    self.note = f"Only the first page or frame is read of files like {file.name}."
                self._refuse_too_large(file, picture)
                ImageOps.exif_transpose(picture, in_place=True)
                self._add_upright(file, picture)
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            raise UserError(
                f"{file} cannot be read as an image ({error}). Correct or remove it."
            ) from error

    def add(self, name: object, picture: Image.Image) -> None:
        """Adds the next picture. `name` is what messages call it."""
        self._refuse_too_large(name, picture)
        self._add_upright(name, ImageOps.exif_transpose(picture))

    def _refuse_too_large(self, name: object, picture: Image.Image) -> None:
        """Needs only the header, so it is called before the pixels are decoded."""
        size = self.options.resize or picture.size
        check_image_size(name, (len(picture.getbands()[:3]), *size))

    def _add_upright(self, name: object, picture: Image.Image) -> None:
        self._all_stored_as_colour &= picture.mode in ("RGB", "RGBA")
        pixels = _decoded(name, picture, self.options.background)
        if len(pixels) == 3 and (pixels == pixels[0]).all():
            pixels = pixels[:1]
        if self.options.transpose:
            pixels = pixels.swapaxes(1, 2)
        if pixels.dtype == np.uint16:
            self._top_of_16_bits = max(self._top_of_16_bits, int(pixels.max()))
        if self.options.resize:
            pixels = resized(pixels, self.options.resize)
        self._check_size(name, pixels.shape[1:])
        self._has_colour |= len(pixels) == 3
        self._dtypes.add(pixels.dtype)
        self._spool.add(pixels)

    def splits(self, counts: Sequence[int]) -> list[LazyArray]:
        """Returns arrays of (samples, channels, height, width) with these numbers of samples."""
        channels = 3 if self._has_colour or self._all_stored_as_colour else 1
        shape = (channels, *self._spool[0].shape[1:])
        if len(self._dtypes) == 1:
            sample, dtype = self._spool.__getitem__, self._spool[0].dtype
        else:
            sample, dtype = self._on_the_8_bit_scale, np.dtype(np.float32)
        bounds = pairwise(accumulate(counts, initial=0))
        return [stacked(sample, range(start, end), shape, dtype) for start, end in bounds]

    def _on_the_8_bit_scale(self, index: int) -> Array:
        pixels = self._spool[index]
        if pixels.dtype == np.uint8:
            return pixels
        return pixels * (255 / white_of_depth(self._top_of_16_bits))

    def _check_size(self, name: object, size: tuple[int, ...]) -> None:
        self._first = self._first or (name, size)
        first_name, first_size = self._first
        if size != first_size:
            raise UserError(
                f"{name} is {size[1]} × {size[0]} pixels, but {first_name} is {first_size[1]} × "
                f"{first_size[0]}. Remove the one that differs, or give all pictures one size with "
                "--read resize=HEIGHT,WIDTH."
            )


def _decoded(name: object, picture: Image.Image, background: str) -> Array:
    """Returns the pixels as (channels, height, width), with 8 bits or, for grey, with 16."""
    if picture.mode == "F" or picture.mode.startswith("I"):
        values = np.asarray(picture)
        if picture.mode == "F" or values.min() < 0 or values.max() > 65535:
            raise UserError(f"{name} has 32-bit pixels, whose range is unknown. Save 8 or 16 bits.")
        return values.astype(np.uint16)[None]
    if picture.has_transparency_data:
        picture = _flattened(name, picture.convert("RGBA"), background)
    if picture.mode == "L":
        return np.asarray(picture)[None]
    return np.asarray(picture.convert("RGB")).transpose(2, 0, 1)


def _flattened(name: object, picture: Image.Image, background: str) -> Image.Image:
    flat = Image.alpha_composite(Image.new("RGBA", picture.size, background), picture)
    if _is_uniform(flat) and not _is_uniform(picture.getchannel("A")):
        other = "white" if background == "black" else "black"
        raise UserError(
            f"{name} is drawn in {background} on a transparent background, so it would be blank. "
            f"Put the pictures on {other} with --read background={other}."
        )
    return flat


def _is_uniform(picture: Image.Image) -> bool:
    return picture.getcolors(maxcolors=1) is not None
