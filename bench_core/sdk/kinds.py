"""The kinds of data that pass between stages: read-only NumPy arrays, a sample a row."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]


def _freeze(owner: object, name: str, dtype: DTypeLike) -> None:
    view = np.ascontiguousarray(getattr(owner, name), dtype).view()
    view.flags.writeable = False
    object.__setattr__(owner, name, view)


@dataclass(frozen=True, eq=False)
class _Dense:
    values: Array

    def __post_init__(self) -> None:
        _freeze(self, "values", np.float32)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice | Array) -> Self:
        return replace(self, values=self.values[rows])

    @property
    def width(self) -> int:
        """The number of values in one sample."""
        return math.prod(self.values.shape[1:])

    @property
    def flat(self) -> Array:
        """The values as (samples, width)."""
        return self.values.reshape(len(self), self.width)


class Features(_Dense):
    """Activations in [0, 1]: (samples, width), or maps of (samples, channels, height, width)."""


class Images(Features):
    """Pixels in [0, 1] as (samples, channels, height, width). They also serve as `Features`."""


@dataclass(frozen=True, eq=False)
class Latencies(_Dense):
    """The time in ms of each afferent's one spike, or `inf` for none."""

    window_ms: float


@dataclass(frozen=True, eq=False)
class Rates(_Dense):
    """The rate in Hz of each afferent's Poisson train."""

    window_ms: float


@dataclass(frozen=True, eq=False)
class Events:
    """Any spike trains. Sample i owns the spikes ``starts[i]:starts[i + 1]``, sorted by time."""

    starts: Array
    times_ms: Array
    afferents: Array
    width: int
    window_ms: float

    def __post_init__(self) -> None:
        _freeze(self, "starts", np.int64)
        _freeze(self, "times_ms", np.float32)
        _freeze(self, "afferents", np.int32)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, rows: slice | Array) -> Self:
        counts = np.diff(self.starts)[rows]
        starts = np.concatenate(([0], np.cumsum(counts)))
        picked = np.arange(starts[-1]) + np.repeat(self.starts[:-1][rows] - starts[:-1], counts)
        return replace(
            self, starts=starts, times_ms=self.times_ms[picked], afferents=self.afferents[picked]
        )


Spikes: TypeAlias = Latencies | Rates | Events
Data: TypeAlias = Features | Spikes
