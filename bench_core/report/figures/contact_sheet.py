"""A sheet of labelled images, which `bench data show` draws for image data."""

import io
import math

import numpy as np
from matplotlib.figure import Figure

from bench_core.report.tables.text import one_line
from bench_core.sdk import Array

ACROSS = 10
LABEL_CHARACTERS = 14


def displayable(image: Array) -> Array:
    """An image of (channels, height, width) as `imshow` takes it: in colour if it has three."""
    return np.moveaxis(image, 0, -1) if len(image) == 3 else image.mean(axis=0)


def contact_sheet(images: Array, labels: list[str], title: str) -> bytes:
    """A PNG of images (samples, channels, height, width) in [0, 1], ten in a row."""
    across = max(1, min(ACROSS, len(images)))
    down = math.ceil(len(images) / across)
    width, height = max(across, 4), 1.2 * down + 0.45
    figure = Figure(figsize=(0.9 * width, 0.9 * height))
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    for index, (image, label) in enumerate(zip(images, labels, strict=True)):
        row, column = divmod(index, across)
        x, y = column + 0.5 + (width - across) / 2, 1.2 * row + 0.9
        half_y, half_x = 0.45 * np.array(image.shape[1:]) / max(image.shape[1:])
        extent = (x - half_x, x + half_x, y + half_y, y - half_y)
        axes.imshow(
            displayable(image), "gray", vmin=0, vmax=1, extent=extent, interpolation="nearest"
        )
        text = label if len(label) <= LABEL_CHARACTERS else label[: LABEL_CHARACTERS - 1] + "…"
        axes.text(x, y + 0.5, one_line(text), size=8, ha="center", va="top", parse_math=False)
    axes.text(width / 2, 0.22, one_line(title), ha="center", va="center", parse_math=False)
    axes.set(xlim=(0, width), ylim=(height, 0))
    out = io.BytesIO()
    figure.savefig(out, format="png", dpi=120, metadata={"Software": None})
    return out.getvalue()
