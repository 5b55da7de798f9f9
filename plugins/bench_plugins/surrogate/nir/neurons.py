"""NIR's neurons, advanced by one step per call. The input x is constant during a step.

    I, IF              dv/dt = r·x
    LI, LIF            τ·dv/dt = v_leak - v + r·x
    CubaLI, CubaLIF    τ_syn·di/dt = w_in·x - i,  and then as LI with i in the place of x

IF, LIF and CubaLIF fire when v exceeds v_threshold. The others give v itself.
"""

from typing import Any

import nir
import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from bench_core.sdk import Array, UserError
from bench_plugins.surrogate.nir.graph import CURRENT_BASED, INTEGRATING
from bench_plugins.surrogate.nir.settings import Settings, membrane_tau, r_is_per_second


def per_unit(values: ArrayLike, shape: tuple[int, ...]) -> Tensor:
    """Returns a node's constant for units of this shape, as one number if all are equal."""
    values = np.asarray(values, np.float32)
    if values.size == np.prod(shape):
        values = values.reshape(shape)
    values = np.broadcast_to(values, shape)
    return torch.tensor(values.flat[0] if np.ptp(values) == 0 else values)


def _share_lost(tau: Array, settings: Settings) -> Array:
    """Returns the share of the distance to its target that a leaky variable covers per step."""
    steps = settings.dt_ms / 1000 / np.asarray(tau, np.float64)
    if settings.integration == "exponential":
        return -np.expm1(-steps)
    if steps.max() > 1.001:
        raise UserError(
            f"A step of dt_ms={settings.dt_ms:g} is longer than a time constant of "
            f"{1000 * np.min(tau):g} ms. Use a shorter step, or integration=exponential."
        )
    return np.minimum(steps, 1)


class Synapse(nn.Module):
    """The current i of CubaLI and CubaLIF."""

    def __init__(self, node: nir.CubaLI | nir.CubaLIF, shape: tuple[int, ...], settings: Settings):
        super().__init__()
        lost = _share_lost(node.tau_syn, settings)
        self.w_in, self.kept = per_unit(node.w_in, shape), per_unit(1 - lost, shape)
        self.gain = per_unit(node.w_in * lost, shape)
        self.exponential = settings.integration == "exponential"
        self.mean_kept = per_unit(lost * node.tau_syn * 1000 / settings.dt_ms, shape)
        self.reset()

    def reset(self) -> None:
        self.current = torch.zeros(())

    def forward(self, inputs: Tensor) -> Tensor:
        """Returns the current at the step's end for Euler's method, or else the step's mean."""
        before = self.current
        self.current = before * self.kept + inputs * self.gain
        if self.exponential:
            return torch.lerp(inputs * self.w_in, before, self.mean_kept)
        return self.current


class Integrator(nn.Module):
    """Units that do not fire. A step is v ← kept·v + gain·x + offset."""

    emits_spikes = False  # for the counter of costs

    def __init__(self, node: Any, shape: tuple[int, ...], settings: Settings):
        super().__init__()
        self.synapse = Synapse(node, shape, settings) if isinstance(node, CURRENT_BASED) else None
        self.leaks = not isinstance(node, INTEGRATING)
        if self.leaks:
            lost = _share_lost(membrane_tau(node), settings)
            gain, rest = node.r * lost, node.v_leak
        else:
            step = settings.dt_ms / 1000 if r_is_per_second(node) else 1.0
            lost, gain, rest = np.zeros(()), node.r * step, 0.0
        self.lost, self.kept = per_unit(lost, shape), per_unit(1 - lost, shape)
        self.gain, self.rest = per_unit(gain, shape), per_unit(rest, shape)
        self.offset = per_unit(rest * lost, shape)
        self.has_offset = bool(self.offset.any())
        self.reset()

    def reset(self) -> None:
        self.volts = self.rest

    def forward(self, inputs: Tensor) -> Tensor:
        self.volts = torch.addcmul(self._drive(inputs), self.volts, self.kept)
        return self.volts

    def _drive(self, inputs: Tensor) -> Tensor:
        drive = (self.synapse(inputs) if self.synapse else inputs) * self.gain
        return drive + self.offset if self.has_offset else drive


class Neurons(Integrator):
    """Units that fire, by one of the rules of `Settings.spike_rule`."""

    emits_spikes = True

    def __init__(self, node: Any, shape: tuple[int, ...], settings: Settings):
        super().__init__(node, shape, settings)
        self.rule = settings.spike_rule
        self.threshold = per_unit(node.v_threshold, shape)
        self.v_reset = per_unit(node.v_reset, shape)
        self.drop = self.threshold - self.v_reset
        if self.rule != "reset" and (self.drop <= 0).any():
            raise UserError(f"spike_rule={self.rule} needs a v_reset below v_threshold.")

    def reset(self) -> None:
        super().reset()
        self.peak = self.rest  # the potential of the last step, before any reset
        self.spikes = torch.zeros(())

    def forward(self, inputs: Tensor) -> Tensor:
        drive = self._drive(inputs)
        volts = torch.addcmul(drive, self.volts, self.kept)
        if self.rule == "subtract-later":
            volts = volts - self.spikes * self.drop
        self.peak = volts
        if self.rule == "exact" and self.leaks:
            self.spikes, self.volts = self._fire_at_crossings(volts, drive)
        elif self.rule in ("exact", "multiple"):  # without a leak, the two are the same
            self.spikes = (volts - self.threshold).div_(self.drop).clamp_(min=0).ceil_()
            self.volts = torch.addcmul(volts, self.spikes, self.drop, value=-1)
        else:
            fired = volts > self.threshold
            self.spikes, self.volts = fired.to(volts.dtype), volts
            if self.rule == "reset":
                self.volts = torch.where(fired, self.v_reset, volts)
            elif self.rule == "subtract":
                self.volts = volts - self.spikes * self.drop
        return self.spikes

    def _fire_at_crossings(self, volts: Tensor, drive: Tensor) -> tuple[Tensor, Tensor]:
        """Resets a neuron at the moment of each crossing of the threshold.

        During the step, v approaches `target` exponentially. Times are in units of the membrane's
        time constant. They need double precision, because the leak per step may be very small.
        """
        lost = self.lost.double().clamp(max=1 - 1e-12)
        target = drive.double() / lost
        step = -torch.log1p(-lost)
        # The time until the first spike, the time between spikes, and the time after the first.
        first = torch.log((target - self.volts) / (target - self.threshold)).clamp(min=0)
        period = torch.log((target - self.v_reset) / (target - self.threshold))
        left = (step - first).clamp(min=0)
        count = torch.floor(left / period) + 1
        after = target + (self.v_reset - target) * torch.exp((count - 1) * period - left)
        fired = (volts > self.threshold) & (target > self.threshold)
        return torch.where(fired, count.float(), 0), torch.where(fired, after.float(), volts)
