"""The neurons and synapses of Diehl and Cook 2015, simulated step by step.

The constants and the learning rule are those of the authors' code. The equation numbers are those
of docs/models/stdp.md.

    (1)  τ dV/dt = (E_rest - V) + g_e (0 - V) + g_i (E_inh - V)
    (2)  τ_e dg_e/dt = -g_e,  τ_i dg_i/dt = -g_i
    (3)  V > V_base + θ:  spike, V = E_rest for 5 ms, θ += θ_plus
    (4)  input spike:     g_e += w,  w -= η_pre · post1,    pre = 1
    (5)  output spike:    w += η_post · pre · post2,        post1 = post2 = 1

Each excitatory neuron drives one inhibitory neuron so strongly that it fires exactly once, in the
next step. That layer is therefore computed as a delay of one step.

Only the neurons that might fire are simulated, as `screen` explains. These are called *awake*, and
the others *asleep*. Each neuron that wakes takes the next free slot of `Awake`, so that the awake
neurons lie side by side for vector instructions.
"""

import math
from typing import NamedTuple

import numpy as np

from bench_core.sdk import Array
from bench_plugins.kernels.jit import kernel
from bench_plugins.kernels.portable import exp
from bench_plugins.kernels.simd import aligned, padded, popcount
from bench_plugins.kernels.vectors import Vector, load, store, to_bits, where

f32 = np.float32

STEP_MS = 0.5
REST_MV, INHIBITORY_MV, BASE_THRESHOLD_MV = -65.0, -100.0, -72.0
MEMBRANE_MS, EXCITATION_MS, INHIBITION_MS = 100.0, 1.0, 2.0
REFRACTORY_STEPS = 10
INHIBITION = 17.0  # what an inhibitory spike adds to g_i of all neurons but its own driver
THETA_PLUS_MV = 0.05
PRE_MS, POST1_MS, POST2_MS = 20.0, 20.0, 40.0
DEPRESSION, POTENTIATION = 1e-4, 1e-2  # η_pre and η_post, as shares of the largest weight

LANES = 16  # slots that are simulated together
NEVER = -(2**30)  # the step of a spike that has not happened
PRE_TRACE = np.exp(-np.arange(1024) * STEP_MS / PRE_MS).astype(f32)  # by age in steps
POST1_DECAY = f32(math.exp(-STEP_MS / POST1_MS))
TINY = f32(1e-20)  # keeps decaying values out of the denormal range, where arithmetic is slow


class Input(NamedTuple):
    """The input spikes of one presentation."""

    active: Array  # the inputs whose rate is above 0
    starts: Array  # step t receives the spikes starts[t]:starts[t + 1]
    inputs: Array  # for each spike, its input
    sources: Array  # for each spike, its input's position in `active`
    steps: Array  # for each spike, its step


class Awake(NamedTuple):
    """The state of the simulated neurons, with an entry for each slot."""

    neuron: Array  # which neuron has the slot
    last_spike: Array  # as a step
    spikes: Array
    v: Array
    g_e: Array
    g_i: Array
    post1: Array
    thresholds: Array
    weights: Array  # (active inputs, slots)


def new_slots(inputs: int, neurons: int) -> Awake:
    """Room for all neurons."""
    slots = padded(neurons, 2 * LANES) + LANES  # an odd length in cache lines avoids conflicts
    neuron, last_spike, spikes = aligned((3, slots), np.int32)
    v, g_e, g_i, post1, thresholds = aligned((5, slots), f32)
    weights = aligned((inputs, slots), f32)
    return Awake(neuron, last_spike, spikes, v, g_e, g_i, post1, thresholds, weights)


@kernel(forceinline=True)
def _next_v(v: Vector, g_e: Vector, g_i: Vector) -> Vector:
    """An Euler step of Eq. 1. It stops at E_inh, which strong inhibition would overshoot."""
    pull = f32(REST_MV) - v - g_e * v + g_i * (f32(INHIBITORY_MV) - v)
    return max(v + f32(STEP_MS / MEMBRANE_MS) * pull, f32(INHIBITORY_MV))


