"""A sheet of spike rasters, which `bench data show` draws for spike data."""

import io

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes

from bench_core.report.figures.style import COLOURS, STYLE, panels, wrapped
from bench_core.sdk import Events, Frames, as_events, as_frames

ACROSS = 4
MAX_DOTS = 20_000  # per panel; a recording with more spikes is thinned evenly


def raster_sheet(data: Events | Frames, captions: list[str], title: str) -> bytes:
    """Draws a captioned panel for each sample, and returns the sheet as a PNG file.

    A panel shows the inputs against time. For a camera it also shows what the sensor saw.
    """
    with matplotlib.style.context(["default", STYLE]):
        figure, axes = panels(len(data), ACROSS, (1.6, 1.15), sharey=True)
        for row, (panel, caption) in enumerate(zip(axes, captions, strict=True)):
            sample = data[row : row + 1]
            _draw_raster(panel, sample)
            if len(data.shape) == 3:
                _draw_view(panel, sample)
            panel.set_title(wrapped(caption, 24))
        figure.suptitle(wrapped(title, 90))
        figure.supxlabel("Time (ms)")
        figure.supylabel("Input")
        picture = io.BytesIO()
        figure.savefig(picture, format="png")
    return picture.getvalue()


def _draw_raster(panel: Axes, sample: Events | Frames) -> None:
    events = as_events(sample)
    shown = slice(None, None, len(events.times_ms) // MAX_DOTS + 1)
    times, afferents = events.times_ms[shown], events.afferents[shown]
    if isinstance(sample, Frames):  # A counted spike is a line as long as its step.
        half_step = sample.window_ms / sample.steps / 2
        panel.hlines(afferents, times - half_step, times + half_step, COLOURS[0], linewidth=0.3)
    else:
        area = np.clip(300 / max(len(times), 1), 0.3, 4)
        panel.scatter(times, afferents, area, COLOURS[0], linewidths=0, clip_on=False)
    panel.set(xlim=(0, sample.window_ms), ylim=(-0.5, sample.width - 0.5))


def _draw_view(panel: Axes, sample: Events | Frames) -> None:
    """Shows, beside the raster, how many spikes each pixel gave."""
    view = panel.inset_axes((1.04, 0.15, 0.7, 0.7))
    view.imshow(as_frames(sample, 1).values[0, 0].sum(axis=0), cmap="Greys")
    view.set_axis_off()
