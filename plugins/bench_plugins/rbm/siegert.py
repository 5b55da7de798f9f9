"""The Siegert unit (O'Connor et al. 2013): the mean rate of a LIF neuron under Poisson input.

Rates are in spikes per refractory period, so that they lie in [0, 1], and weights are in units of
the threshold. With T the membrane time constant in refractory periods:

    μ = T·Σ w·x      σ² = T·Σ w²·x                                  (1)
    y = 1 / (1 + T·√π·∫ erfcx(z) dz),  z from (μ − 1)/σ to μ/σ      (2)

The numbers are those of docs/models/spiking-rbm.md.
"""

import numpy as np
from scipy.integrate import cumulative_simpson
from scipy.special import erfcx

from bench_core.sdk import Array
from bench_plugins.jit import kernel

# Below LOW the rate is under 1e-10. Above HIGH, √π·erfcx(z) is 1/z to one part in 7,000.
LOW, HIGH, STEPS = -5.0, 60.0, 128
_FALLING = np.linspace(HIGH, LOW, int((HIGH - LOW) * STEPS) + 1)
_TABLE = np.sqrt(np.pi) * cumulative_simpson(erfcx(_FALLING), dx=1 / STEPS, initial=0)


@kernel(inline="always")
def _area(z: float, table: Array) -> float:
    """√π times the integral of erfcx from z to HIGH."""
    if z >= HIGH:
        return np.log(HIGH / z)
    place = (HIGH - z) * STEPS
    i = min(int(place), len(table) - 2)
    return table[i] + (place - i) * (table[i + 1] - table[i])


@kernel()
def _rates(drive: Array, spread: Array, tau: float, table: Array) -> Array:
    rates = np.zeros_like(drive)
    for i in range(len(drive)):
        per_sigma = 1 / np.sqrt(tau * spread[i] + 1e-12)
        upper = tau * drive[i] * per_sigma
        lower = upper - per_sigma
        if lower > LOW:
            rates[i] = 1 / (1 + tau * (_area(lower, table) - _area(upper, table)))
    return rates


def siegert(inputs: Array, weights: Array, squares: Array, tau: float) -> Array:
    """Eqs. 1 and 2 for rows of input rates. `squares` is `weights` squared, and `tau` is T."""
    drive = inputs @ weights
    return _rates(drive.ravel(), (inputs @ squares).ravel(), tau, _TABLE).reshape(drive.shape)
