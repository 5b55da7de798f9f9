"""The binary rate code, with a level that is chosen from the training set."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from bench_core.sdk import Array, Costs, Features, Rates
from bench_plugins.encoders.encoders import Threshold

_SAMPLES, _LEVELS = 2000, 20
_NEAR_BEST = 0.9  # the highest level with this share of the best score wins, as it spikes least


@dataclass
class FittedThreshold:
    """The encoder `threshold`, at the level that best separates the classes.

    It can separate a digit from a bright background, and it suits features of any range.
    """

    takes: ClassVar = Features
    gives: ClassVar = Rates

    def fit(self, data: Features, labels: Array) -> Self:
        rows = np.argsort(labels, kind="stable")[:: len(labels) // _SAMPLES + 1]
        values = data.flat[rows]
        members = (labels[rows] == np.unique(labels[rows])[:, None]).astype(np.float32)
        levels = np.linspace(values.min(), values.max(), _LEVELS, endpoint=False)[1:]
        explained = np.array([_explained(values > level, members) for level in levels])
        self.level_ = float(levels[explained >= _NEAR_BEST * explained.max()].max())
        return self

    def transform(self, data: Features) -> Rates:
        return Threshold(self.level_).transform(data)

    def costs(self, data: Features) -> Costs:
        return Threshold(self.level_).costs(data)


def _explained(bits: Array, members: Array) -> float:
    """The share of the bits' variance that lies between classes."""
    sizes, mean = members.sum(axis=1, keepdims=True), bits.mean(axis=0)
    between = (sizes * (members @ bits / sizes - mean) ** 2).sum()
    return float(between / max(len(bits) * (mean * (1 - mean)).sum(), 1))
