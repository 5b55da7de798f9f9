"""Heat maps of training set against test set, and confusion matrices."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from bench_core.report.figures import style
from bench_core.report.figures.style import Drawing, wrapped
from bench_core.report.tables import captions
from bench_core.report.tables.dimensions import Dimensions
from bench_core.report.tables.groups import SeedGroup, SeedGroups, grouped
from bench_core.sdk import Array

MAX_LABELLED = 12  # a matrix with more rows or columns holds no numbers
MAX_TICKS = 30


def _matrix(plot: Axes, percent: Array, down: Sequence[str], across: Sequence[str]) -> AxesImage:
    image = plot.imshow(percent, cmap="Blues", vmin=0, vmax=100, interpolation="nearest")
    plot.spines[:].set_visible(False)
    plot.tick_params(length=0, labelsize=6.5)
    for axis, names in ((plot.yaxis, down), (plot.xaxis, across)):
        step = len(names) // MAX_TICKS + 1
        axis.set_ticks(range(0, len(names), step), [wrapped(name, 18) for name in names[::step]])
    if max(map(len, across), default=0) > 2 or len(across) > MAX_LABELLED:
        for label in plot.get_xticklabels():
            label.set(rotation=45, ha="right", rotation_mode="anchor")
    return image


def _write(plot: Axes, row: int, column: int, text: str, percent: float, size: float) -> None:
    colour = "white" if percent > 60 else "black"
    plot.text(column, row, text, ha="center", va="center", color=colour, size=size, in_layout=False)


def heat_maps(grid: SeedGroups) -> Iterator[Drawing]:
    """A panel for each model and size."""
    dimensions = Dimensions(grid, [])
    trains = sorted({dimensions.value(group, "train") for group in grid.groups})
    tests = sorted({dimensions.value(group, "test") for group in grid.groups})
    if len(trains) < 2 or grid.matched or not grid.finished:
        return
    fits = grouped(grid.groups, lambda group: (group.model.label, group.size))
    shown = [members for members in fits.values() if any(group.ok for group in members)]
    sizes = len({members[0].size for members in shown})
    side = min(3.0, max(1.0, 0.3 * max(len(trains), len(tests))))  # of a panel, in inches
    fitting = int(6 / side)
    # A row has all the sizes of one model. With many models, it has those of several.
    side_by_side = 1 if sizes > 1 and len(shown) <= 4 * sizes else max(1, fitting // sizes)
    across = min(fitting, side_by_side * sizes)
    for name, part, page in style.pages("heat-maps", shown, across * int(5 / side)):
        size = (side + 0.3, side + 0.45)
        figure, plots = style.panels(len(page), across, size)
        for index, (plot, members) in enumerate(zip(plots, page, strict=True)):
            percent = np.full((len(trains), len(tests)), np.nan)
            for group in members:
                at = (
                    trains.index(dimensions.value(group, "train")),
                    tests.index(dimensions.value(group, "test")),
                )
                stats = group.stats("accuracy")
                percent[at] = stats[0] if stats else np.nan
                if max(percent.shape) <= MAX_LABELLED:
                    text = f"{stats[0]:.0f}" if stats else group.cells[0].status
                    _write(plot, *at, text, percent[at], 7 if stats else 4.5)
            left, lowest = index % across == 0, index + across >= len(page)  # these name the sets
            image = _matrix(
                plot,
                percent,
                [value.text for value in trains] if left else [],
                [value.text for value in tests] if lowest else [],
            )
            title = wrapped(grid.names.with_settings(members[0].model), int(17 * side))
            if sizes > 1:
                title += f"\n{grid.names.size(members[0].size)}"
            plot.set_title(title, size=7)
        figure.supxlabel("Test set")
        figure.supylabel("Training set")
        figure.colorbar(image, ax=plots, label="Test accuracy (%)", shrink=0.8, aspect=25)
        groups = [group for members in page for group in members]
        title = "Test accuracy (%) by training and test set"
        yield Drawing(
            name, style.caption(grid, groups, title, captions.seeds(groups), part), figure
        )


def confusion(group: SeedGroup) -> Array:
    """The percentage of each true class (rows) that got each label, over all seeds."""
    classes = len(group.test.classes)
    counts = np.zeros((classes, classes))
    for cell in group.ok:
        np.add.at(counts, (cell.arrays["labels"], cell.arrays["predictions"]), 1)
    return 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def confusions(grid: SeedGroups) -> Iterator[Drawing]:
    """A panel for each model and data set. A swept model is shown with its first setting."""
    typical = [group for group in grid.typical() if "predictions" in group.ok[0].arrays]
    by_model = grouped(typical, lambda group: (group.model.name, group.test.base))
    shown = [members[0] for members in by_model.values()]
    for name, part, page in style.pages("confusion", shown, 9):
        figure, plots = style.panels(len(page), 2 if len(page) == 4 else 3, (2.4, 2.15))
        for plot, group in zip(plots, page, strict=True):
            percent = confusion(group)
            image = _matrix(plot, percent, group.test.classes, group.test.classes)
            if len(percent) <= MAX_LABELLED:
                for row, column in np.argwhere(percent > 0.5):
                    value = percent[row, column]
                    _write(plot, row, column, f"{value:.0f}", value, 5 if len(percent) > 5 else 7)
            model = wrapped(grid.names.with_settings(group.model), 34)
            plot.set_title(f"{model}\n{captions.condition(grid, group)}", size=7)
        figure.supxlabel("Predicted class")
        figure.supylabel("True class")
        figure.colorbar(image, ax=plots, label="Share of the true class (%)", shrink=0.8, aspect=25)
        pooled = captions.seeds(page, "Pooled")
        yield Drawing(name, style.caption(grid, page, "Confusion matrices", pooled, part), figure)
