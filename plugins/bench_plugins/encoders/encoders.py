"""The encoders. Each has one neuron per feature, which turns that activation into spikes."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Ge, Gt, Lt

from bench_core.sdk import Array, Costs, Features, Latencies, Rates

Window = Annotated[float, Gt(0), "How long one image is shown."]


def _activations(data: Features) -> Array:
    low, high = data.values.min(initial=0), data.values.max(initial=0)
    if not (low >= 0 and high <= 1 + 1e-5):
        raise ValueError(
            f"an encoder needs features in [0, 1], but these span {low:g} to {high:g}: "
            "scale the extractor's output"
        )
    return data.flat


def _rate_costs(rates: Rates) -> Costs:
    """A Poisson neuron is updated once for each spike, when it draws the time of the next."""
    spikes = float(rates.flat.sum(axis=1, dtype=np.float64).mean() * rates.window_ms / 1000)
    return Costs.only(neurons=rates.width, spikes=spikes, updates=spikes)


@dataclass
class Latency:
    """Gives each input one spike, which is earlier for a stronger activation.

    In a window of length T, an activation A fires at T - T·A (Eq. 3 of Xu et al. 2018). An
    activation of 0 does not fire.

    >>> Latency(window_ms=30).transform(Features([[1.0, 0.5, 0.0]])).values.tolist()
    [[0.0, 15.0, inf]]
    """

    takes: ClassVar = Features
    gives: ClassVar = Latencies

    window_ms: Window = 30.0
    floor: Annotated[float, Ge(0), Lt(1), "Activations up to this level do not fire."] = 0.0

    def transform(self, data: Features) -> Latencies:
        activation = _activations(data)
        times = np.maximum(1 - activation, 0)
        times *= self.window_ms
        return Latencies(np.where(activation > self.floor, times, np.inf), self.window_ms)

    def costs(self, data: Features) -> Costs:
        """Each neuron is updated once, when it computes the time of its spike."""
        spikes = float(np.isfinite(self.transform(data).values).sum(axis=1).mean())
        return Costs.only(
            neurons=data.width,
            updates=data.width,
            spikes=spikes,
            outputs=data.width,
            zero_outputs=data.width - spikes,
        )


@dataclass
class Poisson:
    """Gives each input a Poisson train whose rate is proportional to its activation.

    >>> Poisson(max_hz=100).transform(Features([[1.0, 0.5, 0.0]])).values.tolist()
    [[100.0, 50.0, 0.0]]
    """

    takes: ClassVar = Features
    gives: ClassVar = Rates

    max_hz: Annotated[float, Gt(0), "The rate at activation 1."] = 100.0
    window_ms: Window = 100.0

    def transform(self, data: Features) -> Rates:
        return Rates(_activations(data) * np.float32(self.max_hz), self.window_ms)

    def costs(self, data: Features) -> Costs:
        return _rate_costs(self.transform(data))


@dataclass
class Threshold:
    """Gives each input a fast Poisson train if it is above the level, and otherwise a slow one.

    This is the binary code of Hussain et al. 2014.

    >>> Threshold(level=0.5).transform(Features([[0.9, 0.2]])).values.tolist()
    [[250.0, 1.0]]
    """

    takes: ClassVar = Features
    gives: ClassVar = Rates

    level: Annotated[float, Ge(0), Lt(1), "Activations above this level are high."] = 0.5
    high_hz: Annotated[float, Gt(0), "The rate of a high activation."] = 250.0
    low_hz: Annotated[float, Ge(0), "The rate of a low activation."] = 1.0
    window_ms: Window = 200.0

    def transform(self, data: Features) -> Rates:
        on = _activations(data) > self.level
        rates = np.where(on, np.float32(self.high_hz), np.float32(self.low_hz))
        return Rates(rates, self.window_ms)

    def costs(self, data: Features) -> Costs:
        return _rate_costs(self.transform(data))
