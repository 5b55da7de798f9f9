"""A measure along the training size, a level of corruption or a swept parameter."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from bench_core.report.figures import style
from bench_core.report.figures.style import DASHES, Drawing, line_style, wrapped
from bench_core.report.figures.x_axis import x_axis
from bench_core.report.tables import captions
from bench_core.report.tables.dimensions import Coordinates, Dimensions, Value
from bench_core.report.tables.groups import SeedGroup, SeedGroups, grouped
from bench_core.report.tables.published import published
from bench_core.report.tables.table import NONE
from bench_core.suite.layout import FigureSpec

MAX_PANELS = 12  # in one figure
PAPER: dict[str, Any] = {"linestyle": "none", "mfc": "none", "markersize": 5, "mew": 0.8}


def _sweep_spec(grid: SeedGroups, parameter: str) -> FigureSpec:
    """The automatic figure along a swept parameter.

    The other swept parameters are told apart by colour. If that needs more colours than there are,
    those with the fewest values get panels.
    """
    models = [model for model in grid.info.models if parameter in model.swept]
    counts = {
        name: len({repr(model.swept.get(name)) for model in models})
        for name in grid.swept
        if name != parameter
    }
    lines, panel_count, panels = math.prod(counts.values()), 1, []
    for name in sorted(counts, key=counts.__getitem__):
        panel_count *= counts[name]
        if lines <= len(style.COLOURS) or panel_count > MAX_PANELS:
            break
        if counts[name] > 1:
            panels.append(name)
            lines //= counts[name]
    return FigureSpec(name=f"sweep-{style.file_name(parameter)}", x=parameter, panels=panels)


def _specs(grid: SeedGroups) -> list[FigureSpec]:
    """The declared figures, and an automatic one for each dimension that they do not use."""
    declared = grid.layout.figure
    specs = [
        FigureSpec(name="learning-curves", x="size"),
        FigureSpec(name="levels", x="level"),
        *(_sweep_spec(grid, name) for name in grid.swept),
    ]
    used = {name for spec in declared for name in (spec.name, spec.x, spec.dashes, *spec.panels)}
    curves = [spec for spec in declared if spec.x_is_dimension]
    return [*curves, *(spec for spec in specs if not used & {spec.name, spec.x})]


def _with_neutral_level(groups: Sequence[SeedGroup], plain: Sequence[SeedGroup]) -> list[SeedGroup]:
    """The groups with a level, and the plain test set at the level that changes nothing, if any."""

    def fit_and_base(group: SeedGroup) -> tuple[str, str, int, str]:
        return group.model.label, group.train.name, group.size, group.test.base

    graded = [group for group in groups if group.test.level is not None]
    unvaried = {fit_and_base(group): group for group in plain}
    lines = grouped(graded, lambda group: (fit_and_base(group), group.test.variant))
    for (key, _), line in lines.items():
        neutral = line[0].test.neutral_level
        if key in unvaried and neutral is not None and all(g.test.level != neutral for g in line):
            unchanged = line[0].test.model_copy(update={"level": neutral})
            graded.append(replace(unvaried[key], test=unchanged))
    return graded


class _Chart:
    """One declared figure: its groups by panel, colour and line style."""

    def __init__(self, grid: SeedGroups, spec: FigureSpec) -> None:
        self.grid, self.spec = grid, spec
        self.dimensions = Dimensions(
            grid, [spec.x, *spec.panels, *filter(None, [spec.dashes])], spec.only
        )
        groups = [group for group in grid.only(spec.only) if self._wanted(group)]
        if spec.x == "level":
            # The plain test set belongs to each curve, even if `only` does not name it.
            plain = grid.only({**spec.only, "test": ["basic"], "level": [0]})
            groups = _with_neutral_level(groups, [group for group in plain if self._wanted(group)])
        self.groups = groups
        named = self.dimensions.named
        self.panels = [name for name in spec.panels if name in named]
        self.panels += self.dimensions.missing_data(self.groups)
        self.colours = [name for name in ("model", "setting") if name not in named]
        if len(grid.info.models) > 1 and not self.dimensions.varies(groups, "model"):
            self.colours = ["setting"]
        self.dashes = [name for name in named if name == spec.dashes]

    def _wanted(self, group: SeedGroup) -> bool:
        spec, swept = self.spec, group.model.swept
        if "." in spec.x and spec.x not in swept:
            return False
        if spec.x == "size" and group.model.pretrained:
            return False
        return len(self._values(group)) > 0 if spec.array else group.stats(spec.show) is not None

    def _values(self, group: SeedGroup) -> np.ndarray:
        found = [cell.arrays.get(f"diagnostics/{self.spec.array}", ()) for cell in group.ok]
        return np.concatenate([[], *map(np.ravel, found)])

    def drawings(self) -> Iterator[Drawing]:
        """The figure, in several parts if it has too many lines or panels for one."""
        spec, place = self.spec, self.dimensions.coordinates
        lines = self.dimensions.placed(self.groups, self.panels + self.colours + self.dashes)
        if not any(self.dimensions.varies(members, spec.x) for members in lines.values()):
            return
        colours = sorted({place(group, self.colours) for group in self.groups})
        batch_of = {colour: index // style.MAX_LINES for index, colour in enumerate(colours)}
        batches = grouped(self.groups, lambda group: batch_of[place(group, self.colours)])
        pages = []
        for batch in sorted(batches):
            panels = sorted(self.dimensions.placed(batches[batch], self.panels).items())
            for start in range(0, len(panels), MAX_PANELS):
                pages.append(panels[start : start + MAX_PANELS])
        for name, part, (page,) in style.pages(spec.name, pages, 1):
            yield self._draw(name, part, page)

    def _draw(
        self, name: str, part: str, page: list[tuple[Coordinates, list[SeedGroup]]]
    ) -> Drawing:
        spec, place = self.spec, self.dimensions.coordinates
        groups = [group for _, members in page for group in members]
        by_colour = {place(group, self.colours): group for group in groups}
        colours = sorted(by_colour)
        numbers = style.style_indices(self.grid, [by_colour[colour] for colour in colours])
        style_of = dict(zip(colours, numbers, strict=True))
        dashes = sorted({place(group, self.dashes) for group in groups})
        inner = len({panel[-1:] for panel, _ in page})
        size = style.ONE_COLUMN if len(page) < 3 else (2.2, 1.75)
        across = inner if 1 < inner < 5 else 3
        figure, plots = style.panels(len(page), across, size, sharey=True)
        for plot, (panel, members) in zip(plots, page, strict=True):
            positions = x_axis(plot, spec, self._x_values(members))
            lines = grouped(members, lambda g: (place(g, self.colours), place(g, self.dashes)))
            for (colour, dash), line in lines.items():
                x_of = {g: positions[self.dimensions.value(g, spec.x).text] for g in line}
                line.sort(key=x_of.__getitem__)
                x = np.array([x_of[group] for group in line])
                if spec.array:
                    index = colours.index(colour)
                    slot = (index * len(dashes) + dashes.index(dash), len(colours) * len(dashes))
                    self._boxes(plot, x, line, line_style(style_of[colour])["color"], slot)
                else:
                    self._curve(plot, x, line, style_of[colour], dashes.index(dash))
            plot.set_title(wrapped(self._title(panel), 34))
            plot.grid(axis="y")
        x_labels = [wrapped(self._x_label(members[0]), 36) for _, members in page]
        self._label_axes(figure, plots, x_labels, across)
        if entries := self._legend(groups, style_of, dashes):
            style.legend(figure, entries)
        return Drawing(name, self._caption(groups, part), figure)

    @property
    def _y_label(self) -> str:
        array = self.spec.array
        return self.grid.layout.labels.get(array, array) or self.grid.heading(self.spec.show)

    def _label_axes(
        self, figure: Figure, plots: list[Axes], x_labels: list[str], across: int
    ) -> None:
        """Labels the y axis once, and each x axis unless the panel below has the same label."""
        for index, (plot, x_label) in enumerate(zip(plots, x_labels, strict=True)):
            below = index + across
            if below >= len(x_labels) or x_labels[below] != x_label:
                plot.set_xlabel(x_label)
        measure = self.grid.measures[self.spec.show]
        if measure.unit and not self.spec.array:
            style.with_unit(plots[0].yaxis, measure)
        if len(plots) > across:
            figure.supylabel(self._y_label)
        else:
            plots[0].set_ylabel(wrapped(self._y_label, 30))

    def _caption(self, groups: Sequence[SeedGroup], part: str) -> str:
        if self.spec.array:
            sentences = ["A box shows the quartiles over all seeds, and its whiskers the extremes."]
        else:
            sentences = [captions.seeds(groups, "Mean, with a band of one standard deviation,")]
        if any(len(group.ok) < len(group.cells) for group in groups):
            sentences.append("Unfinished seeds are left out.")
        sentences += [captions.fixed_settings(self.grid, groups, self.spec.only), part]
        title = self.spec.title or f"{self._y_label} by {self._x_label(groups[0]).lower()}"
        return style.caption(self.grid, groups, title, *sentences)

    def _title(self, panel: Coordinates) -> str:
        pairs = zip(self.panels, panel, strict=True)
        texts = [self.dimensions.in_full(dimension, value) for dimension, value in pairs]
        return ", ".join(filter(None, texts))

    def _x_label(self, group: SeedGroup) -> str:
        defaults = {"size": f"Training {self.grid.names.noun}", "level": group.test.level_name}
        default = defaults.get(self.spec.x)
        return (
            self.grid.layout.labels.get(self.spec.x)
            or default
            or self.dimensions.heading(self.spec.x)
        )

    def _x_values(self, groups: Sequence[SeedGroup]) -> dict[Value, Any]:
        """The size, level or parameter value behind each place on the x axis."""
        values = {}
        for group in groups:
            known = {"size": group.size, "level": group.test.level, **group.model.swept}
            values[self.dimensions.value(group, self.spec.x)] = known[self.spec.x]
        return values

    def _curve(
        self, plot: Axes, x: np.ndarray, line: list[SeedGroup], colour: int, dash: int
    ) -> None:
        mean, sd = np.array([group.stats(self.spec.show) for group in line], float).T
        plot.fill_between(
            x, mean - sd, mean + sd, color=line_style(colour)["color"], alpha=0.18, lw=0
        )
        plot.plot(x, mean, linestyle=DASHES[dash % len(DASHES)], **line_style(colour))
        paper = np.array([published(group.quoted, self.spec.show) for group in line], float)
        if not np.isnan(paper).all():
            plot.plot(x, paper, **PAPER, **line_style(colour))

    def _boxes(
        self, plot: Axes, x: np.ndarray, line: list[SeedGroup], colour: str, slot: tuple[int, int]
    ) -> None:
        width = 0.7 / slot[1]
        plot.boxplot(
            [self._values(group) for group in line],
            positions=x - 0.35 + width * (slot[0] + 0.5),
            widths=0.85 * width,
            whis=(0, 100),
            manage_ticks=False,
            patch_artist=True,
            boxprops={"facecolor": (colour, 0.45), "linewidth": 0.6},
            medianprops={"color": "black"},
            whiskerprops={"linewidth": 0.6},
            capprops={"linewidth": 0.6},
        )

    def _legend(
        self,
        groups: Sequence[SeedGroup],
        style_of: dict[Coordinates, int],
        dashes: list[Coordinates],
    ) -> list[tuple[Artist, str]]:
        entries: list[tuple[Artist, str]] = []
        for colour, index in style_of.items():
            box = Patch(facecolor=line_style(index)["color"], alpha=0.45)
            handle = box if self.spec.array else Line2D([], [], **line_style(index))
            entries.append((handle, ", ".join(value.text for value in colour if value.text)))
        for index, dash in enumerate(dashes):
            if dash and dash[0].text != NONE:
                handle = Line2D([], [], color="0.3", linestyle=DASHES[index % len(DASHES)])
                entries.append((handle, self.dimensions.in_full(self.dashes[0], dash[0])))
        if not self.spec.array and any(
            published(g.quoted, self.spec.show) is not None for g in groups
        ):
            entries.append(
                (Line2D([], [], color="0.3", marker="o", **PAPER), "published (hollow markers)")
            )
        return [entry for entry in entries if entry[1]]


def draw(grid: SeedGroups) -> Iterator[Drawing]:
    """Yields every figure of curves that the results allow."""
    for spec in _specs(grid):
        yield from _Chart(grid, spec).drawings()
