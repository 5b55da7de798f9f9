"""Calls components: builds them, feeds them their kind of data, and checks what comes back."""

import copy
import random
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from bench_core.errors import UserError
from bench_core.plan.tasks import Stage
from bench_core.registry.signature import is_factory
from bench_core.registry.targets import fingerprint
from bench_core.sdk import Array, Data, Decision, Features

T = TypeVar("T")


def seed_globals(seed: int) -> None:
    """Makes a model that uses the global generators independent of what ran before."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def timed(seed: int, work: Callable[[], T]) -> tuple[T, float]:
    """The seeded work's result, and its seconds without numba's compilation."""
    seed_globals(seed)
    compiling: list[float] = []
    events = sys.modules.get("numba.core.event")
    with events.install_timer("numba:compiler_lock", compiling.append) if events else nullcontext():
        start = time.perf_counter()
        result = work()
        seconds = time.perf_counter() - start
    return result, max(seconds - sum(compiling), 0.0)


def build(stage: Stage, target: Any, seed: int, device: str, shape: tuple[int, ...]) -> Any:
    """A new, unfitted component."""
    offered = {"seed": seed, "random_state": seed, "device": device, "image_shape": shape}
    arguments = stage.given | {name: offered[name] for name in stage.signature.supplied}
    if is_factory(target):
        return target(**copy.deepcopy(arguments))
    model = copy.deepcopy(target)
    if not arguments:
        return model
    if hasattr(model, "set_params"):
        model.set_params(**arguments)
        return model
    # Its constructor may have derived state from the arguments, so it must run again.
    names = (*stage.signature.parameters, *stage.signature.supplied)
    own = {name: getattr(model, name) for name in names if hasattr(model, name)}
    with suppress(TypeError):
        if fingerprint(type(model)(**own))[0] == fingerprint(model)[0]:
            return type(model)(**own | arguments)
    raise UserError(
        f"The {stage.name} object cannot be made again with another {' and '.join(arguments)}. "
        "Pass its class, with its parameters in `set`."
    )


def feed(model: Any, data: Data) -> Any:
    """Data as the model wants it. A plain model gets rows of its own, which it may overwrite."""
    return data if hasattr(model, "takes") or not isinstance(data, Features) else data.flat.copy()


@dataclass
class Fitted:
    """A fitted stage."""

    name: str
    model: Any
    seed: int
    classes: int
    fit_s: float

    @classmethod
    def fit(cls, name: str, make: Callable[[], Any], data: Data, y: Array, seed: int) -> "Fitted":
        def work() -> Any:
            model = make()
            if hasattr(model, "fit"):
                model.fit(feed(model, data), y.copy())
            return model

        model, seconds = timed(seed, work)
        return cls(name, model, seed, int(y.max()) + 1, seconds)

    def transform(self, data: Data) -> tuple[Data, float]:
        given = feed(self.model, data)
        output, seconds = timed(self.seed, lambda: self.model.transform(given))
        kind: Any = getattr(self.model, "gives", Features)
        if not isinstance(output, Data) and issubclass(kind, Features):
            output = kind(output)
        if not isinstance(output, kind) or len(output) != len(data):
            raise UserError(
                f"{self.name}.transform must return {kind.__name__} for all {len(data)} samples, "
                f"but returned {type(output).__name__} of length {len(output)}."
            )
        return output, seconds

    def predict(self, data: Data) -> tuple[dict[str, Array], float]:
        """The predictions and, if the model reports them, which were silent and which tied."""
        given = feed(self.model, data)
        output, seconds = timed(self.seed, lambda: self.model.predict(given))
        arrays = {"predictions": self._labels(output, len(data))}
        if isinstance(output, Decision):
            arrays |= {name: np.asarray(getattr(output, name), bool) for name in ("silent", "tied")}
        return arrays, seconds

    def _labels(self, output: Any, count: int) -> Array:
        labels = np.asarray(output.detach().cpu() if hasattr(output, "detach") else output)
        fault = ""
        if output is None:
            fault = "None"
        elif labels.shape not in ((count,), (count, 1)):
            scores = labels.shape == (count, self.classes)
            fault = f"shape {labels.shape}{' (for scores, take argmax(axis=1))' if scores else ''}"
        elif labels.dtype.kind == "f" and np.isnan(labels).any():
            fault = "NaN"
        elif strange := set(labels.ravel().tolist()).difference(range(self.classes)):
            fault = f"the unknown label {strange.pop()!r}"
        if fault:
            raise UserError(
                f"{self.name}.predict returned {fault}. It must return {count} labels, "
                f"each from 0 to {self.classes - 1}."
            )
        return labels.reshape(count).astype(np.min_scalar_type(self.classes))
