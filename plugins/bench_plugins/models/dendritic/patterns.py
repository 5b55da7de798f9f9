"""The random-pattern task of Hussain, Liu and Basu 2014, section III-A."""

from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist
from typing import Annotated

import numpy as np
from annotated_types import Ge, Le

from bench_core.sdk import Batch, BatchedSplits

DIMENSIONS, FIELDS = 40, 10


@dataclass
class RandomPatterns:
    """Gaussian vectors as images. Each row is one dimension, with its receptive field lit."""

    patterns: Annotated[int, Ge(2), Le(100_000), "How many patterns to memorise."] = 1000

    def load(self, location: Path) -> BatchedSplits:
        rng = np.random.RandomState(2014)  # the legacy stream is the same in every NumPy release
        edges = [NormalDist().inv_cdf(field / FIELDS) for field in range(1, FIELDS)]
        fields = np.digitize(rng.standard_normal((self.patterns, 1, DIMENSIONS)), edges)
        images = np.eye(FIELDS, dtype=np.float32)[fields]
        labels = rng.permutation(self.patterns) % 2
        return BatchedSplits(
            train=[Batch(images, labels)],
            test=[Batch(images, labels)],
            tests_recall=True,
            stands_for="random-patterns",
            note="The labels are random and the test patterns are the training patterns: "
            "accuracy measures recall, not generalisation.",
        )
