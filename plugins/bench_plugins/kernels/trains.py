"""The Poisson generator of the compiled models.

All afferents of a sample together form one Poisson process. The generator draws the exponential
gaps of that process, which puts the spikes in order of time. Each spike then gets an afferent, with
a chance in proportion to the afferent's rate.

The SDK has a second generator in `as_events`, because the harness does not import numba. It draws
other spikes from the same distribution. The models use this one, because it is four to five times
as fast (4 to 6 ns per spike, against 21), and because a kernel can call it.
"""

import numpy as np

from bench_core.sdk import Array, Events, Rates, sample_seeds
from bench_plugins.kernels.draws import INCREMENT, scrambled
from bench_plugins.kernels.jit import kernel
from bench_plugins.kernels.portable import log

u64 = np.uint64


def poisson_trains(code: Rates, seed: int) -> Events:
    """Draws the spike trains of a batch.

    Parameters
    ----------
    code
        The firing rates.
    seed
        A sample's spikes depend only on this seed and on its rates, and not on the batch.

    Examples
    --------
    >>> spikes = poisson_trains(Rates([[0, 500]], window_ms=100), seed=0)
    >>> print(np.unique(spikes.afferents))
    [1]
    """
    check_rates(code)
    totals_hz = code.flat.sum(axis=1, dtype=np.float64)
    window_ms = float(code.window_ms)
    starts, times, afferents = _draw_all(code.flat, totals_hz, window_ms, sample_seeds(code, seed))
    return Events(starts, times, afferents, code.width, code.window_ms)


def check_rates(code: Rates) -> None:
    """Raises a `ValueError` for rates from which `draw_train` cannot draw."""
    if not (code.values.min(initial=0) >= 0 and code.values.max(initial=0) < np.inf):
        raise ValueError("Poisson rates must be finite and not negative.")


@kernel()
def _draw_all(rates_hz: Array, totals_hz: Array, window_ms: float, seeds: Array) -> tuple:
    size = 0
    for total_hz in totals_hz:
        size += room_for(total_hz, window_ms)
    times_ms, afferents = np.empty(size, np.float32), np.empty(size, np.int32)
    starts = np.zeros(len(seeds) + 1, np.int64)
    for sample in range(len(seeds)):
        start, state = starts[sample], seeds[sample : sample + 1]
        count = draw_train(
            rates_hz[sample],
            totals_hz[sample],
            window_ms,
            state,
            times_ms[start:],
            afferents[start:],
        )
        starts[sample + 1] = start + count
    return starts, times_ms[: starts[-1]], afferents[: starts[-1]]


@kernel()
def room_for(total_hz: float, window_ms: float) -> int:
    """Returns a number of spikes that a train exceeds less than once in 10¹⁴ times."""
    expected = total_hz * (window_ms / 1000)
    return int(expected + 8 * np.sqrt(expected) + 20)


@kernel()
def draw_train(
    rates_hz: Array,
    total_hz: float,
    window_ms: float,
    state: Array,
    times_ms: Array,
    afferents: Array,
) -> int:
    """Writes one sample's spikes into `times_ms` and `afferents`, and returns their number.

    `total_hz` is the sum of the rates. Both arrays need the length that `room_for` gives.
    """
    if total_hz == 0:
        return 0
    room, width = room_for(total_hz, window_ms), u64(len(rates_hz))
    kept, choices = _alias_table(rates_hz, total_hz)
    # The work is split into short loops, so that most of them compile to vector instructions.
    counter, fractions = state[0], np.empty(room)
    state[0] += u64(room) * INCREMENT
    for spike in range(room):
        counter += INCREMENT
        draw = scrambled(counter)  # 24 bits for the gap, and 40 for the afferent
        times_ms[spike] = np.float32(np.int32(draw >> u64(40)) + 1) * np.float32(2.0**-24)
        place = (draw & u64(2**40 - 1)) * width
        afferents[spike] = place >> u64(40)
        fractions[spike] = np.int64(place & u64(2**40 - 1)) * 2.0**-40
    for spike in range(room):
        pick = np.uint32(afferents[spike])
        afferents[spike] = choices[pick, u64(fractions[spike] >= kept[pick])]  # no branch
    for spike in range(room):
        times_ms[spike] = log(times_ms[spike])
    now, mean_gap_ms = 0.0, 1000 / total_hz
    for spike in range(room):
        now -= mean_gap_ms * times_ms[spike]
        if now >= window_ms:
            return spike
        times_ms[spike] = now
    return room


@kernel()
def _alias_table(rates: Array, total: float) -> tuple[Array, Array]:
    """Walker's alias table, which picks an afferent in proportion to its rate in constant time.

    A uniform pick i gives ``choices[i, 0]`` with the chance ``kept[i]``, else ``choices[i, 1]``.
    """
    width = len(rates)
    kept, choices = np.empty(width), np.empty((width, 2), np.int32)
    order = np.empty(width, np.int32)  # the afferents below the mean rate first, the others last
    slow, fast = 0, width
    for i in range(width):
        kept[i] = rates[i] * (width / total)
        choices[i, 0] = choices[i, 1] = i
        order[slow] = order[fast - 1] = i
        slow += kept[i] < 1
        fast -= kept[i] >= 1
    for at in range(width):
        if at >= fast or fast == width:
            break
        taker, giver = order[at], order[fast]
        choices[taker, 1] = giver
        kept[giver] -= 1 - kept[taker]
        fast += kept[giver] < 1  # it is now below the mean, and waits for its own turn
    return kept, choices
