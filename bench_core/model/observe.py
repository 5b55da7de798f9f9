"""Collects the costs of a fitted model, its architecture, and the arrays that figures show."""

import logging
import sys
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from bench_core.identity.faults import describe
from bench_core.identity.loader import imported
from bench_core.identity.sources import SourceBundle
from bench_core.model.calls import LiveStage
from bench_core.model.fitted import FittedModel
from bench_core.sdk import Array, Costs, Data, Features, as_events

COST_SAMPLES = 100
MAX_SPIKES_SHOWN = 20_000
Meters = Sequence[tuple[str, SourceBundle]]  # the library and the function of each meter
log = logging.getLogger("spikegrid")


@lru_cache(maxsize=32)
def cost_rows(count: int) -> Array:
    """Returns evenly spaced test rows, on which costs are measured. Figures show the first."""
    return np.linspace(0, count - 1, min(count, COST_SAMPLES)).astype(int)


def _attempt(stage: LiveStage, what: str, work: Callable[[], Any]) -> Any:
    """Returns the result of the work, or `None` if it fails. The predictions stay valid."""
    try:
        return stage.call(work)[0]
    except Exception as error:
        log.warning("%s.%s failed, so that is unknown: %s", stage.name, what, describe(error))
        return None


def _optional(stage: LiveStage, method: str, convert: Callable[[Any], Any], *data: Data) -> Any:
    """Returns the converted result of an optional method, or `None` if it is missing or fails."""
    call = getattr(stage.model, method, None)
    if not callable(call):
        return None
    return _attempt(stage, method, lambda: convert(call(*map(stage.feed, data))))


def costs(stage: LiveStage, samples: Data, meters: Meters) -> dict[str, Any]:
    """Returns the stage's own costs, or else those from the first meter that recognises it."""
    if hasattr(stage.model, "costs"):
        return _optional(stage, "costs", _as_numbers, samples) or {}
    verb = getattr(stage.model, "predict" if stage.stage.role == "classifier" else "transform")

    def count(meter: SourceBundle) -> dict[str, Any] | None:
        with imported(meter) as target:
            found = target(stage.model, lambda some: verb(stage.feed(some)), samples)
        return None if found is None else _as_numbers(found)

    for library, meter in meters:
        if library in sys.modules and (found := _attempt(stage, "costs", partial(count, meter))):
            return found
    return {}


def _as_numbers(found: Costs) -> dict[str, Any]:
    counts = vars(Costs(**vars(found))).copy()
    rates = {str(layer): float(rate) for layer, rate in counts.pop("firing_rates").items()}
    numbers = {name: None if value is None else float(value) for name, value in counts.items()}
    return numbers | {"firing_rates": rates}


def architecture(model: FittedModel) -> str:
    """Returns the layers of all stages that describe theirs, joined by hyphens."""
    described = (_optional(stage, "architecture", str) for stage in model.stages)
    return "-".join(filter(None, described))


def figure_arrays(model: FittedModel, stage_inputs: list[Any]) -> dict[str, Array]:
    """Returns the diagnostics, the training curves, and the first sample at each stage."""
    arrays: dict[str, Any] = {}
    for stage, snapshot in zip(model.stages, model.fit.snapshots, strict=True):
        arrays |= _optional(stage, "diagnostics", _diagnostics) or {}
        prefix = "log/" if stage is model.stages[-1] else f"log/{stage.name} "
        for name, curve in snapshot.curves.items():
            arrays[prefix + name] = np.array(sorted(curve.items()), np.float32).T
    if len(model.stages) > 1:
        arrays |= _sample_trace(model.stages, stage_inputs)
    return {name: np.asarray(array) for name, array in arrays.items()}


def _sample_trace(stages: list[LiveStage], stage_inputs: list[Any]) -> dict[str, Any]:
    arrays: dict[str, Any] = {"sample/index": 0}
    names = ["sample/image", *(f"sample/features/{stage.name}" for stage in stages[:-1])]
    for name, data in zip(names, stage_inputs, strict=True):
        if isinstance(data, Features):
            arrays[name] = data.values[0]
        else:
            events = as_events(data[:1], stages[0].setting.seed)
            shown = slice(MAX_SPIKES_SHOWN)
            spikes = [events.times_ms[shown], events.afferents[shown]]
            arrays["sample/spikes"] = np.array(spikes, np.float32)
    return arrays | (_optional(stages[-1], "trace", _trace, stage_inputs[-1][:1]) or {})


def _diagnostics(found: dict[str, Any]) -> dict[str, Array]:
    return {f"diagnostics/{name}": np.asarray(array, np.float32) for name, array in found.items()}


def _trace(found: Any) -> dict[str, Array]:
    return {f"sample/{name}": np.asarray(value, np.float32) for name, value in vars(found).items()}
