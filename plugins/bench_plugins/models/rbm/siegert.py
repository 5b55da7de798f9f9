"""The Siegert unit (O'Connor et al. 2013): the mean rate of a LIF neuron under Poisson input.

Rates are in spikes per refractory period, so that they lie in [0, 1], and weights are in units of
the threshold. With T the membrane time constant in refractory periods:

    μ = T·Σ w·x      σ² = T·Σ w²·x                                  (1)
    y = 1 / (1 + T·√π·∫ erfcx(z) dz),  z from (μ − 1)/σ to μ/σ      (2)

The equation numbers are those of docs/models/spiking-rbm.md.
"""

import numpy as np
from scipy.special import erfcx

from bench_core.sdk import Array
from bench_plugins.kernels.jit import kernel

f32 = np.float32

# The integral is interpolated from a table. Its knots are the float32 values of z - LOW + 1 that
# have ten binary places. So the bits of a value give the index of its knot, and the knots lie
# further apart where erfcx is flatter.
LOW = -5.0  # below this the rate is under 1e-10
_OCTAVES, _DROPPED, _ONE = 40, 13, 0x3F800000
_KNOTS = (_ONE + (np.arange(_OCTAVES * 1024 + 1) << _DROPPED)).astype(np.int32).view(f32)
_Z = _KNOTS.astype(float) + (LOW - 1)
_HEIGHTS = np.sqrt(np.pi) * (erfcx(_Z[1:]) + 4 * erfcx((_Z[1:] + _Z[:-1]) / 2) + erfcx(_Z[:-1])) / 6
_AREAS = (_HEIGHTS * np.diff(_Z))[::-1].cumsum()[::-1]
_TABLE = np.stack([_AREAS + _HEIGHTS * _Z[:-1], _HEIGHTS], axis=1)


@kernel(inline="always")
def _area(z: float, table: Array) -> float:
    """√π times the integral of erfcx from z to the table's end."""
    place = int(f32(z + (1 - LOW)).view(np.int32)) - _ONE
    knot = np.uint64(min(max(place >> _DROPPED, 0), len(table) - 1))
    return table[knot, 0] - z * table[knot, 1]


@kernel(fastmath={"contract"})
def _rates(drive: Array, spread: Array, tau: float, table: Array) -> Array:
    rates = np.empty_like(drive)
    for i in range(len(drive)):
        spread[i] = f32(1) / np.sqrt(f32(tau) * spread[i] + f32(1e-12))
    for i in range(len(drive)):
        upper = tau * drive[i] * spread[i]
        lower = upper - spread[i]
        rates[i] = _area(lower, table) - _area(upper, table)
        drive[i] = lower
    for i in range(len(drive)):
        rate = f32(1) / (f32(1) + f32(tau) * rates[i])
        rates[i] = rate if drive[i] > f32(LOW) else f32(0)
    return rates


def siegert(inputs: Array, weights: Array, squares: Array, tau: float) -> Array:
    """Eqs. 1 and 2 for rows of input rates. `squares` is `weights` squared, and `tau` is T."""
    drive = inputs @ weights
    return _rates(drive.ravel(), (inputs @ squares).ravel(), tau, _TABLE).reshape(drive.shape)
