"""Convolutions of integrate-and-fire neurons that fire once, simulated spike by spike.

Spikes travel as the three arrays of `Events`, with the number of a step in place of each time.
Weights are (channels, SIZE, SIZE, maps). A spike of channel c at (y, x) adds ``weights[c, i, j]``
to the neurons at (y + i - BORDER, x + j - BORDER), so a layer is as high and wide as its input.
"""

import numpy as np

from bench_core.sdk import Array
from bench_plugins.kernels.jit import kernel

SIZE = 5
BORDER = SIZE // 2  # potentials have a margin of this width, which takes what falls outside
POOL = 2
SMALLEST_WEIGHT = np.float32(1e-20)  # far smaller numbers would slow the processor down


@kernel(inline="always")
def _locate(afferent: int, height: int, width: int) -> tuple[int, int, int]:
    """The channel, row and column of an afferent."""
    line, x = divmod(np.uint32(afferent), np.uint32(width))
    channel, y = divmod(line, np.uint32(height))
    return int(channel), int(y), int(x)


@kernel(inline="always")
def _deliver(volts: Array, weights: Array, channel: int, y: int, x: int) -> None:
    """Adds one spike to `volts`. Both arrays have their columns and maps joined in one axis."""
    length = np.uint64(weights.shape[2])
    first = np.uint64(x) * (length // np.uint64(SIZE))
    for i in range(SIZE):
        for k in range(length):
            volts[y + i, first + k] += weights[channel, i, k]


@kernel()
def _fire(
    steps: Array, afferents: Array, weights: Array, height: int, width: int, threshold: float
) -> tuple[Array, Array]:
    """Runs one image. Returns a row (step, map, y, x) and a potential for each spike, by step.

    The first neuron to reach the threshold silences all others at its place. If several reach it
    in one step, the one with the highest potential fires.
    """
    channels, maps = weights.shape[0], weights.shape[3]
    volts = np.zeros((height + 2 * BORDER, width + 2 * BORDER, maps), np.float32)
    joined_volts = volts.reshape(len(volts), -1)
    joined_weights = weights.reshape(channels, SIZE, SIZE * maps)

    # No weight exceeds 1. So if the highest potential at a place is n below the threshold, the
    # place need not be checked for the next n spikes that reach it. `lacking` counts them down. A
    # place in the margin, or one that has fired, is never checked.
    never = np.int32(2**30)
    lacking = np.full(volts.shape[:2], never, np.int32)
    lacking[BORDER:-BORDER, BORDER:-BORDER] = max(int(threshold), 1)
    due = np.empty((height * width, 2), np.int64)
    due_count = 0

    spikes = np.empty((height * width, 4), np.int64)
    peaks = np.empty(height * width, np.float32)
    count = 0
    for index in range(len(steps)):
        channel, y, x = _locate(afferents[index], height, width)
        _deliver(joined_volts, joined_weights, channel, y, x)
        for i in range(SIZE):
            for j in range(SIZE):
                lacking[y + i, x + j] -= 1
                if lacking[y + i, x + j] == 0:
                    due[due_count, 0], due[due_count, 1] = y + i, x + j
                    due_count += 1
        if index + 1 < len(steps) and steps[index + 1] == steps[index]:
            continue
        for place in range(due_count):
            row, column = due[place, 0], due[place, 1]
            best, peak = 0, volts[row, column, 0]
            for number in range(1, maps):
                if volts[row, column, number] > peak:
                    best, peak = number, volts[row, column, number]
            if peak < threshold:
                lacking[row, column] = max(int(threshold - peak), 1)
                continue
            lacking[row, column] = never
            spikes[count, 0], spikes[count, 1] = steps[index], best
            spikes[count, 2], spikes[count, 3] = row - BORDER, column - BORDER
            peaks[count] = peak
            count += 1
        due_count = 0
    return spikes[:count], peaks[:count]


@kernel()
def fire_and_pool(
    starts: Array,
    steps: Array,
    afferents: Array,
    weights: Array,
    height: int,
    width: int,
    threshold: float,
) -> tuple[Array, Array, Array, int]:
    """Runs a convolution, and passes on each map's first spike in each POOL × POOL square.

    Returns the starts, steps and afferents of these, and the number of spikes before pooling.
    """
    images = len(starts) - 1
    rows, columns = (height + POOL - 1) // POOL, (width + POOL - 1) // POOL
    pooled_starts = np.zeros(images + 1, np.int64)
    pooled_steps = np.empty(images * height * width, np.float32)
    pooled_afferents = np.empty(images * height * width, np.int32)
    last_image = np.full(weights.shape[3] * rows * columns, -1)  # in which each neuron fired
    count, unpooled = 0, 0
    for image in range(images):
        span = slice(starts[image], starts[image + 1])
        spikes, _ = _fire(steps[span], afferents[span], weights, height, width, threshold)
        unpooled += len(spikes)
        for spike in spikes:
            neuron = (spike[1] * rows + spike[2] // POOL) * columns + spike[3] // POOL
            if last_image[neuron] != image:
                last_image[neuron] = image
                pooled_steps[count], pooled_afferents[count] = spike[0], neuron
                count += 1
        pooled_starts[image + 1] = count
    return pooled_starts, pooled_steps[:count].copy(), pooled_afferents[:count].copy(), unpooled


@kernel()
def _winners(spikes: Array, peaks: Array, radius: int) -> list[int]:
    """Which spikes learn: the earliest first, and among those the one with the highest potential.

    A winner excludes the other neurons of its map, and all neurons within `radius` of its place.
    """
    winners: list[int] = []
    barred = np.zeros(len(spikes), np.bool_)
    while True:
        best = -1
        for index in range(len(spikes)):
            if best >= 0 and spikes[index, 0] > spikes[best, 0]:
                break
            if not barred[index] and (best < 0 or peaks[index] > peaks[best]):
                best = index
        if best < 0:
            return winners
        winners.append(best)
        winning_map, y, x = spikes[best, 1], spikes[best, 2], spikes[best, 3]
        for index in range(len(spikes)):
            distance = max(abs(spikes[index, 2] - y), abs(spikes[index, 3] - x))
            barred[index] |= (spikes[index, 1] == winning_map) | (distance <= radius)


@kernel()
def learn(
    starts: Array,
    steps: Array,
    afferents: Array,
    weights: Array,
    height: int,
    width: int,
    threshold: float,
    radius: int,
    gain: float,
    loss: float,
) -> None:
    """Shows the images in turn, and changes `weights` after each.

    A winner's weight w grows by gain · w (1 - w) if its input fired no later than the winner did.
    Every other weight of its map shrinks by loss · w (1 - w).
    """
    rates = np.empty(weights.shape[:3], np.float32)
    flat_rates = rates.reshape(-1)
    by_map = weights.reshape(rates.size, -1)
    for image in range(len(starts) - 1):
        span = slice(starts[image], starts[image + 1])
        spikes, peaks = _fire(steps[span], afferents[span], weights, height, width, threshold)
        for winner in _winners(spikes, peaks, radius):
            step, winning_map, row, column = spikes[winner]
            flat_rates[:] = -loss
            for index in range(starts[image], starts[image + 1]):
                if steps[index] > step:
                    break
                channel, y, x = _locate(afferents[index], height, width)
                i, j = row - y + BORDER, column - x + BORDER
                if 0 <= i < SIZE and 0 <= j < SIZE:
                    rates[channel, i, j] = gain
            for synapse in range(len(flat_rates)):
                w = by_map[synapse, winning_map]
                w += flat_rates[synapse] * w * (np.float32(1) - w)
                by_map[synapse, winning_map] = max(w, SMALLEST_WEIGHT)


@kernel()
def highest_potentials(
    starts: Array, afferents: Array, weights: Array, height: int, width: int, regions: int
) -> Array:
    """Runs a convolution with no threshold. Returns (images, regions, regions, maps).

    The image is cut into `regions` × `regions` equal parts. The result holds the highest final
    potential of each map in each part.
    """
    channels, maps = weights.shape[0], weights.shape[3]
    volts = np.empty((height + 2 * BORDER, width + 2 * BORDER, maps), np.float32)
    joined_volts = volts.reshape(len(volts), -1)
    joined_weights = weights.reshape(channels, SIZE, SIZE * maps)
    highest = np.zeros((len(starts) - 1, regions, regions, maps), np.float32)
    for image in range(len(highest)):
        volts.fill(0)
        for index in range(starts[image], starts[image + 1]):
            channel, y, x = _locate(afferents[index], height, width)
            _deliver(joined_volts, joined_weights, channel, y, x)
        for y in range(height):
            for x in range(width):
                region = highest[image, y * regions // height, x * regions // width]
                place = volts[y + BORDER, x + BORDER]
                for number in range(maps):
                    region[number] = max(region[number], place[number])
    return highest
