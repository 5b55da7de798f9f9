"""The tempotron's equations on a fine time grid, written plainly and in float64."""

import numpy as np


def psp(model, ages):
    """Eq. 5, scaled to a top of 1 by search."""

    def shape(t):
        return np.exp(-t / model.tau_m_ms) - np.exp(-t / model.tau_s_ms)

    return shape(np.maximum(ages, 0)) / shape(np.linspace(0, model.tau_m_ms, 5000)).max()


def potential(model, events, weights, grid):
    """Eq. 4 for one sample, as (times, neurons)."""
    return psp(model, grid[:, None] - events.times_ms) @ weights[events.afferents]


def spike_counts(model, events, dt):
    """Eq. 1 and 2 for one sample, a step at a time. Input spikes must lie on the grid."""
    steps = round(model.duration_ms(events.window_ms) / dt)
    kicks = np.zeros((steps, model.weights_.shape[1]))
    np.add.at(kicks, np.round(events.times_ms / dt).astype(int), model.weights_[events.afferents])
    volts, current, held, counts = np.zeros((4, kicks.shape[1]))
    leak, fade = np.exp(-dt / model.tau_m_ms), np.exp(-dt / model.tau_s_ms / 2)
    for kick in kicks * model.current_gain:
        current = (current + kick) * fade
        volts = (volts * leak + current * (1 - leak)) * (held <= 0)
        current *= fade
        fired = volts >= 1
        counts += fired
        held = np.where(fired, round(model.refractory_ms / dt), held - 1)
    return counts
