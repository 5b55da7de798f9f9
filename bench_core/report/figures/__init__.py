"""The figures, as PDF and PNG. Each file's metadata holds its caption."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib.style
from matplotlib.layout_engine import ConstrainedLayoutEngine

from bench_core.report.figures import curves, matrices, sample_trace, tradeoffs, training
from bench_core.report.figures.style import STYLE, Drawing
from bench_core.report.tables.groups import SeedGroups

KINDS = (
    curves.draw,
    tradeoffs.draw,
    matrices.heat_maps,
    training.curves,
    training.searches,
    matrices.confusions,
    sample_trace.draw,
)


@contextmanager
def _styled() -> Iterator[None]:
    """Applies our style in place of the user's own matplotlib settings."""
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


class Picture:
    """A finished figure, with its name, its caption and its PNG file.

    Its layout is computed once and then fixed. Otherwise matplotlib would draw the figure twice
    each time that it is saved.
    """

    def __init__(self, drawing: Drawing) -> None:
        self.name, self.caption, self._figure = drawing
        self.inches = self._figure.get_figwidth()
        with _styled():
            self._figure.set_layout_engine(None)
            ConstrainedLayoutEngine().execute(self._figure)
        self.png = self._saved("png", without="Software")

    def pdf(self) -> bytes:
        return self._saved("pdf", without="CreationDate")

    def _saved(self, kind: str, without: str) -> bytes:
        out = io.BytesIO()
        with _styled():
            self._figure.savefig(out, format=kind, metadata={"Title": self.caption, without: None})
        return out.getvalue()


def pictures(grid: SeedGroups) -> list[Picture]:
    """Every figure that the results allow. A declared one replaces an automatic one of its name."""
    drawings: dict[str, Drawing] = {}
    with _styled():
        for draw in KINDS:
            for drawing in draw(grid):
                drawings.setdefault(drawing.name, drawing)
        return list(map(Picture, drawings.values()))
