"""Calls the object of a stage with the kind of data that it takes, and checks what it returns."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from bench_core.errors import UserError
from bench_core.identity.loader import Namespace
from bench_core.model.measure import timed
from bench_core.model.stage import Stage
from bench_core.sdk import Array, Data, Decision, Events, Features, Frames, as_events

T = TypeVar("T")
COPIED_AT_ONCE = 1 << 22  # the number of values per batch when rows are copied for a plain model


@dataclass(frozen=True)
class Setting:
    """The values that all stages of one fit share."""

    seed: int
    device: str
    classes: int
    checks_inputs: bool = False  # whether to note the calls that write into their input


@dataclass
class LiveStage:
    """A stage together with the object that was made from it, which is `model`."""

    stage: Stage
    model: Any
    namespace: Namespace
    setting: Setting
    wrote_to_input: set[str] = field(default_factory=set)  # such as "MyNet.fit"

    @property
    def name(self) -> str:
        return self.stage.name

    def call(self, work: Callable[[], T]) -> tuple[T, float]:
        """Runs the stage's code with seeded generators. Returns the result and the seconds."""
        process = os.getpid()
        with self.namespace.active():
            try:
                return timed(self.setting.seed, work)
            finally:
                if os.getpid() != process:  # the model forked, and this is its child process
                    os._exit(0)

    def feed(self, data: Data) -> Any:
        """Returns the data as the model takes it. Without `takes`, that is a writable copy."""
        if not hasattr(self.model, "takes") and isinstance(data, Features):
            rows = np.empty((len(data), data.width), np.float32)
            for place, batch in data.batches(max(COPIED_AT_ONCE // data.width, 1)):
                rows[place] = batch.flat
            return rows
        takes = self.stage.signature.takes
        if isinstance(data, Frames) and Events in takes and Frames not in takes:
            return Events.on_disk(len(data), lambda rows: as_events(data[rows]))
        return data

    def _invoke(self, method: str, data: Data, *more: Array) -> tuple[Any, float]:
        given = self.feed(data)
        result = self.call(lambda: getattr(self.model, method)(given, *more))
        is_checked = self.setting.checks_inputs and isinstance(given, np.ndarray)
        if is_checked and not np.array_equal(given, self.feed(data)):
            self.wrote_to_input.add(f"{self.name}.{method}")
        return result

    def fit(self, data: Data, labels: Array) -> float:
        """Fits the stage if it learns, and returns the seconds that this took."""
        if not hasattr(self.model, "fit"):
            return 0.0
        _, seconds = self._invoke("fit", data, labels.copy())
        return seconds

    def transform(self, data: Data) -> tuple[Data, float]:
        """Returns the stage's output and the seconds that it took."""
        output, seconds = self._invoke("transform", data)
        kind: Any = getattr(self.model, "gives", Features)
        if not isinstance(output, Data) and issubclass(kind, Features):
            output = kind(output)
        if not isinstance(output, kind) or len(output) != len(data):
            raise UserError(
                f"{self.name}.transform must return {kind.__name__} for all {len(data)} samples, "
                f"but returned {type(output).__name__} of length {len(output)}."
            )
        return output, seconds

    def predict(self, data: Data, with_scores: bool = False) -> tuple[dict[str, Array], float]:
        """Returns arrays by name, and the seconds that predicting took.

        The arrays are "predictions", and also "silent", "tied" and "scores" if the model has them.
        """
        output, seconds = self._invoke("predict", data)
        arrays = {"predictions": self._labels(output, len(data))}
        scores = None
        if isinstance(output, Decision):
            arrays |= {name: np.asarray(getattr(output, name), bool) for name in ("silent", "tied")}
            scores = output.scores
        elif with_scores:
            scores = self._estimator_scores(data)
        if scores is not None and np.shape(scores) == (len(data), self.setting.classes):
            arrays["scores"] = np.asarray(scores, np.float32)
        return arrays, seconds

    def _estimator_scores(self, data: Data) -> Array | None:
        """Returns the scores of a model with scikit-learn's methods. This is not timed."""
        method = getattr(self.model, "predict_proba", None)
        method = method or getattr(self.model, "decision_function", None)
        if not method:
            return None
        try:
            output, _ = self.call(lambda: method(self.feed(data)))
            scores = np.asarray(output, np.float32)
        except Exception:  # scores are optional, so the predictions count without them
            return None
        return np.stack([-scores, scores], axis=1) if scores.ndim == 1 else scores

    def _labels(self, output: Any, count: int) -> Array:
        labels = np.asarray(output.detach().cpu() if hasattr(output, "detach") else output)
        fault = ""
        if output is None:
            fault = "None"
        elif labels.shape not in ((count,), (count, 1)):
            fault = f"shape {labels.shape}"
            if labels.shape == (count, self.setting.classes):
                fault += " (for scores, take argmax(axis=1))"
        elif labels.dtype.kind == "f" and np.isnan(labels).any():
            fault = "NaN"
        elif strange := set(labels.ravel().tolist()).difference(range(self.setting.classes)):
            fault = f"the unknown label {strange.pop()!r}"
        if fault:
            raise UserError(
                f"{self.name}.predict returned {fault}. It must return {count} labels, "
                f"each from 0 to {self.setting.classes - 1}."
            )
        return labels.reshape(count).astype(np.min_scalar_type(self.setting.classes))
