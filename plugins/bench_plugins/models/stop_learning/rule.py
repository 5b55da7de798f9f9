"""The stop-learning rule (Brader, Senn and Fusi 2007) in rate form.

Equation numbers are those of docs/models/stop-learning.md. Activities are stored as bytes, and
synapses as bits. So a neuron's drive is computed exactly, by counting set bits for each binary
digit of the activities.
"""

from typing import NamedTuple

import numpy as np

from bench_core.sdk import Array, Rates
from bench_plugins.kernels.draws import bits, uniform
from bench_plugins.kernels.jit import kernel
from bench_plugins.kernels.simd import LINE, aligned, padded, popcount
from bench_plugins.kernels.vectors import load, to_bits

FULL = 255  # the byte that stands for an activity of 1
BATCH = 256
_FEW = 0.01  # up to this q, it is quicker to skip the synapses that stay

f32, u32 = np.float32, np.uint32


class Rule(NamedTuple):
    """The rule's constants. Drives are sums of bytes."""

    pool: int
    inhibition: float  # g
    low: float  # θ − δ
    high: float  # θ + δ
    reach: float  # κ
    potentiation: float  # q₊
    depression: float  # q₋
    jump: float  # a


class PackedTrainingSet(NamedTuple):
    """A training set. Its inputs are padded to whole words of 64."""

    activities: Array  # (images, inputs)
    digits: Array  # (images, words, 8): the activities' binary digits, a bit for each input
    totals: Array
    labels: Array


def pack(data: Rates, top_hz: float, labels: Array) -> PackedTrainingSet:
    """Rounds each rate to a byte, in which `FULL` stands for `top_hz`."""
    activities = aligned((len(data), padded(data.width)), np.uint8)
    digits = np.empty((len(data), padded(data.width) // LINE, 8), np.uint64)
    for rows, batch in data.batches(BATCH):
        activities[rows, : data.width] = np.rint(batch.flat * f32(FULL / top_hz))
        for digit in range(8):
            packed = np.packbits(activities[rows] & (1 << digit), axis=1, bitorder="little")
            digits[rows, :, digit] = packed.view("<u8")
    totals = activities.sum(axis=1, dtype=np.int64)
    return PackedTrainingSet(activities, digits, totals, labels.astype(np.int64))


@kernel()
def learn(
    hidden: Array, training: PackedTrainingSet, order: Array, rule: Rule, state: Array
) -> int:
    """Shows the images in `order`, and returns how many of them a neuron learned from.

    `hidden` is X as (neurons, inputs), with each class's pool together. It is padded like
    the training set.
    """
    activities, digits, totals, labels = training
    lanes = len(hidden) + -len(hidden) % 32
    synapses = np.zeros((digits.shape[1], lanes), np.uint64)
    for n in range(len(hidden)):
        _read(hidden, n, synapses)
    excitation, drives = np.empty(lanes, np.int64), np.empty(len(hidden))
    taught = 0
    for image in order:
        _excite(synapses, digits[image], excitation)
        for n in range(len(drives)):
            drives[n] = excitation[n] - rule.inhibition * totals[image]  # Eq. 1
        first, best = labels[image] * rule.pool, -np.inf
        for n in range(first, first + rule.pool):
            best = max(best, drives[n])
        learned = False
        for n, drive in enumerate(drives):
            if first <= n < first + rule.pool:
                learns = best - rule.reach <= drive < rule.high  # Eq. 2
                q, jump = rule.potentiation, f32(rule.jump)
            else:
                learns = drive > rule.low  # Eq. 3
                q, jump = rule.depression, f32(-rule.jump)
            if not learns:
                continue
            learned = True
            if q > _FEW:
                _jump(hidden[n], activities[image], q, jump, state)
            elif not _jump_few(hidden[n], activities[image], q, jump, state):
                continue
            _read(hidden, n, synapses)
        taught += learned
    return taught


@kernel(inline="always")
def _excite(synapses: Array, digits: Array, excitation: Array) -> None:
    """Σ J·s for every neuron. `synapses` is (words, neurons)."""
    excitation.fill(0)
    for word in range(len(synapses)):
        d0, d1, d2, d3, d4, d5, d6, d7 = digits[word]
        for n in range(len(excitation)):
            j, total = synapses[word, n], 0
            for digit in (d7, d6, d5, d4, d3, d2, d1, d0):
                total = 2 * total + popcount(j & digit)
            excitation[n] += total


@kernel(inline="always")
def _jump(x: Array, s: Array, q: float, jump: np.float32, state: Array) -> None:
    """Eq. 4 for one neuron. Each synapse's draw is a hash of a counter, so the loop vectorises."""
    base = u32(bits(state))
    for i in range(len(s)):
        z = u32(base + u32(u32(i) * u32(0x9E3779B9)))
        z = u32(u32(z ^ (z >> u32(16))) * u32(0x85EBCA6B))
        z = u32(u32(z ^ (z >> u32(13))) * u32(0xC2B2AE35))
        x[i] = _jumped(x[i], s[i], q, jump, z)


@kernel()
def _jump_few(x: Array, s: Array, q: float, jump: np.float32, state: Array) -> bool:
    """Eq. 4 for a small q. Returns whether any X changed.

    Each synapse is a candidate with the chance q, so the gaps between candidates are geometric.
    """
    per_log, place, changed = 1 / np.log1p(-q), -1.0, False
    while True:
        place += 1 + np.floor(np.log(1 - uniform(state)) * per_log)
        if place >= len(s):
            return changed
        i = int(place)
        before = x[i]
        x[i] = _jumped(before, s[i], 1.0, jump, u32(bits(state)))
        changed |= x[i] != before


@kernel(inline="always")
def _jumped(x: np.float32, s: np.uint8, q: float, jump: np.float32, draw: np.uint32) -> np.float32:
    hit = f32(np.int32(draw >> u32(8))) < f32(q / FULL * 2**24) * f32(s)
    return min(max(x + jump * f32(hit), f32(0)), f32(1))


@kernel(inline="always")
def _read(hidden: Array, n: int, synapses: Array) -> None:
    """Sets neuron n's J from its X."""
    for word in range(len(synapses)):
        synapses[word, n] = to_bits(load(hidden, (n, word * LINE), LINE) > 0.5)
