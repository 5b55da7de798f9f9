"""Turns cells into flat rows, and reads them back from a CSV report. Arrays are left out."""

import csv
import io
from dataclasses import fields
from operator import attrgetter
from typing import Any

from bench_core.report.tables.text import one_line
from bench_core.sdk import Costs
from bench_core.store.results import Cell, Results

COLUMNS: dict[str, type] = {
    "model": str,
    "train_set": str,
    "test_set": str,
    "train_size": int,
    "seed": int,
    "status": str,
    "n_test": int,
    "accuracy": float,
    "train_accuracy": float,
    "silent_rate": float,
    "tie_rate": float,
    "chosen": str,
    "fit_s": float,
    "predict_s": float,
    "peak_bytes": int,
    "input_neurons": float,
}
AFTER_COSTS: dict[str, type] = {"gpu_bytes": int, "overlap": int, "architecture": str}
COSTS = [field.name for field in fields(Costs) if field.name != "firing_rates"]


def as_stored(value: Any) -> Any:
    """A parameter's value with lists for tuples, so that a run and its later report agree."""
    return list(map(as_stored, value)) if isinstance(value, (tuple, list)) else value


def header_and_rows(results: Results) -> tuple[list[str], list[list[Any]]]:
    """The names of the columns, and a list of values for each cell."""
    models = results.info.models
    swept = list(dict.fromkeys(name for model in models for name in model.swept))
    settings = {model.label: [model.swept.get(name) for name in swept] for model in models}
    get = attrgetter(*COLUMNS, *(f"costs.{name}" for name in COSTS), *AFTER_COSTS)
    kinds = [*COLUMNS.values(), *[float] * len(COSTS), *AFTER_COSTS.values()]
    table = []
    for cell in results.cells:
        pairs = zip(kinds, get(cell), strict=True)
        values = [None if value is None else kind(value) for kind, value in pairs]
        table.append([*values, *settings[cell.model], one_line(cell.reason)])
    return [*COLUMNS, *COSTS, *AFTER_COSTS, *swept, "reason"], table


def rows(results: Results) -> list[dict[str, Any]]:
    """A row for each cell, with a column for each swept parameter. `None` means unknown."""
    header, table = header_and_rows(results)
    return [dict(zip(header, row, strict=True)) for row in table]


def _read(kind: type, text: str) -> Any:
    if kind is str:
        return text.removeprefix("'")
    return kind(text) if text else None


def read_cells(csv_text: str) -> list[Cell]:
    """Returns the cells that a CSV report was written from."""
    kinds = COLUMNS | AFTER_COSTS | {"reason": str}
    cells = []
    for row in csv.DictReader(io.StringIO(csv_text, newline="")):
        values = {name: _read(kind, row.get(name, "")) for name, kind in kinds.items()}
        costs = {name: _read(float, row.get(name, "")) for name in COSTS}
        cells.append(Cell(**values, costs=Costs(**costs)))
    return cells
