"""Multinomial logistic regression, fitted by scikit-learn's L-BFGS."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Self

import numpy as np
from annotated_types import Ge, Gt
from sklearn.linear_model import LogisticRegression

from bench_core.sdk import Array, Costs, Decision, Features, sample_seeds, winner_take_all

BATCH = 1000


@dataclass
class Logistic:
    """One weighted sum a class, with an L2 penalty on the weights."""

    takes: ClassVar = Features

    c: Annotated[float, Gt(0), "The inverse strength of the L2 penalty."] = 0.1
    max_iterations: Annotated[int, Ge(1), "L-BFGS stops here if it has not converged."] = 500

    def fit(self, data: Features, labels: Array) -> Self:
        # Centring leaves the optimum as it is, and L-BFGS reaches it in fewer iterations.
        mean = data.flat.mean(axis=0)
        model = LogisticRegression(C=self.c, max_iter=self.max_iterations)
        model.fit(data.flat - mean, labels)
        self.weights_ = model.coef_.T.astype(np.float32)
        self.bias_ = (model.intercept_ - mean @ self.weights_).astype(np.float32)
        return self

    def predict(self, data: Features) -> Decision:
        weights = self.weights_.astype(np.float64)  # so that no batch's rounding moves a label
        parts = [data.flat[at : at + BATCH] @ weights for at in range(0, len(data), BATCH)]
        scores = np.concatenate(parts) + self.bias_
        if scores.shape[1] == 1:  # two classes share one sum
            scores = np.hstack([-scores, scores])
        return winner_take_all(scores, sample_seeds(data, 0))

    def costs(self, data: Features) -> Costs:
        fan_out = np.count_nonzero(self.weights_, axis=1)
        return Costs.only(
            synapses=self.weights_.size,
            zero_synapses=int(self.weights_.size - fan_out.sum()),
            bytes=self.weights_.nbytes + self.bias_.nbytes,
            dense_macs=self.weights_.size,
            macs=float((data.flat != 0).mean(axis=0) @ fan_out),
        )
