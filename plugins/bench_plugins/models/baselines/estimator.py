"""What the baselines that scikit-learn fits have in common."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np

from bench_core.sdk import Array, Decision, Features, progress, sample_seeds, winner_take_all

BATCH = 500


class Estimator(ABC):
    """A classifier that holds a fitted scikit-learn estimator as `estimator_`."""

    def fit(self, data: Features, labels: Array) -> Self:
        self.estimator_ = self._new_estimator().fit(data.flat, labels)
        return self

    def predict(self, data: Features) -> Decision:
        scores = np.empty((len(data), len(self.estimator_.classes_)))
        for rows, batch in data.batches(BATCH):
            # Rounding depends on the size of the batch. In float64 it does not change a label.
            scores[rows] = self._scores(batch.flat.astype(np.float64))
            progress(rows.stop, len(data))
        return winner_take_all(scores, sample_seeds(data, 0))

    def state(self) -> dict[str, Any]:
        """The estimator's attributes, which are all arrays, numbers and text."""
        return dict(self.estimator_.__getstate__())

    def load_state(self, state: dict[str, Any]) -> None:
        self.estimator_ = self._new_estimator()
        self.estimator_.__setstate__(dict(state))

    @abstractmethod
    def _new_estimator(self) -> Any:
        """An unfitted estimator with this stage's parameters."""

    @abstractmethod
    def _scores(self, rows: Array) -> Array:
        """The fitted estimator's scores, as (samples, classes)."""
