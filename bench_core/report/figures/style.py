"""What the figures share: fonts, colours, grids of panels and legends."""

import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any, Final, NamedTuple, TypeVar

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from bench_core.report.tables import captions
from bench_core.report.tables.groups import SeedGroup, SeedGroups
from bench_core.report.tables.measures import Measure
from bench_core.report.tables.text import one_line, sentence

Item = TypeVar("Item")
# Okabe and Ito's colours, which colour-blind readers tell apart. Markers differ too, for print.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "os^Dv<>PXph"
DASHES: Final = ("-", "--", ":", "-.")
WIDTH = 7.0  # inches: two columns of a paper
ONE_COLUMN = (2.45, 1.7)  # the size of a panel whose figure fills one column of a paper
MAX_LINES = 2 * len(COLOURS)  # in one figure; no two have the same colour and marker
MAX_PAGES = 4  # of one kind of figure
STYLE = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.titley": 1.0,  # or each drawing measures every panel again to place its title
    "figure.labelsize": 8,
    "figure.titlesize": 9,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 7.5,
    "legend.columnspacing": 1.0,
    "legend.handlelength": 1.8,
    "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.3,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "grid.color": "0.9",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "text.parse_math": False,  # a name with $ stays as typed
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "figure.constrained_layout.h_pad": 0.06,
    "figure.dpi": 200,
}


class Drawing(NamedTuple):
    """A figure that is not yet saved. Its name is that of its files."""

    name: str
    caption: str
    figure: Figure


def caption(grid: SeedGroups, groups: Sequence[SeedGroup], title: str, *more: str) -> str:
    """A figure's title, its data, and further sentences. Empty sentences are ignored."""
    sentences = [sentence(title), captions.data(grid, groups), *more]
    sentences.append(captions.figure_notes(grid, groups))
    return one_line(" ".join(text.strip() for text in sentences if text))


def with_unit(axis: Axis, measure: Measure) -> None:
    """Labels the ticks of a cost with its unit and a prefix, as tables do."""
    formatter = EngFormatter(measure.unit, sep=" " if measure.unit else "")
    axis.set_major_formatter(lambda value, _: formatter(value * measure.factor))


def line_style(index: int) -> dict[str, Any]:
    """The colour and marker of a line."""
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def style_indices(grid: SeedGroups, lines: Sequence[SeedGroup]) -> list[int]:
    """The argument of `line_style` for each line of a figure, given one group of each.

    A model looks the same in every figure if it has one line and there are enough colours.
    """
    models = list(dict.fromkeys(model.name for model in grid.info.models))
    numbers = [models.index(group.model.name) for group in lines]
    if len(models) <= len(COLOURS) and len(set(numbers)) == len(numbers):
        return numbers
    return list(range(len(lines)))


def wrapped(text: str, width: int) -> str:
    """The text in at most three lines of `width` characters."""
    return textwrap.fill(one_line(text), width, max_lines=3, placeholder="…")


def file_name(text: str) -> str:
    """The text as a part of a file's name, without characters that could be unsafe there."""
    return re.sub(r"[^A-Za-z0-9_]+", "-", text).strip("-")[:60]


def pages(
    name: str, items: Sequence[Item], per_page: int
) -> Iterator[tuple[str, str, Sequence[Item]]]:
    """Splits the items into pages, and yields each page's name, caption ending and items."""
    count = math.ceil(len(items) / per_page)
    for page in range(min(count, MAX_PAGES)):
        part = f" Part {page + 1} of {count}." if count > 1 else ""
        rest = " The other parts are not drawn." if page + 1 == MAX_PAGES < count else ""
        shown = items[page * per_page : (page + 1) * per_page]
        yield f"{name}-{page + 1}" if page else name, part + rest, shown


def panels(
    count: int, across: int, size: tuple[float, float], sharey: bool = False
) -> tuple[Figure, list[Axes]]:
    """Makes a figure of `count` panels. Each has about this size in inches, if the page allows."""
    across = min(across, count)
    down = math.ceil(count / across)
    width = min(WIDTH, size[0] * across + 1.0)
    figure = Figure(figsize=(width, size[1] * down + 0.7), layout="constrained")
    axes = list(figure.subplots(down, across, squeeze=False, sharey=sharey).flat)
    for unused in axes[count:]:
        unused.remove()
    return figure, axes[:count]


def legend(figure: Figure, entries: Sequence[tuple[Artist, str]]) -> None:
    """Adds a legend above the panels, and makes the figure taller to hold it."""
    labels = [wrapped(label, 45) for _, label in entries]
    lengths = [max(map(len, label.split("\n"))) for label in labels]
    for rows in range(1, len(labels) + 1):
        columns = np.array_split(lengths, math.ceil(len(labels) / rows))
        if sum(0.36 + 0.06 * column.max() for column in columns) <= figure.get_figwidth() - 0.1:
            break
    lines = rows * max(label.count("\n") + 1 for label in labels)
    figure.set_figheight(figure.get_figheight() + 0.14 * lines)
    handles = [handle for handle, _ in entries]
    figure.legend(handles, labels, loc="outside upper center", ncols=len(columns))
