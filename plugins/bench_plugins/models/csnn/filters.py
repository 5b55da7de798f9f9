"""The step that the CNN and the Gabor bank share: filter an image, then keep each 2×2 maximum.

Sums are taken in a fixed order, so the maps are the same on every processor and in every batch.
Images are padded with zeros, and each is then handled as one flat row. Each weight of a filter then
multiplies the pixel at a fixed offset from the filter's position in that row.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bench_core.sdk import Array, Costs, Features, Images, UnsupportedError
from bench_plugins.kernels.jit import kernel
from bench_plugins.kernels.simd import padded

BATCH = 100  # images at a time, so that their maps stay in the processor's cache
_TAPS = 5  # weights that one pass over an image applies
_LANES = 64  # passes cover a multiple of this, so that their vector loops leave no remainder

u64 = np.uint64


def pooled_shape(images: Images) -> tuple[int, int]:
    """The height and width of a pooled map. An odd last row or column is dropped."""
    _, height, width = images.shape
    if min(height, width) < 2:
        raise UnsupportedError(f"2×2 pooling needs larger images than {height}×{width}")
    return height // 2, width // 2


class Convolution:
    """A batch of images, laid out for convolution with square filters of an odd `side`."""

    def __init__(self, images: Images, side: int) -> None:
        channels, height, width = images.shape
        self.pooled_shape = pooled_shape(images)
        self.filter_shape = channels, side, side
        self.line = width + side - 1
        self.span = padded(height * self.line, _LANES)
        spare_rows = _LANES // self.line + 2  # the last pass reads beyond the image
        planes = np.zeros((len(images), channels, height + side + spare_rows, self.line), "f4")
        first = side // 2
        planes[:, :, first : first + height, first : first + width] = images.values
        self.rows = planes.reshape(len(images), -1)
        taps = np.indices(self.filter_shape).reshape(3, -1)
        self.offsets = np.array(np.ravel_multi_index(tuple(taps), planes.shape[1:]), u64)

    def maxima(self, filters: Array, absolute: bool = False, places: Array | None = None) -> Array:
        """The largest response in each 2×2 window, as (samples, maps, height / 2, width / 2).

        With `absolute`, the responses lose their sign first. If `places` is given, as uint32 of
        the result's shape, it receives where each maximum lies.
        """
        taps = len(self.offsets)
        offsets = np.zeros(padded(taps, _TAPS), u64)
        weights = np.zeros((len(filters), len(offsets)), np.float32)
        offsets[:taps], weights[:, :taps] = self.offsets, filters.reshape(len(filters), taps)
        maxima = np.empty((len(self.rows), len(filters), *self.pooled_shape), np.float32)
        if places is None:
            places = np.empty((0, 0, 0, 0), np.uint32)
        _filter(self.rows, offsets, weights, self.span, self.line, absolute, maxima, places)
        return maxima

    def gradient(self, slopes: Array, places: Array) -> Array:
        """A loss's gradient for 5×5 filters, given its `slopes` for the maxima at `places`."""
        samples, maps = slopes.shape[:2]
        by_map = samples, maps, -1
        gradient = np.zeros((maps, len(self.offsets)), np.float32)
        _gather(self.rows, self.offsets, slopes.reshape(by_map), places.reshape(by_map), gradient)
        return gradient.reshape(maps, *self.filter_shape)


@kernel()
def _filter(
    rows: Array,
    offsets: Array,
    weights: Array,
    span: int,
    line: int,
    absolute: bool,
    maxima: Array,
    places: Array,
) -> None:
    responses = np.empty(span, np.float32)
    for sample in range(len(rows)):
        row = rows[sample]
        for number in range(len(weights)):
            for at in range(span):
                responses[at] = 0
            for tap in range(0, len(offsets), _TAPS):
                a, b, c, d, e = offsets[tap : tap + _TAPS]
                wa, wb, wc, wd, we = weights[number, tap : tap + _TAPS]
                for at in range(u64(span)):
                    first = wa * row[at + a] + wb * row[at + b] + wc * row[at + c]
                    responses[at] += first + (wd * row[at + d] + we * row[at + e])
            if absolute:
                for at in range(span):
                    responses[at] = abs(responses[at])
            for y in range(maxima.shape[2]):
                for x in range(maxima.shape[3]):
                    upper = u64(2 * y * line + 2 * x)
                    lower = upper + u64(line)
                    top = max(responses[upper], responses[upper + u64(1)])
                    bottom = max(responses[lower], responses[lower + u64(1)])
                    maxima[sample, number, y, x] = max(top, bottom)
                    if len(places):
                        left = upper + u64(line) * u64(bottom > top)
                        right_wins = responses[left + u64(1)] > responses[left]
                        places[sample, number, y, x] = left + u64(right_wins)


@kernel()
def _gather(rows: Array, offsets: Array, slopes: Array, places: Array, gradient: Array) -> None:
    """Adds up the pixels under each maximum, weighted by its slope, one filter row per pass."""
    for sample in range(len(rows)):
        row = rows[sample]
        for number in range(len(gradient)):
            for tap in range(0, len(offsets), _TAPS):
                a = b = c = d = e = np.float32(0)
                first = offsets[tap]
                for window in range(slopes.shape[2]):
                    slope = slopes[sample, number, window]
                    at = first + places[sample, number, window]
                    a += slope * row[at]
                    b += slope * row[at + u64(1)]
                    c += slope * row[at + u64(2)]
                    d += slope * row[at + u64(3)]
                    e += slope * row[at + u64(4)]
                for shift, total in enumerate((a, b, c, d, e)):
                    gradient[number, tap + shift] += total


def filter_costs(images: Images, filters: Array, features: Features, learned: int) -> Costs:
    """The costs of one convolution with pooling, of which `learned` values were trained.

    Products with the padding are not counted as operations.
    """
    radius = filters.shape[-1] // 2
    height, width = pooled_shape(images)

    def operations(pixels: Array, weights: Array) -> float:
        framed = np.pad(pixels, ((0, 0), (radius, radius), (radius, radius)))
        windows = sliding_window_view(framed, filters.shape[1:])[0]
        under_weight = windows[: 2 * height, : 2 * width].sum(axis=(0, 1))
        return float((under_weight * weights).sum())

    return Costs.only(
        units=features.width,
        synapses=filters.size,
        zero_synapses=int((filters == 0).sum()),
        parameters=learned,
        bytes=filters.itemsize * max(learned, filters.size),
        dense_macs=operations(np.ones(images.shape), np.ones(filters.shape)),
        macs=operations((images.values != 0).mean(axis=0), filters != 0),
        outputs=features.width,
        zero_outputs=float((features.values == 0).sum() / len(features)),
    )
