"""Presents images to the network, with repeats after weak responses, and with homeostasis."""

from typing import NamedTuple

import numpy as np

from bench_core.sdk import Array
from bench_plugins.kernels.jit import kernel
from bench_plugins.kernels.trains import draw_train, room_for
from bench_plugins.models.stdp.dynamics import (
    BASE_THRESHOLD_MV,
    NEVER,
    STEP_MS,
    THETA_PLUS_MV,
    Awake,
    Input,
    advance,
    fire,
    new_slots,
    next_g_i,
    wake,
)
from bench_plugins.models.stdp.screen import (
    MAX_SPIKES_IN_A_STEP,
    STRETCH,
    Screen,
    find_suspects,
    might_fire,
    new_screen,
    put_to_sleep,
    round_up,
)

f32 = np.float32

WEIGHT_SUM = 78.0
MIN_SPIKES = 5  # an image that causes fewer spikes is presented again
BOOST = 0.5  # each repeat adds this share of the image's original rates
MAX_PRESENTATIONS = 12
_NEGLIGIBLE = 1e-12  # a smaller weight becomes 0, before it slows the arithmetic as a denormal


class Network(NamedTuple):
    """The weights and θ, which learning changes in place, and the kernels' working memory."""

    weights: Array  # (neurons, inputs), float32
    thetas_mv: Array
    w_max: float
    theta_decay: float  # the share of θ that outlasts one presentation and the pause after it
    awake: Awake
    screen: Screen


def new_network(weights: Array, thetas_mv: Array, w_max: float, theta_decay: float) -> Network:
    neurons, inputs = weights.shape
    slots, screen = new_slots(inputs, neurons), new_screen(weights)
    return Network(weights, thetas_mv, w_max, theta_decay, slots, screen)


@kernel()
def present(
    net: Network, rates_hz: Array, seeds: Array, steps: int, learn: bool, volts: Array
) -> tuple[Array, Array, Array]:
    """Presents each row of `rates_hz` until it causes enough spikes.

    Returns the spike counts of the last presentations as (images, neurons), each image's number of
    presentations, and its number of spikes in all of them. `volts` is as for `simulate`.
    """
    thetas_mv, awake = net.thetas_mv, net.awake
    counts = np.zeros((len(rates_hz), len(thetas_mv)), f32)
    presentations, all_spikes = np.zeros(len(rates_hz), np.int64), np.zeros(len(rates_hz), np.int64)
    thresholds = np.empty(len(thetas_mv), f32)
    for image in range(len(rates_hz)):
        for repeat in range(MAX_PRESENTATIONS):
            spikes = draw_input(
                rates_hz[image], 1 + BOOST * repeat, steps, seeds[image : image + 1]
            )
            if len(spikes.active) == 0:
                break
            for j in range(len(thetas_mv)):
                if learn:
                    thetas_mv[j] *= net.theta_decay
                thresholds[j] = BASE_THRESHOLD_MV + thetas_mv[j]
                counts[image, j] = 0
            total = 0
            for slot in range(simulate(net, thresholds, spikes, learn, volts)):
                neuron, fired = awake.neuron[slot], awake.spikes[slot]
                counts[image, neuron] = fired
                total += fired
                if learn and fired:
                    thetas_mv[neuron] += THETA_PLUS_MV * fired
                    _keep(net, slot, spikes.active)
            presentations[image] += 1
            all_spikes[image] += total
            if total >= MIN_SPIKES:
                break
    return counts, presentations, all_spikes


