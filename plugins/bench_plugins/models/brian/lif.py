"""Xu et al. 2018, "CSNN: An Augmented Spiking based Framework with Perceptron-Inception", Eq. 1
and 2, simulated by Brian2 with the weights that the tempotron rule learns."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge, Gt, Le
from brian2 import ms

from bench_core.sdk import AT_TEST, Array, Costs, Spikes, Trace, UserError, as_events
from bench_plugins.models.brian.simulation import Layer
from bench_plugins.models.checks import check_size
from bench_plugins.models.csnn.membrane import THRESHOLD
from bench_plugins.models.csnn.tempotron import Tempotron

# Eq. 1 with tau_m = C_m / g_l and E_l = 0, and with I in units of g_l times the threshold.
EQUATIONS = """
dv/dt = (I - v) / tau_m : 1 (unless refractory)
dI/dt = -I / tau_s : 1
dv_free/dt = (I - v_free) / tau_m : 1  # Eq. 4: v without its resets, which settles ties
"""
RESET = "v = v_reset"  # Eq. 2

TimeConstant = Annotated[float, Gt(0)] | None
Method = Literal["exact", "exponential_euler", "euler", "rk2", "rk4"]


@dataclass
class BrianLif(Tempotron):
    """Trains as `tempotron` does, and predicts by simulating the neurons in Brian2.

    Your own `equations` need the state variables `v` and `I`, both without a unit. An input spike
    adds to `I`, and a neuron fires at v >= v_threshold. The equations and `reset` may use tau_m,
    tau_s, v_threshold and v_reset. A semicolon separates lines. Every variable is 0 at the start of
    each sample.
    """

    dt_ms: Annotated[float, Ge(0.001), Le(10), AT_TEST, "Brian2's time step."] = 0.25
    refractory_ms: Annotated[float, Ge(0.01), AT_TEST, "How long a spike holds the potential."] = (
        Tempotron.refractory_ms
    )
    v_threshold: Annotated[float, Gt(0), AT_TEST, "The threshold. Training uses 1."] = THRESHOLD
    v_reset: Annotated[float, AT_TEST, "The potential after a spike."] = 0.0
    test_tau_m_ms: Annotated[TimeConstant, AT_TEST, "Replaces tau_m_ms after training."] = None
    test_tau_s_ms: Annotated[TimeConstant, AT_TEST, "Replaces tau_s_ms after training."] = None
    equations: Annotated[str | None, AT_TEST, "Brian2 equations, in place of Eq. 1."] = None
    reset: Annotated[str | None, AT_TEST, "Brian2 statements, in place of Eq. 2."] = None
    method: Annotated[Method, AT_TEST, "Brian2's integrator. Exact needs linear equations."] = (
        "exact"
    )

    def respond(self, data: Spikes) -> tuple[Array, Array]:
        return self._layer(data).respond(data, self.duration_ms(data.window_ms), self.seed)

    def costs(self, data: Spikes) -> Costs:
        """The tempotron's counts, but Brian2 updates every neuron at every step."""
        costs = super().costs(data)
        steps = self._layer(data).steps(self.duration_ms(data.window_ms))
        updates = steps * self.weights_.shape[1]
        rates = {"output": (costs.spikes or 0) / updates}
        return replace(costs, steps=steps, updates=updates, firing_rates=rates)

    def trace(self, data: Spikes) -> Trace:
        """The potential for the first sample, with resets, of each pool's most excited neuron."""
        sample = as_events(data[:1], self.seed)
        times, volts = self._layer(data).record(sample, self.duration_ms(data.window_ms))
        return Trace(times, volts[self._most_excited(sample)], self.v_threshold)

    def _layer(self, data: Spikes) -> Layer:
        check_size("brian2-lif", "inputs", len(self.weights_), data.width)
        constants = {
            "tau_m": (self.test_tau_m_ms or self.tau_m_ms) * ms,
            "tau_s": (self.test_tau_s_ms or self.tau_s_ms) * ms,
            "v_threshold": self.v_threshold,
            "v_reset": self.v_reset,
        }
        if constants["tau_m"] == constants["tau_s"] and self.method == "exact":
            raise UserError("Brian2's exact method needs unequal time constants. Use method=rk4.")
        return Layer(
            equations=(self.equations or EQUATIONS).replace(";", "\n"),
            reset=self.reset or RESET,
            constants=constants,
            refractory_ms=self.refractory_ms,
            method=self.method,
            dt_ms=self.dt_ms,
            weights=self.weights_ * np.float32(self.current_gain),
        )
