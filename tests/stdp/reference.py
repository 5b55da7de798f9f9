"""One presentation in plain NumPy, with every neuron simulated, and the same call of the kernel."""

from typing import NamedTuple

import numpy as np

from bench_plugins.models.stdp.dynamics import Input
from bench_plugins.models.stdp.presentation import new_network, simulate

f32 = np.float32
NO_VOLTS = np.empty((0, 0), f32)


class Outcome(NamedTuple):
    spikes: np.ndarray
    weights: np.ndarray  # (inputs, neurons)
    thresholds: np.ndarray
    simulated: int


def run_plainly(weights, thresholds, raster, learn):
    """Eq. 1 to 5 in float32. `raster` counts the spikes of each step and input."""
    weights, thresholds, neurons = weights.copy(), thresholds.copy(), len(thresholds)
    v, (g_e, g_i, post1) = np.full(neurons, -65, f32), np.zeros((3, neurons), f32)
    last_spike, last_input = np.full(neurons, -(2**30)), np.full(len(weights), -(2**30))
    spikes, fired = np.zeros(neurons, int), np.zeros(neurons, bool)
    for step, counts in enumerate(raster):
        free = step - last_spike >= 10
        moved = np.maximum(v + 0.005 * (-65 - v - g_e * v + g_i * (-100 - v)), -100)
        v = np.where(free, moved, -65)
        g_e = g_e * 0.5 + 1e-20
        g_i = g_i * 0.75 + (17 * (fired.sum() - fired).astype(f32) + 1e-20)
        post1 = post1 * f32(np.exp(-0.5 / 20))
        for source in np.repeat(np.arange(len(counts)), counts.astype(int)):
            g_e, last_input[source] = g_e + weights[source], step
            if learn:
                weights[source] = np.maximum(weights[source] - 1e-4 * post1, 0)
        fired = free & (v > thresholds)
        if learn and fired.any():
            pre = np.exp(-np.minimum(step - last_input, 1023) * 0.5 / 20).astype(f32)
            gain = (0.01 * np.exp((last_spike[fired] - step) * 0.5 / 40)).astype(f32)
            old = weights[:, fired]
            weights[:, fired] = np.maximum(old, np.minimum(old + gain * pre[:, None], 1))
            post1[fired] = 1
            thresholds[fired] += 0.05
        v[fired], last_spike[fired] = -65, step
        spikes += fired
    return Outcome(spikes, weights, thresholds, neurons)


def run_kernel(weights, thresholds, raster, learn, volts=NO_VOLTS):
    net = new_network(weights.T.copy(), np.zeros(len(thresholds)), 1.0, 1.0)
    steps, inputs = np.nonzero(raster)
    repeats = raster[steps, inputs].astype(int)
    steps, inputs = np.repeat([steps, inputs], repeats, axis=1).astype(np.uint32)
    starts = np.append(0, raster.sum(axis=1).cumsum()).astype(np.uint32)
    given = Input(np.arange(len(weights), dtype=np.uint32), starts, inputs, inputs, steps)
    used = simulate(net, thresholds, given, learn, volts)
    neurons = net.awake.neuron[:used]
    spikes, weights, thresholds = np.zeros(len(thresholds), int), weights.copy(), thresholds.copy()
    spikes[neurons], thresholds[neurons] = net.awake.spikes[:used], net.awake.thresholds[:used]
    weights[:, neurons] = net.awake.weights[:, :used]
    return Outcome(spikes, weights, thresholds, used)
