"""Morphological learning (Hussain, Liu and Basu 2014, sections II-C and II-D).

α is a cell's activation minus that of its strongest rival. Both rules are a ramp in α from `low`
to `high`: (-δ, δ) is Eq. 5, and (0, 1) is the step function, since activations are integers.
The error sums ``high - clip(α)`` of each pattern's own cell, so all arithmetic is exact.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bench_core.sdk import Array
from bench_plugins.kernels.draws import below
from bench_plugins.kernels.jit import kernel
from bench_plugins.kernels.simd import aligned, padded
from bench_plugins.models.dendritic.bitsets import (
    BITS,
    VECTOR,
    Digits,
    fitness,
    pack,
    swap_activations,
    swap_sums,
)

SAMPLED = 25  # synapses that compete to be replaced, and candidates that compete to replace one
PATIENCE = 100  # swaps without a fall in error that make a local minimum
STUCK = 5  # local minima in a row with the same error, after which δ shrinks
_CHUNK = 2048  # swaps between progress reports


class _Network(NamedTuple):
    inputs: Array  # (afferents + 1, words)
    labels: Array  # (patterns,), and -1 for padding
    wiring: Array  # (cells, branches, synapses)
    sums: Array  # (cells, branches, digits, words)
    activations: Array  # (cells, patterns)
    scratch: Array  # (3, patterns)
    signs: Array  # (2, words), for the cell whose turn it is


class Learned(NamedTuple):
    """The best wiring found, the δ in force at the end, and the number of swaps tried."""

    wiring: Array
    delta: int
    swaps: int


def turn_length(patterns: int) -> int:
    """How many swaps one cell tries in a row. Changing cells is slow, as it refills the cache."""
    return max(32, patterns // 200)


def learn(
    patterns: Array,
    labels: Array,
    wiring: Array,
    state: Array,
    *,
    delta: int,
    shrink: float,
    minima: int,
    max_swaps: int,
    report: Callable[[float], None] = lambda share: None,
) -> Learned:
    """Improves a copy of `wiring`, with draws from `state`. A `delta` of 0 is the step rule."""
    digits = tuple(range(max(wiring.shape[2].bit_length(), 5)))  # small k shares one compilation
    size, turn = padded(len(labels), VECTOR), turn_length(len(labels))
    net = _Network(
        pack(patterns),
        aligned((size,), np.int32),
        wiring.astype(np.int64),
        aligned((*wiring.shape[:2], len(digits), size // BITS), np.uint32),
        aligned((len(wiring), size), np.int32),
        aligned((3, size), np.int32),
        aligned((2, size // BITS), np.uint32),
    )
    net.labels[: len(labels)] = labels
    net.labels[len(labels) :] = -1
    _fill_sums(net, digits)
    best, least = wiring, np.inf
    swaps = failures = minima_found = same_in_a_row = last_error = 0
    while True:
        stop = min(swaps + _CHUNK, max_swaps)
        error, swaps, failures = _descend(
            net, digits, turn, -delta, max(delta, 1), state, swaps, stop, failures
        )
        report(max(swaps / max_swaps, minima_found / minima))
        finished = error == 0 or swaps == max_swaps
        if failures < PATIENCE and not finished:
            continue
        minima_found += 1
        same_in_a_row = same_in_a_row + 1 if error == last_error else 1
        last_error = error
        if error < least:
            best, least = net.wiring.copy(), error
        if finished or minima_found == minima:
            return Learned(best, delta, swaps)
        if same_in_a_row == STUCK and delta > 1:
            delta = max(int(delta * shrink), 1)
            least, same_in_a_row = np.inf, 0  # errors under another δ cannot be compared


@kernel()
def _fill_sums(net: _Network, digits: Digits) -> None:
    """Fills the sums and activations, by swapping each synapse in for a silent one."""
    cells, branches, synapses = net.wiring.shape
    silent, spare = net.inputs[-1], net.scratch[0]
    for cell in range(cells):
        for branch in range(branches):
            planes = net.sums[cell, branch]
            for synapse in range(synapses):
                new = net.inputs[net.wiring[cell, branch, synapse]]
                swap_activations(net.activations[cell], spare, planes, silent, new, digits)
                _copy(spare, net.activations[cell])
                swap_sums(planes, silent, new, digits)


@kernel()
def _descend(
    net: _Network,
    digits: Digits,
    turn: int,
    low: int,
    high: int,
    state: Array,
    swaps: int,
    stop: int,
    failures: int,
) -> tuple[int, int, int]:
    """Tries swaps until number `stop`, until no error is left, or until a local minimum.

    If it starts in a local minimum, it makes its first swap whatever that does to the error.
    Returns the error, the number of swaps so far, and how many in a row have not lowered it.
    """
    inputs, labels, wiring, sums, activations, scratch, signs = net
    cells, branches, synapses = wiring.shape
    right, wrong, trial = scratch[0], scratch[1], scratch[2]
    inputs64, sums64, signs64 = inputs.view(np.uint64), sums.view(np.uint64), signs.view(np.uint64)
    pairs, fits = np.empty((SAMPLED, 3), np.int64), np.empty(SAMPLED, np.int64)
    cell, error = -1, 0
    while swaps < stop:
        if cell != swaps // turn % cells:
            cell = swaps // turn % cells
            _other_cells(activations, labels, cell, right, wrong)
            error = _error(activations[cell], right, wrong, low, high)
            _signs(activations[cell], right, wrong, high, signs)
        if error == 0:
            break

        for n in range(SAMPLED):
            branch, synapse = divmod(below(state, branches * synapses), synapses)
            pairs[n, 0], pairs[n, 1], pairs[n, 2] = wiring[cell, branch, synapse], branch, synapse
        fitness(inputs64, sums64[cell], signs64, pairs, fits, digits)
        worst = fits.argmin()
        branch, synapse = pairs[worst, 1], pairs[worst, 2]
        for n in range(SAMPLED):
            pairs[n, 0], pairs[n, 1] = below(state, len(inputs) - 1), branch
        fitness(inputs64, sums64[cell], signs64, pairs, fits, digits)
        chosen = pairs[fits.argmax(), 0]

        planes, old, new = sums[cell, branch], inputs[wiring[cell, branch, synapse]], inputs[chosen]
        swap_activations(activations[cell], trial, planes, old, new, digits)
        trial_error = _error(trial, right, wrong, low, high)
        forced = failures == PATIENCE
        failures = 0 if forced or trial_error < error else failures + 1
        if forced or trial_error <= error:
            wiring[cell, branch, synapse], error = chosen, trial_error
            swap_sums(planes, old, new, digits)
            _copy(trial, activations[cell])
            _signs(trial, right, wrong, high, signs)
        swaps += 1
        if failures == PATIENCE:
            break
    return error, swaps, failures


@kernel()
def _copy(source: Array, target: Array) -> None:
    for p in range(len(source)):  # numba's slice assignment is several times slower
        target[p] = source[p]


@kernel()
def _other_cells(activations: Array, labels: Array, cell: int, right: Array, wrong: Array) -> None:
    """Fills `right` and `wrong` for each pattern, from all cells except `cell`.

    `right` is the activation of the pattern's own cell, or -1 if that is `cell`. `wrong` is the
    highest other activation. For padding, `right` is so large that it causes no error.
    """
    for p in range(len(labels)):
        right[p] = -1 if labels[p] == cell else 2**31 - 1
        wrong[p] = 0
    for other in range(len(activations)):
        if other != cell:
            for p in range(len(labels)):
                own, a = labels[p] == other, activations[other, p]
                right[p] = a if own else right[p]
                wrong[p] = max(wrong[p], np.int32(0 if own else a))


@kernel()
def _error(a: Array, right: Array, wrong: Array, low: int, high: int) -> int:
    """The error of the network, if the cell left out has the activations `a`."""
    total = 0
    for p in range(len(a)):
        if_own, if_not = np.int32(a[p] - wrong[p]), np.int32(right[p] - max(a[p], wrong[p]))
        alpha = if_own if right[p] < 0 else if_not
        total += int(np.uint32(high - min(max(alpha, np.int32(low)), np.int32(high))))
    return total


@kernel()
def _signs(a: Array, right: Array, wrong: Array, high: int, signs: Array) -> None:
    """sgn(t - y) of Eq. 4 for the cell left out, as the bitsets that `fitness` takes."""
    words = signs.shape[1]
    for word in range(words):
        signs[0, word] = signs[1, word] = 0
    for bit in range(BITS):
        for word in range(words):
            p = np.uint64(bit * words + word)
            own = right[p] < 0
            too_low = own & (np.int32(a[p] - wrong[p]) < np.int32(high))
            too_high = (not own) & (np.int32(max(right[p], wrong[p]) - a[p]) < np.int32(high))
            signs[0, word] |= (1 << bit) if too_low | too_high else 0
            signs[1, word] |= (1 << bit) if too_high else 0