@kernel()
def draw_input(rates_hz: Array, boost: float, steps: int, state: Array) -> Input:
    """Poisson spikes at `boost` times the rates, sorted into time steps."""
    active, active_hz = np.empty(len(rates_hz), np.uint32), np.empty(len(rates_hz), f32)
    width, total_hz = 0, 0.0
    for i in range(len(rates_hz)):
        active[width], active_hz[width] = i, rates_hz[i]
        width += rates_hz[i] > 0
        total_hz += rates_hz[i]
    # A longer window that is compressed into the same steps gives higher rates.
    window_ms = boost * steps * STEP_MS
    room = room_for(total_hz, window_ms)
    times_ms, sources = np.empty(room, f32), np.empty(room, np.int32)
    count = draw_train(active_hz[:width], total_hz, window_ms, state, times_ms, sources)
    starts, steps_per_ms = np.zeros(steps + 1, np.uint32), steps / window_ms
    positions = sources[:count].view(np.uint32)
    inputs, spike_steps = np.empty_like(positions), np.empty_like(positions)
    for spike in range(count):
        spike_steps[spike] = min(int(times_ms[spike] * steps_per_ms), steps - 1)
    for spike in range(count):
        inputs[spike] = active[positions[spike]]
        starts[spike_steps[spike] + np.uint64(1)] = spike + 1
    end = np.uint32(0)
    for step in range(steps + 1):  # a step without spikes ends where the one before it does
        end = starts[step] = max(end, starts[step])
    return Input(active[:width], starts, inputs, positions, spike_steps)


@kernel()
def simulate(net: Network, thresholds: Array, spikes: Input, learn: bool, volts: Array) -> int:
    """Runs the network from rest, and returns how many slots of `net.awake` hold the outcome.

    The neurons without a slot have not fired. `volts` is empty, or else (steps, neurons) to record
    the potentials. Then all neurons are simulated, as they are under very dense input.
    """
    screened = len(volts) == 0
    for step in range(len(spikes.starts) - 1):
        screened &= spikes.starts[step + 1] - spikes.starts[step] <= MAX_SPIKES_IN_A_STEP
    shared_g_i = np.zeros(len(spikes.starts), f32)  # of the neurons that have not fired
    last_input = np.full(len(spikes.active), NEVER, np.int32)
    return _run(net, thresholds, spikes, learn, volts, screened, shared_g_i, last_input)


@kernel(_nrt=False)  # it allocates nothing, and so need not count references to its many arrays
def _run(
    net: Network,
    thresholds: Array,
    spikes: Input,
    learn: bool,
    volts: Array,
    screened: bool,
    shared_g_i: Array,
    last_input: Array,
) -> int:
    awake, screen = net.awake, net.screen
    put_to_sleep(screen, thresholds)
    used = suspects = firing = 0
    noted = 0  # the input spikes that `last_input` has taken in
    for step in range(len(spikes.starts) - 1):
        if not screened:
            suspects = len(thresholds) - used
        elif step % STRETCH == 0:
            suspects = find_suspects(screen, spikes, shared_g_i, step)
        for number in range(suspects):
            neuron = np.int64(screen.suspects[number]) if screened else number
            if not screened or might_fire(screen, number, shared_g_i, step):
                wake(awake, used, net.weights[neuron], spikes, shared_g_i, step)
                awake.neuron[used], awake.thresholds[used] = neuron, thresholds[neuron]
                screen.limit[neuron] = -np.inf
                used += 1

        shared_g_i[step + 1] = next_g_i(shared_g_i[step], f32(firing))
        firing = advance(awake, used, spikes, step, firing, net.w_max, learn)
        if len(volts):
            for neuron in range(used):
                volts[step, neuron] = awake.v[neuron]
        if firing:
            for spike in range(noted, spikes.starts[step + 1]):
                last_input[spikes.sources[spike]] = spikes.steps[spike]
            noted = spikes.starts[step + 1]
            fire(awake, used, step, last_input, net.w_max, learn)
    return used


@kernel()
def _keep(net: Network, slot: int, active: Array) -> None:
    """Stores what a slot's neuron has learned, and brings its weights back to their fixed sum."""
    neuron = net.awake.neuron[slot]
    weights = net.weights[neuron]
    for position in range(len(active)):
        weights[active[position]] = net.awake.weights[position, slot]
    total = 0.0
    for weight in weights:
        total += weight
    for i in range(len(weights)):
        weights[i] = weights[i] * (WEIGHT_SUM / total) if weights[i] > _NEGLIGIBLE else 0.0
    round_up(net.screen, neuron, weights)
