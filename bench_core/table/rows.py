"""Cells as flat rows and as CSV, and the way back. Arrays are left out."""

import csv
import io
from dataclasses import fields
from typing import Any

from bench_core.sdk import Costs
from bench_core.store.results import Cell, Results
from bench_core.table.model import one_line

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
COSTS = [field.name for field in fields(Costs)]
GUARDED = ("=", "+", "-", "@", "\t", "'")  # a spreadsheet's formula starts, and the guard


def _as(kind: type, value: Any) -> Any:
    return None if value is None else kind(value)


def rows(results: Results) -> list[dict[str, Any]]:
    """A row for each cell, with a column for each swept parameter. `None` means unknown."""
    models = {model.label: model for model in results.info.models}
    swept = list(dict.fromkeys(name for model in models.values() for name in model.swept))
    return [
        {name: _as(kind, getattr(cell, name)) for name, kind in COLUMNS.items()}
        | {name: _as(float, getattr(cell.costs, name)) for name in COSTS}
        | {name: models[cell.model].swept.get(name) for name in swept}
        | {"reason": one_line(cell.reason)}
        for cell in results.cells
    ]


def _guarded(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and value.startswith(GUARDED) else value


def csv_text(results: Results) -> str:
    """The rows as CSV. Text that a spreadsheet would run as a formula gets a leading `'`."""
    table, out = rows(results), io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(_guarded, table[0] if table else [*COLUMNS, *COSTS, "reason"]))
    writer.writerows(map(_guarded, row.values()) for row in table)
    return out.getvalue()


def _read(kind: type, text: str) -> Any:
    if kind is str:
        return text.removeprefix("'")
    return kind(text) if text else None


def read_cells(csv_text: str) -> list[Cell]:
    """The cells that a CSV report was written from."""
    return [
        Cell(
            **{name: _read(kind, row[name]) for name, kind in COLUMNS.items()},
            reason=_read(str, row["reason"]),
            costs=Costs(*(_read(float, row[name]) for name in COSTS)),
        )
        for row in csv.DictReader(io.StringIO(csv_text, newline=""))
    ]
