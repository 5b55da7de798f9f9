"""The CSV report, which has a row for each cell."""

import csv
import io
from typing import Any

from bench_core.report.tables.plugin_measures import named_measures
from bench_core.report.tables.report import Report
from bench_core.report.tables.rows import as_stored, header_and_rows

GUARDED = ("=", "+", "-", "@", "\t", "\r", "'")  # the starts of a formula, and our own prefix
PLAIN = {int, float, type(None)}  # written as they are


def _field(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a leading `'`."""
    if isinstance(value, str):
        return f"'{value}" if value.startswith(GUARDED) else value
    return as_stored(value) if isinstance(value, (tuple, list)) else value


def files(report: Report) -> dict[str, bytes]:
    header, rows = header_and_rows(report.results)
    for name in named_measures(report.info.layout):
        measure = report.grid.measures[name]
        if not measure.from_predictions or name in header:
            continue
        header.append(name)
        divisor = 1 if measure.write else 100  # shares are fractions here, as accuracy is
        for row, cell in zip(rows, report.results.cells, strict=True):
            value = measure.read(cell)
            row.append(None if value is None else value / divisor)
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    for row in [header, *rows]:
        writer.writerow([value if type(value) in PLAIN else _field(value) for value in row])
    return {".csv": out.getvalue().encode()}
