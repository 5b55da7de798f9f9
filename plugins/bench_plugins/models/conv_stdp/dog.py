"""The encoder of Kheradpisheh et al. 2018: on- and off-centre cells that fire once."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Gt
from scipy.ndimage import gaussian_filter

from bench_core.sdk import Array, Costs, Images, Latencies

CENTRE_SIGMA, SURROUND_SIGMA = 1.0, 2.0
RADIUS = 3  # of the 7 × 7 window
BATCH = 256


def _blur(images: Array, sigma: float) -> Array:
    return gaussian_filter(images, sigma, mode="nearest", radius=RADIUS, axes=(2, 3))


@dataclass
class DifferenceOfGaussians:
    """Each cell fires at a time that is inversely proportional to the contrast that it sees.

    An image of (channels, height, width) becomes spike times of (2 × channels, height, width).
    The on-centre cells come first, and then the off-centre ones.
    """

    takes: ClassVar = Images
    gives: ClassVar = Latencies

    threshold: Annotated[float, Gt(0), "A cell fires only if its contrast is higher."] = 0.02
    window_ms: Annotated[float, Gt(0), "The firing time for a contrast at the threshold."] = 30.0

    def transform(self, data: Images) -> Latencies:
        channels, height, width = data.shape
        times = np.empty((len(data), 2 * channels, height, width), np.float32)
        for rows, batch in data.batches(BATCH):
            on = _blur(batch.values, CENTRE_SIGMA) - _blur(batch.values, SURROUND_SIGMA)
            contrast = np.concatenate([on, -on], axis=1)
            contrast *= contrast > self.threshold
            with np.errstate(divide="ignore"):
                times[rows] = self.window_ms * self.threshold / np.abs(contrast)
        return Latencies(times, self.window_ms)

    def costs(self, data: Images) -> Costs:
        """Counts one 7 × 7 filter for each channel, since an off-centre cell only flips a sign."""
        taps = (2 * RADIUS + 1) ** 2
        cells = 2 * data.width
        spikes = np.isfinite(self.transform(data).values).sum() / len(data)
        border = (RADIUS, RADIUS)
        lit = np.pad(data.values != 0, [(0, 0), (0, 0), border, border], mode="edge")
        windows = np.lib.stride_tricks.sliding_window_view(lit, data.shape[1:], axis=(2, 3))  # type: ignore[call-overload, unused-ignore]
        return Costs.only(
            neurons=cells,
            updates=cells,
            synapses=taps,
            parameters=0,
            bytes=4 * taps,
            spikes=float(spikes),
            dense_macs=taps * data.width,
            macs=float(windows.sum() / len(data)),
            outputs=cells,
            zero_outputs=float(cells - spikes),
        )
