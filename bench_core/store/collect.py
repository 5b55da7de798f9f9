"""Joins a run with its records, and computes each cell's metrics."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np

from bench_core.sdk import Array, Costs
from bench_core.store.folder import Store
from bench_core.store.records import Record
from bench_core.store.results import Cell, Results
from bench_core.store.runs import PlannedCell, Run
from bench_core.store.staleness import inconsistent_records, records_of


def collect(run: Run, store: Store, outdated: dict[str, str] | None = None) -> Results:
    """Returns the run's results. `outdated` says what has changed for each model since the run."""
    records = records_of(run, store)
    left_out = inconsistent_records(run, records)
    cells, measured = [], []
    for planned in run.cells:
        record = records.get(planned.key)
        if record is None:
            cells.append(_unmeasured(planned, store))
        elif planned.key in left_out:
            cells.append(Cell(*planned.id, "stale", left_out[planned.key]))
        else:
            cells.append(_measured(planned, record, store))
            measured.append(record)
    update = {"provenance": _provenance(measured), "outdated": outdated or {}}
    return Results(run.info.model_copy(update=update), cells)


def _provenance(records: list[Record]) -> dict[str, list[str]]:
    """Returns the distinct values of each entry. Times are reduced to the first and last date."""
    values = defaultdict(set)
    for record in records:
        for name, value in record.provenance.items():
            values[name].add(value)
    distinct = {name: sorted(values[name]) for name in sorted(values)}
    if times := distinct.pop("time", None):
        distinct["date"] = sorted({times[0][:10], times[-1][:10]})
    return distinct


def _unmeasured(planned: PlannedCell, store: Store) -> Cell:
    if not planned.key:
        return Cell(*planned.id, "skipped", planned.reason, overlap=planned.overlap)
    if failure := store.failure(planned.key):
        return Cell(*planned.id, "failed", failure.reason)
    return Cell(*planned.id, "stale" if planned.reason else "pending", planned.reason)


class _ArraysWithScores(Mapping[str, Array]):
    """A record's arrays and its scores, which are read only if someone asks for them."""

    def __init__(self, record: Record, store: Store) -> None:
        self.record, self.store = record, store

    def __getitem__(self, name: str) -> Array:
        if name != "scores":
            return self.record.arrays[name]
        if (scores := self.store.scores(self.record.key)) is None:
            raise KeyError(name)
        return scores

    def __iter__(self) -> Iterator[str]:
        yield from self.record.arrays
        if self.store.scores_path(self.record.key).exists():
            yield "scores"

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _measured(planned: PlannedCell, record: Record, store: Store) -> Cell:
    if record.skipped:
        return Cell(*planned.id, "skipped", record.skipped)
    arrays = record.arrays

    def share(name: str) -> float | None:
        return _share(arrays[name]) if name in arrays else None

    stages = _stage_costs(record)
    inputs = [stage.neurons for stage in stages[:-1]]
    labels = arrays["labels"]
    return Cell(
        *planned.id,
        "ok",
        n_test=len(labels),
        accuracy=_share(labels == arrays["predictions"]),
        train_accuracy=share("train_correct"),
        silent_rate=share("silent"),
        tie_rate=share("tied"),
        chosen=record.chosen,
        fit_s=record.fit_s,
        predict_s=record.predict_s,
        peak_bytes=record.peak_bytes,
        gpu_bytes=record.gpu_bytes,
        overlap=planned.overlap,
        architecture=record.architecture,
        search=record.search,
        costs=reduce(add, stages),
        input_neurons=None if None in inputs else float(sum(filter(None, inputs))),
        arrays=_ArraysWithScores(record, store) if record.has_scores else arrays,
    )


def _share(flags: Array) -> float:
    return int(np.count_nonzero(flags)) / len(flags)


def _stage_costs(record: Record) -> list[Costs]:
    """Returns each stage's costs. If several have firing rates, layers get their stage's name."""
    stages = {name: Costs(**counts) for name, counts in record.costs.items()}
    if sum(bool(costs.firing_rates) for costs in stages.values()) < 2:
        return list(stages.values())
    renamed = []
    for name, costs in stages.items():
        rates = {f"{name} {layer}": rate for layer, rate in costs.firing_rates.items()}
        renamed.append(replace(costs, firing_rates=rates))
    return renamed
