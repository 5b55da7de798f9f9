"""The classifier that `bench check` puts after a single extractor or encoder."""

import numpy as np

from bench_core.sdk import Array, Data, Events, Features, Frames, Latencies, Rates


class NearestMeanReadout:
    """Gives each sample the class whose mean is nearest to it."""

    takes = (Features, Latencies, Rates, Frames, Events)

    def fit(self, data: Data, labels: Array) -> None:
        rows = self._rows(data)
        self.means = np.stack([rows[labels == c].mean(axis=0) for c in range(labels.max() + 1)])

    def predict(self, data: Data) -> Array:
        distances = [((self.means - row) ** 2).sum(axis=1) for row in self._rows(data)]
        return np.argmin(distances, axis=1)

    @staticmethod
    def _rows(data: Data) -> Array:
        if isinstance(data, Events):
            trains = np.split(data.afferents, data.starts[1:-1])
            return np.stack([np.bincount(train, minlength=data.width) for train in trains])
        return np.minimum(data.flat, data.window_ms) if isinstance(data, Latencies) else data.flat
