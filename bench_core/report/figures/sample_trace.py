"""The trace of one test sample through a model: feature maps, spike raster and membrane traces."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench_core.report.figures import style
from bench_core.report.figures.contact_sheet import displayable
from bench_core.report.figures.style import COLOURS, Drawing, wrapped
from bench_core.report.tables.groups import SeedGroup, SeedGroups, grouped
from bench_core.sdk import Array

FEATURES, IMAGE = "sample/features/", "Image"
TIMED = ("sample/spikes", "sample/volts")
MAX_MAPS, MAX_MODELS = 16, 12


def _mosaic(features: Array) -> Array:
    """Maps side by side with gaps between them. A flat vector is folded into a square."""
    if features.ndim != 3:
        side = math.ceil(math.sqrt(features.size))
        flat = np.pad(features.ravel(), (0, side**2 - features.size), constant_values=np.nan)
        return flat.reshape(side, side)
    maps = features[:MAX_MAPS]
    across = math.ceil(math.sqrt(len(maps)))
    padded = np.pad(maps, ((0, -len(maps) % across), (0, 1), (0, 1)), constant_values=np.nan)
    rows = [np.hstack(list(row)) for row in np.split(padded, len(padded) // across)]
    return np.vstack(rows)[:-1, :-1]


def _raster(plot: Axes, spikes: Array) -> None:
    many = spikes.shape[1] > 2000
    size = 0.3 if many else 2.5
    plot.scatter(spikes[0], spikes[1], s=size, color="black", linewidths=0, rasterized=many)
    plot.set(title=f"{spikes.shape[1]:,} input spikes", xlabel="Time (ms)", ylabel="Input neuron")


def _traces(plot: Axes, arrays: Mapping[str, Array], classes: list[str], marked: list[int]) -> None:
    times, volts = arrays["sample/times_ms"], arrays["sample/volts"]
    others = [row for row in range(len(volts)) if row not in marked]
    plot.plot(times, volts[others].T, color="0.72", linewidth=0.6)
    for row, colour, dash in zip(marked, COLOURS, style.DASHES, strict=False):
        if row < len(volts):
            label = wrapped(f"class {classes[row]}", 20)
            plot.plot(times, volts[row], color=colour, linestyle=dash, linewidth=0.9, label=label)
    plot.axhline(
        float(arrays["sample/threshold"]), color="black", lw=0.6, ls=":", label="threshold"
    )
    plot.legend(loc="center left", bbox_to_anchor=(1, 0.5), handlelength=1.5)
    plot.set(
        title="Output neurons, one for each class", xlabel="Time (ms)", ylabel="Membrane potential"
    )


def _pictures(group: SeedGroup) -> list[tuple[str, Array]]:
    """The image, if the sample is one, and then each stage's features, with their titles."""
    arrays = group.ok[0].arrays
    pictures = [(IMAGE, displayable(arrays["sample/image"]))] if "sample/image" in arrays else []
    for stage in group.model.chain:
        if FEATURES + stage in arrays:
            features = arrays[FEATURES + stage]
            pictures.append((f"{stage}: {' × '.join(map(str, features.shape))}", _mosaic(features)))
    return pictures


def _figure(group: SeedGroup, model: str) -> Figure:
    arrays, classes = group.ok[0].arrays, group.test.classes
    index = int(arrays["sample/index"])
    true, guess = int(arrays["labels"][index]), int(arrays["predictions"][index])
    pictures = _pictures(group)
    timed = [name for name in TIMED if name in arrays]
    if len(pictures) > 1 and timed:
        figure = Figure(figsize=(style.WIDTH, 3.9), layout="constrained")
        upper, lower = figure.subfigures(2, squeeze=False, height_ratios=[1, 1.3]).flat
        top = upper.subplots(1, len(pictures))
        bottom = lower.subplots(1, len(timed), squeeze=False)[0]
    else:
        figure = Figure(figsize=(style.WIDTH, 2.2), layout="constrained")
        ratios = [1] * len(pictures) + [2] * len(timed)
        row = figure.subplots(1, len(ratios), squeeze=False, width_ratios=ratios)[0]
        top, bottom = row[: len(pictures)], row[len(pictures) :]
    for plot, (title, picture) in zip(top, pictures, strict=True):
        if title == IMAGE:
            plot.imshow(picture, "gray", vmin=0, vmax=1, interpolation="nearest")
        else:
            plot.imshow(picture, "cividis", interpolation="nearest")
        plot.set_title(wrapped(title, 30))
        plot.set_axis_off()
    if "sample/spikes" in arrays:
        _raster(bottom[0], arrays["sample/spikes"])
    if "sample/volts" in arrays:
        _traces(bottom[-1], arrays, classes, list(dict.fromkeys([true, guess])))
        bottom[0].set_xlim(bottom[-1].get_xlim())
    outcome = f"true class {classes[true]}, predicted {classes[guess]}"
    figure.suptitle(wrapped(f"{model}: {outcome}", 100))
    return figure


def draw(grid: SeedGroups) -> Iterator[Drawing]:
    """A figure for each model with several stages. A swept model shows its first setting."""
    traced = [group for group in grid.typical() if _has_trace(group)]
    models = grouped(traced, lambda group: style.file_name(group.model.name))
    for name, (group, *_) in list(models.items())[:MAX_MODELS]:
        model = grid.names.with_settings(group.model)
        title = f"One test sample at each stage of {model}, with seed {group.ok[0].seed}"
        yield Drawing(f"way-{name}", style.caption(grid, [group], title), _figure(group, model))


def _has_trace(group: SeedGroup) -> bool:
    names = {name for name in group.ok[0].arrays if name.startswith("sample/")}
    return "sample/index" in names and bool(_pictures(group) or names.intersection(TIMED))
