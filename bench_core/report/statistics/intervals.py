"""Spread over seeds, and the uncertainty of a published accuracy."""

import math
from collections.abc import Sequence
from typing import Literal

Z_95 = 1.959963984540054  # the normal distribution's 97.5% point
Verdict = Literal["within", "above", "below"]


def mean_and_sd(values: Sequence[float]) -> tuple[float, float | None]:
    """The mean and the sample standard deviation. The latter is `None` for a single value."""
    if len(values) == 1:
        return values[0], None
    mean = math.fsum(values) / len(values)
    squares = [(value - mean) ** 2 for value in values]
    return mean, math.sqrt(math.fsum(squares) / (len(values) - 1))


def wilson(share: float, trials: int) -> tuple[float, float]:
    """The 95% Wilson score interval of a share that was observed in `trials` trials."""
    weight = Z_95**2 / trials
    centre = share + weight / 2
    reach = math.sqrt(weight * share * (1 - share) + weight**2 / 4)
    low, high = (centre - reach) / (1 + weight), (centre + reach) / (1 + weight)
    # Rounding must not leave a share of exactly 0 or 1 outside its own interval.
    return min(max(low, 0.0), share), max(min(high, 1.0), share)


def verdict(measured: float, interval: tuple[float, float]) -> Verdict:
    """Whether a measurement is within, above or below the interval of a published value."""
    low, high = interval
    if measured < low:
        return "below"
    return "above" if measured > high else "within"
