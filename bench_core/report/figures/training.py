"""What happened during the fits: training curves, and the validation scores of a search."""

from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter
from pathlib import PurePath
from statistics import fmean

import numpy as np
from matplotlib.artist import Artist
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from bench_core.report.figures import style
from bench_core.report.figures.style import Drawing, line_style, wrapped
from bench_core.report.statistics.intervals import mean_and_sd
from bench_core.report.tables import captions
from bench_core.report.tables.groups import SeedGroup, SeedGroups, grouped
from bench_core.sdk import Array

LOG = "log/"
MAX_PANELS, MAX_CANDIDATES, MAX_SEARCHES = 9, 30, 12


def _logged(group: SeedGroup) -> list[str]:
    """The names of the values that the fit logged for more than one epoch."""
    arrays = group.ok[0].arrays
    names = [name for name in arrays if name.startswith(LOG) and arrays[name].shape[1] > 1]
    return [name.removeprefix(LOG) for name in names]


def _with_curves(grid: SeedGroups) -> list[SeedGroup]:
    """One group for each model that has a training curve.

    A model may need only one epoch for its largest training size. A smaller size is then shown.
    """
    model_and_data = attrgetter("model.label", "train.name", "test.name")
    all_sizes = grouped(grid.finished, model_and_data)
    groups = []
    for typical in grid.typical():
        for group in sorted(all_sizes[model_and_data(typical)], key=lambda group: -group.size):
            if _logged(group):
                groups.append(group)
                break
    return groups


def _curve(group: SeedGroup, name: str) -> Array:
    """Rows of epochs, means and standard deviations, over the seeds that reached each epoch."""
    by_epoch = defaultdict(list)
    for cell in group.ok:
        for epoch, value in cell.arrays.get(LOG + name, np.empty((2, 0))).T.tolist():
            by_epoch[epoch].append(value if np.isfinite(value) else np.nan)
    rows = [(epoch, *mean_and_sd(values)) for epoch, values in sorted(by_epoch.items())]
    return np.array(rows, float).reshape(-1, 3).T


def curves(grid: SeedGroups) -> Iterator[Drawing]:
    """A panel for each value that the fits logged, with a line for each model."""
    logging = _with_curves(grid)
    same_data = len({group.condition for group in logging}) == 1
    for file_name, part, groups in style.pages("training-curves", logging, style.MAX_LINES):
        names = list(dict.fromkeys(name for group in groups for name in _logged(group)))
        names = names[:MAX_PANELS]
        lines = list(zip(style.style_indices(grid, groups), groups, strict=True))
        figure, plots = style.panels(len(names), 3, style.ONE_COLUMN)
        for plot, name in zip(plots, names, strict=True):
            for index, group in lines:
                epochs, mean, sd = _curve(group, name)
                colour = line_style(index)["color"]
                plot.fill_between(epochs, mean - sd, mean + sd, color=colour, alpha=0.18, lw=0)
                plot.plot(epochs, mean, markevery=max(1, len(epochs) // 8), **line_style(index))
            label = grid.layout.labels.get(name, name.replace("_", " ").capitalize())
            plot.set(xlabel="Epoch", ylabel=wrapped(label, 30))
            plot.xaxis.set_major_locator(MaxNLocator(6, integer=True))
            plot.grid(axis="y")
        entries: list[tuple[Artist, str]] = []
        for index, group in lines:
            label = captions.model(grid, group, with_data=not same_data)
            entries.append((Line2D([], [], **line_style(index)), label))
        style.legend(figure, entries)
        seeds = captions.seeds(groups, "Mean, with a band of one standard deviation,")
        yield Drawing(
            file_name, style.caption(grid, groups, "Training curves", seeds, part), figure
        )


def searches(grid: SeedGroups) -> Iterator[Drawing]:
    """For each model that chose its parameters, the validation accuracy of every candidate."""
    searching = [group for group in grid.typical() if group.ok[0].search]
    for group in searching[:MAX_SEARCHES]:
        scores = defaultdict(list)
        for cell in group.ok:
            for candidate, accuracy in cell.search.items():
                scores[candidate].append(100 * accuracy)
        best = sorted(scores, key=lambda candidate: -fmean(scores[candidate]))[:MAX_CANDIDATES]
        shown = [candidate for candidate in scores if candidate in best]
        labels = [wrapped(candidate, 40) for candidate in shown]
        lines = sum(label.count("\n") + 1 for label in labels)
        figure, (plot,) = style.panels(1, 1, (3.6, max(0.6, 0.17 * lines)))
        for row, candidate in enumerate(shown):
            seeds = scores[candidate]
            plot.plot(seeds, [row] * len(seeds), "|", color="0.6", markersize=5)
        plot.plot(
            [fmean(scores[c]) for c in shown], range(len(shown)), linestyle="none", **line_style(0)
        )
        plot.set_yticks(range(len(shown)), labels)
        plot.set(xlabel="Validation accuracy (%)", ylim=(len(shown) - 0.5, -0.5))
        plot.grid(axis="x")
        sentences = ["A dot is the mean over seeds, and a dash is one seed."]
        if len(shown) < len(scores):
            sentences.append(f"These are the best {len(shown)} of {len(scores):,} candidates.")
        title = f"The parameter search of {grid.names.model(group.model)}"
        name = f"search-{style.file_name(group.model.name)}"
        if len({other.test.base for other in searching}) > 1:
            name += f"-{style.file_name(PurePath(group.test.base).name)}"
        yield Drawing(name, style.caption(grid, [group], title, *sentences), figure)
