"""Limits on the size of data. Readers check them before they allocate memory."""

import math
from collections.abc import Sequence
from pathlib import Path

from bench_core.sdk import UserError

MAX_SAMPLES = 10_000_000  # Their labels are held in memory.
MAX_IMAGE_VALUES = 1024 * 1024  # channels × height × width
MAX_STORED_VALUES = 64 * MAX_IMAGE_VALUES  # in one sample, before it is resized
MAX_BYTES = 2 * 1024**3  # for data that cannot be read one batch at a time
MAX_TEXT_BYTES = 4 * 1024**3
MAX_LINE_CHARACTERS = 32 * MAX_IMAGE_VALUES


def check_size(source: object, shape: Sequence[int]) -> None:
    """Refuses a stored array of this shape, with a sample in each row, if it is past a limit."""
    count, values = math.prod(shape[:1]), math.prod(shape[1:])
    if count > MAX_SAMPLES:
        raise UserError(
            f"{source} is too large: it has {count:,} samples, and the limit is {MAX_SAMPLES:,}."
        )
    if values > MAX_STORED_VALUES:
        raise UserError(
            f"{source} is too large: a sample has {values:,} values, and the limit is "
            f"{MAX_STORED_VALUES:,}."
        )


def check_image_size(source: object, shape: Sequence[int]) -> None:
    """Refuses an image that is too large to be given to a model."""
    if (values := math.prod(shape)) > MAX_IMAGE_VALUES:
        raise UserError(
            f"{source} is too large: it has {values:,} values in an image, and the limit is "
            f"{MAX_IMAGE_VALUES:,}. Shrink the images with --read resize=HEIGHT,WIDTH."
        )


def check_memory(source: object, size: int) -> None:
    """Refuses values of `size` bytes that would have to be in memory all at once."""
    if size > MAX_BYTES:
        raise UserError(
            f"{source} is too large: it reaches {size / 1024**3:.2f} GiB of values, and the limit "
            f"is {MAX_BYTES / 1024**3:g} GiB. An .npy or .npz file has no such limit, if it is "
            "saved from numpy.ascontiguousarray(images)."
        )


def check_text_size(file: Path) -> None:
    """Refuses a text file by its length, since it has no header that counts its rows."""
    if (size := file.stat().st_size) > MAX_TEXT_BYTES:
        raise UserError(
            f"{file} is too large: it has {size / 1024**3:.2f} GiB of text, and the limit is "
            f"{MAX_TEXT_BYTES / 1024**3:g} GiB. Save the images as uint8 in an .npz file."
        )
