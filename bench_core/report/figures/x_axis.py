"""The x axis of a curve, for values that may be numbers or anything else."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from bench_core.report.figures.style import wrapped
from bench_core.report.tables.dimensions import Value
from bench_core.sdk import Array
from bench_core.suite.layout import FigureSpec

MAX_TICKS = 8
LOG_RANGE = 50  # the axis is logarithmic if its largest value is so many times its smallest
CLOSEST_LABELS = 0.06  # as a share of the axis: a tick that is closer has no label


def x_axis(plot: Axes, spec: FigureSpec, values: Mapping[Value, Any]) -> dict[str, float]:
    """Scales and labels the axis, and returns where each value's text lies on it.

    Finite numbers are drawn to scale. Other values, and those of box plots, are evenly spaced.
    The scale is logarithmic for sizes, for a wide range, and if the labels would otherwise collide.
    """
    numeric = all(type(value) in (int, float) for value in values.values())
    order = sorted(values, key=values.__getitem__) if numeric else sorted(values)
    if not numeric or spec.array or not all(map(math.isfinite, values.values())):
        plot.set_xticks(range(len(order)), [_label(spec, value.text) for value in order])
        return {value.text: index for index, value in enumerate(order)}
    places = {value.text: values[value] for value in order}
    low, high = min(places.values()), max(places.values())
    labelled = len(places) <= MAX_TICKS and spec.x != "level"  # each value gets a tick
    crowded = labelled and not _has_room(list(places.values())).all() and high >= 10 * low
    if low > 0 and (spec.x == "size" or high >= LOG_RANGE * low or crowded):
        plot.set_xscale("log")
        plot.minorticks_off()
        plot.xaxis.set_major_formatter("{x:g}")
    if labelled:
        along = plot.xaxis.get_transform().transform(list(places.values()))
        pairs = zip(places, _has_room(along), strict=True)
        labels = [_label(spec, text) if room else "" for text, room in pairs]
        plot.set_xticks(list(places.values()), labels)
    return places


def _has_room(ticks: ArrayLike) -> Array:
    """Whether each tick is far enough from the one before it to have a label."""
    along = np.asarray(ticks, float)
    return np.diff(along, prepend=-np.inf) >= CLOSEST_LABELS * np.ptp(along)


def _label(spec: FigureSpec, text: str) -> str:
    if spec.x == "size" and text.endswith(",000"):
        text = text.removesuffix(",000") + "k"
    return wrapped(text, 12)
