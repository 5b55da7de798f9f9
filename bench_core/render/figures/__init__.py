"""The figures, as PDF and PNG. Each file's metadata holds its caption."""

import io
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import matplotlib.style

from bench_core.render.figures import curves, matrices, operations, way
from bench_core.render.figures.style import STYLE, Drawing
from bench_core.table.report import Report


@dataclass(frozen=True)
class Picture:
    """A finished figure."""

    name: str
    caption: str
    inches: float  # its width
    png: bytes
    pdf: bytes


def _drawings(report: Report) -> Iterator[Drawing]:
    for draw in (curves.draw, matrices.heat_maps, operations.draw, matrices.confusions, way.draw):
        yield from draw(report.grid)


def _saved(drawing: Drawing) -> Picture:
    name, caption, figure = drawing
    png, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", metadata={"Title": caption, "Software": None})
    figure.set_layout_engine("none")  # it is laid out now
    figure.savefig(pdf, format="pdf", metadata={"Title": caption, "CreationDate": None})
    return Picture(name, caption, figure.get_figwidth(), png.getvalue(), pdf.getvalue())


@lru_cache(1)  # the HTML page shows the same ones
def pictures(report: Report) -> list[Picture]:
    """Every figure that the results allow, whatever the user's own matplotlib settings are."""
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        return [_saved(drawing) for drawing in _drawings(report)]


def files(report: Report) -> dict[str, bytes]:
    made: dict[str, bytes] = {}
    for one in pictures(report):
        made |= {f"-figures/{one.name}.pdf": one.pdf, f"-figures/{one.name}.png": one.png}
    return made
