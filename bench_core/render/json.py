"""The JSON report: what was asked for, the tables as they are printed, and every cell."""

import json
from typing import Any

from bench_core.table.model import Entry, Table
from bench_core.table.report import Report
from bench_core.table.rows import rows


def _entry(entry: Entry) -> dict[str, Any]:
    return {name: value for name, value in entry._asdict().items() if value}


def _table(table: Table) -> dict[str, Any]:
    return vars(table) | {
        "columns": [list(map(_entry, column)) for column in table.columns],
        "rows": [
            {"labels": list(map(_entry, row.labels)), "entries": list(map(_entry, row.entries))}
            for row in table.rows
        ],
        "notes": [note._asdict() for note in table.notes],
    }


def files(report: Report) -> dict[str, bytes]:
    document = {
        "info": report.info.model_dump(mode="json"),
        "tables": list(map(_table, report.tables)),
        "cells": rows(report.results),
    }
    return {".json": (json.dumps(document, ensure_ascii=False) + "\n").encode()}
