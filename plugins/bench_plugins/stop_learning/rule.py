"""The stop-learning rule (Brader, Senn and Fusi 2007) in rate form.

Equation numbers are those of docs/models/stop-learning.md. Activities are bytes, so that a
neuron's drive is one exact integer dot product.
"""

from typing import NamedTuple

import numpy as np

from bench_core.sdk import Array
from bench_plugins.draws import bits
from bench_plugins.jit import kernel

FULL = 255  # the byte that stands for an activity of 1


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


@kernel(inline="always")
def _kick(x: Array, j: Array, s: Array, probability: float, jump: float, state: Array) -> None:
    """Eq. 4 for one neuron. A hash of a counter gives each synapse its draw, so this vectorises."""
    base = np.uint32(bits(state))
    per_byte = np.float32(probability / FULL * 2**24)
    for i in range(len(s)):
        z = np.uint32(base + np.uint32(np.uint32(i) * np.uint32(0x9E3779B9)))
        z = np.uint32(np.uint32(z ^ (z >> np.uint32(16))) * np.uint32(0x85EBCA6B))
        z = np.uint32(np.uint32(z ^ (z >> np.uint32(13))) * np.uint32(0xC2B2AE35))
        hit = np.float32(np.int32(z >> np.uint32(8))) < per_byte * np.float32(s[i])
        moved = min(max(x[i] + np.float32(jump) * np.float32(hit), np.float32(0)), np.float32(1))
        x[i], j[i] = moved, moved > np.float32(0.5)


@kernel()
def learn(
    hidden: Array,
    synapses: Array,
    activities: Array,
    labels: Array,
    order: Array,
    rule: Rule,
    state: Array,
) -> int:
    """Shows the images in `order`, and returns how many of them a neuron learned from.

    `hidden` is X and `synapses` is J, both (neurons, inputs), with each class's pool together.
    """
    drives = np.empty(len(synapses))
    lessons = 0
    for image in order:
        s, label = activities[image], labels[image]
        total = np.int32(0)
        for i in range(len(s)):
            total = np.int32(total + s[i])
        best = -np.inf
        for n in range(len(synapses)):
            j, excitation = synapses[n], np.int32(0)
            for i in range(len(s)):
                excitation = np.int32(excitation + np.int32(j[i]) * np.int32(s[i]))
            drives[n] = excitation - rule.inhibition * total  # Eq. 1
        own = range(label * rule.pool, (label + 1) * rule.pool)
        for n in own:
            best = max(best, drives[n])
        learned = False
        for n, drive in enumerate(drives):
            if own.start <= n < own.stop:
                learns = best - rule.reach <= drive < rule.high  # Eq. 2
                probability, jump = rule.potentiation, rule.jump
            else:
                learns = drive > rule.low  # Eq. 3
                probability, jump = rule.depression, -rule.jump
            if learns:
                _kick(hidden[n], synapses[n], s, probability, jump, state)
                learned = True
        lessons += learned
    return lessons
