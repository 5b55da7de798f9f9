"""The JSON report: what was asked for, the tables as they are printed, and every cell."""

from functools import lru_cache
from typing import Any

from pydantic import ConfigDict, TypeAdapter

from bench_core.report.tables.report import Report
from bench_core.report.tables.rows import rows
from bench_core.report.tables.table import Entry, Table

# JSON has no infinite number, and a swept value or a model's count may be one.
DOCUMENT = TypeAdapter(dict[str, Any], config=ConfigDict(ser_json_inf_nan="strings"))


@lru_cache(maxsize=2**16)
def _entry(entry: Entry) -> dict[str, Any]:
    """The fields of an entry that are not empty."""
    return {name: value for name, value in zip(Entry._fields, entry, strict=True) if value}


def _table(table: Table) -> dict[str, Any]:
    return {
        "name": table.name,
        "title": table.title,
        "caption": table.caption,
        "description": table.description,
        "stubs": table.row_headers,
        "columns": [list(map(_entry, column)) for column in table.columns],
        "rows": [
            {"labels": list(map(_entry, row.labels)), "entries": list(map(_entry, row.entries))}
            for row in table.rows
        ],
        "notes": [note._asdict() for note in table.notes],
        "main": table.main,
    }


def files(report: Report) -> dict[str, bytes]:
    document = {
        "info": report.info.model_dump(),
        "tables": list(map(_table, report.tables)),
        "cells": rows(report.results),
    }
    return {".json": DOCUMENT.dump_json(document) + b"\n"}