@kernel(forceinline=True)
def _next_g_e(g_e: Vector) -> Vector:
    return g_e * f32(1 - STEP_MS / EXCITATION_MS) + TINY


@kernel(forceinline=True)
def next_g_i(g_i: Vector, inhibitors: Vector) -> Vector:
    """An Euler step of Eq. 2, with the spikes of that many inhibitory neurons."""
    return g_i * f32(1 - STEP_MS / INHIBITION_MS) + (f32(INHIBITION) * inhibitors + TINY)


@kernel(inline="always")
def wake(
    awake: Awake, slot: int, weights: Array, spikes: Input, shared_g_i: Array, step: int
) -> None:
    """Fills a slot with the state that a neuron with these `weights` has before `step`.

    The neuron has not fired, so it has learned nothing, and its g_i has been `shared_g_i`.
    """
    if slot % LANES == 0:  # the slots up to the next multiple are simulated too, and must not fire
        for spare in range(slot, slot + LANES):
            awake.thresholds[spare] = np.inf
    for position in range(len(spikes.active)):
        awake.weights[position, slot] = weights[spikes.active[position]]
    v, g_e = f32(REST_MV), f32(0)
    for past in range(step):
        v, g_e = _next_v(v, g_e, shared_g_i[past]), _next_g_e(g_e)
        for spike in range(spikes.starts[past], spikes.starts[past + 1]):
            g_e += weights[spikes.inputs[spike]]
    awake.v[slot], awake.g_e[slot], awake.g_i[slot] = v, g_e, shared_g_i[step]
    awake.post1[slot], awake.last_spike[slot], awake.spikes[slot] = 0, NEVER, 0


@kernel(inline="always")
def advance(
    awake: Awake, used: int, spikes: Input, step: int, inhibitors: int, w_max: float, learn: bool
) -> int:
    """Eq. 1, 2 and 4 for one step. Returns how many neurons fire in it.

    `inhibitors` is the number of neurons that fired in the step before.
    """
    firing = 0
    for first in range(0, used, LANES):
        last_spike = load(awake.last_spike, first, LANES)
        g_e, g_i = load(awake.g_e, first, LANES), load(awake.g_i, first, LANES)
        moved = _next_v(load(awake.v, first, LANES), g_e, g_i)
        free = last_spike <= step - REFRACTORY_STEPS
        firing += popcount(to_bits(free & (moved > load(awake.thresholds, first, LANES))))
        store(awake.v, first, where(free, moved, REST_MV))
        others = where(last_spike == step - 1, f32(inhibitors - 1), f32(inhibitors))
        store(awake.g_i, first, next_g_i(g_i, others))
        post1 = load(awake.post1, first, LANES)
        post1 = where(post1 > TINY, post1 * POST1_DECAY, 0)
        store(awake.post1, first, post1)

        g_e, loss = _next_g_e(g_e), f32(DEPRESSION * w_max) * post1
        for spike in range(spikes.starts[step], spikes.starts[step + 1]):
            place = spikes.sources[spike], first
            weight = load(awake.weights, place, LANES)
            g_e = g_e + weight
            if learn:
                store(awake.weights, place, max(weight - loss, 0))
        store(awake.g_e, first, g_e)
    return firing


@kernel()
def fire(awake: Awake, slots: int, step: int, last_input: Array, w_max: float, learn: bool) -> None:
    """Eq. 3 and 5. `last_input` has the step of each active input's latest spike."""
    for j in range(slots):
        age = step - awake.last_spike[j]
        if awake.v[j] <= awake.thresholds[j] or age < REFRACTORY_STEPS:
            continue
        if learn:
            gain = f32(POTENTIATION * w_max * exp(-age * STEP_MS / POST2_MS))
            if gain > 0:
                for source in range(len(last_input)):
                    pre = PRE_TRACE[min(step - last_input[source], len(PRE_TRACE) - 1)]
                    weight = awake.weights[source, j]
                    awake.weights[source, j] = max(weight, min(weight + gain * pre, f32(w_max)))
            awake.post1[j] = 1
            awake.thresholds[j] += f32(THETA_PLUS_MV)
        awake.v[j], awake.last_spike[j] = REST_MV, step
        awake.spikes[j] += 1
