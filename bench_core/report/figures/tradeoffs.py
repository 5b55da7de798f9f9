"""Accuracy against a cost, such as operations, energy or time steps."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from bench_core.report.figures import style
from bench_core.report.figures.style import Drawing, line_style
from bench_core.report.tables import captions
from bench_core.report.tables.dimensions import Dimensions
from bench_core.report.tables.groups import SeedGroup, SeedGroups, grouped
from bench_core.report.tables.text import listing
from bench_core.suite.layout import FigureSpec

AUTOMATIC = ("operations", "energy", "steps")
X_LABELS = {
    "operations": "Effective operations per sample (MACs + ACs)",
    "energy": "Estimated energy per sample",
}
LOG_RANGE = 10  # an axis is logarithmic if its largest value is so many times its smallest
MAX_TICKS = 8


class Point(NamedTuple):
    x: float
    y: float
    sd: float


def draw(grid: SeedGroups) -> Iterator[Drawing]:
    """The declared figures with a measure along x, followed by the automatic ones."""
    declared = [spec for spec in grid.layout.figure if not spec.x_is_dimension]
    for spec in declared:
        yield from _drawings(grid, spec, least=1)
    for name in AUTOMATIC:
        if all(spec.x != name for spec in declared):
            yield from _drawings(grid, FigureSpec(name=name, x=name), least=2)


def _drawings(grid: SeedGroups, spec: FigureSpec, least: int) -> Iterator[Drawing]:
    """Nothing is drawn unless the points lie at `least` different values of x."""
    typical, points = grid.typical(spec.only), {}
    for group in typical:
        x, stats = group.mean(spec.x), group.stats(spec.show)
        if x is not None and x > 0 and stats:
            mean, sd = stats
            points[group] = Point(x, mean, sd or 0.0)
    if len({point.x for point in points.values()}) < least:
        return
    lines = list(_lines(grid, spec, list(points)).items())
    for name, part, page in style.pages(spec.name, lines, style.MAX_LINES):
        figure, (plot,) = style.panels(1, 1, style.ONE_COLUMN)
        entries: list[tuple[Artist, str]] = []
        numbers = style.style_indices(grid, [groups[0] for _, groups in page])
        for number, (label, groups) in zip(numbers, page, strict=True):
            xs, ys, sds = zip(*sorted(points[group] for group in groups), strict=True)
            # If two parameters are swept, the settings have no order that a line could show.
            joined = len(groups) > 1 and _swept_among(groups) <= 1
            appearance = {
                "linestyle": "-" if joined else "none",
                "markersize": 4.5,
                **line_style(number),
            }
            plot.errorbar(xs, ys, sds, elinewidth=0.8, **appearance)
            entries.append((Line2D([], [], **appearance), label))
        _x_axis(plot, grid, spec.x, sorted({points[g].x for _, groups in page for g in groups}))
        plot.set_ylabel(grid.heading(spec.show))
        if grid.measures[spec.show].unit:
            style.with_unit(plot.yaxis, grid.measures[spec.show])
        plot.grid()
        style.legend(figure, entries)
        left_out = [group for group in typical if group not in points]
        yield Drawing(name, _caption(grid, spec, list(points), left_out) + part, figure)


def _swept_among(groups: Sequence[SeedGroup]) -> int:
    """How many parameters differ between these settings of one model."""
    first = groups[0].model.swept
    differing = set()
    for group in groups:
        differing |= {name for name in first if group.model.swept.get(name) != first[name]}
    return len(differing)


def _lines(
    grid: SeedGroups, spec: FigureSpec, groups: Sequence[SeedGroup]
) -> dict[str, list[SeedGroup]]:
    """The groups of each entry of the legend.

    Each setting of a swept model has an entry of its own. They share one entry if x is the number
    of time steps, or if there are more settings than colours.
    """
    dimensions = Dimensions(grid, ["model"], spec.only)
    same_data = len({group.condition for group in groups}) == 1
    apart = spec.x != "steps" and len(groups) <= len(style.COLOURS)

    def label(group: SeedGroup) -> str:
        details = [dimensions.value(group, "setting").text if apart else ""]
        details.append("" if same_data else captions.condition(grid, group))
        name, rest = grid.names.model(group.model), ", ".join(filter(None, details))
        return f"{name} ({rest})" if rest else name

    return grouped(groups, label)


def _x_axis(plot: Axes, grid: SeedGroups, measure: str, values: Sequence[float]) -> None:
    default = X_LABELS.get(measure, grid.measures[measure].heading)
    plot.set_xlabel(style.wrapped(grid.layout.labels.get(measure, default), 50))
    low, high = values[0], values[-1]
    if high >= LOG_RANGE * low:
        plot.set(xscale="log", xlim=(low / 1.5, high * 1.5))
        plot.xaxis.set_major_locator(LogLocator(subs=(1,) if high > 100 * low else (1, 3)))
        plot.xaxis.set_minor_formatter(NullFormatter())
    else:
        plot.xaxis.set_major_locator(MaxNLocator(5, integer=measure == "steps"))
    if measure == "steps" and len(values) <= MAX_TICKS and all(x == round(x) for x in values):
        plot.set_xticks(values)
        plot.minorticks_off()
    style.with_unit(plot.xaxis, grid.measures[measure])


def _caption(
    grid: SeedGroups, spec: FigureSpec, drawn: list[SeedGroup], left_out: list[SeedGroup]
) -> str:
    measure = grid.measures[spec.x]
    title = spec.title or f"{grid.heading(spec.show)} against {measure.heading.lower()}"
    sentences = [
        captions.seeds(drawn, "Mean ± standard deviation"),
        captions.fixed_settings(grid, drawn, spec.only),
        *measure.notes,
    ]
    if caveat_of := measure.caveat:
        for caveat, groups in grouped(drawn, lambda g: caveat_of(g.ok[0])).items():
            names = listing(grid.names.model(group.model) for group in groups)
            sentences.append(f"{names}: {caveat}" if caveat else "")
    if left_out:
        names = listing(grid.names.model(group.model) for group in left_out)
        sentences.append(f"Not drawn, because the cost is unknown or zero: {names}.")
    return style.caption(grid, drawn, title, *sentences)
