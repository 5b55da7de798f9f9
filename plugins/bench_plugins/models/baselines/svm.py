"""A support vector machine with the kernel exp(-γ·|x - y|²), by scikit-learn's `SVC`."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Gt
from sklearn.svm import SVC

from bench_core.sdk import Array, Costs, Features
from bench_plugins.models.baselines.estimator import Estimator


@dataclass
class RbfSvm(Estimator):
    """Each pair of classes casts a vote. The summed decision values settle a tie."""

    takes: ClassVar = Features

    c: Annotated[float, Gt(0), "The penalty on a sample inside the margin."] = 5.0
    gamma: Annotated[
        Annotated[float, Gt(0)] | None,
        "The kernel's γ. The default is 1 / (features × their variance).",
    ] = None

    def costs(self, data: Features) -> Costs:
        """Support vectors count as a first layer of weights, and coefficients as a second."""
        svc = self.estimator_
        vectors, coefficients, biases = svc.support_vectors_, svc.dual_coef_, svc.intercept_
        fan_out = np.count_nonzero(vectors, axis=0)
        used = int(np.count_nonzero(coefficients))
        synapses = vectors.size + coefficients.size
        return Costs.only(
            units=len(vectors) + len(biases),
            synapses=synapses,
            zero_synapses=int(synapses - fan_out.sum() - used),
            parameters=synapses + biases.size,
            bytes=vectors.nbytes + coefficients.nbytes + biases.nbytes,
            dense_macs=synapses,
            macs=float((data.flat != 0).mean(axis=0) @ fan_out) + used,
        )

    def architecture(self) -> str:
        vectors, inputs = self.estimator_.support_vectors_.shape
        return f"{inputs}-{vectors}-{len(self.estimator_.intercept_)}"

    def _new_estimator(self) -> SVC:
        return SVC(C=self.c, gamma=self.gamma or "scale")

    def _scores(self, rows: Array) -> Array:
        scores = self.estimator_.decision_function(rows)
        if scores.ndim == 1:  # two classes have one value, which is positive for the second
            return np.column_stack([-scores, scores])
        return scores
