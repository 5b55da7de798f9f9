"""Joins a run with its records, and computes each cell's metrics."""

from collections import defaultdict
from functools import reduce
from operator import add

import numpy as np

from bench_core.sdk import Costs
from bench_core.store.folder import Store
from bench_core.store.records import Record
from bench_core.store.results import Cell, Results
from bench_core.store.runs import PlannedCell, Run


def collect(run: Run, store: Store) -> Results:
    """The run's cells as they stand."""
    cells, provenance = [], defaultdict(set)
    for planned in run.cells:
        record = store.result(planned.key) if planned.key else None
        cells.append(_measured(planned, record) if record else _unmeasured(planned, store))
        for name, value in record.provenance.items() if record else ():
            provenance[name].add(value)
    distinct = {name: sorted(provenance[name]) for name in sorted(provenance)}
    if times := distinct.pop("time", None):
        distinct["date"] = sorted({times[0][:10], times[-1][:10]})
    return Results(run.info.model_copy(update={"provenance": distinct}), cells)


def _unmeasured(planned: PlannedCell, store: Store) -> Cell:
    if not planned.key:
        return Cell(*planned.place, "skipped", planned.reason)
    if failure := store.failure(planned.key):
        return Cell(*planned.place, "failed", failure.reason)
    return Cell(*planned.place, "stale" if planned.reason else "pending", planned.reason)


def _measured(planned: PlannedCell, record: Record) -> Cell:
    if record.skipped:
        return Cell(*planned.place, "skipped", record.skipped)
    arrays = record.arrays

    def share(name: str) -> float | None:
        return int(np.count_nonzero(arrays[name])) / len(arrays[name]) if name in arrays else None

    stages = [Costs(**counts) for counts in record.costs.values()]
    inputs = [stage.neurons for stage in stages[:-1]]
    labels = arrays["labels"]
    return Cell(
        *planned.place,
        "ok",
        n_test=len(labels),
        accuracy=int(np.count_nonzero(labels == arrays["predictions"])) / len(labels),
        train_accuracy=share("train_correct"),
        silent_rate=share("silent"),
        tie_rate=share("tied"),
        chosen=record.chosen,
        fit_s=record.fit_s,
        predict_s=record.predict_s,
        peak_bytes=record.peak_bytes,
        costs=reduce(add, stages),
        input_neurons=None if None in inputs else float(sum(filter(None, inputs))),
        arrays=arrays,
    )
