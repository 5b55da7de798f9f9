"""Reports in every format. A format's module is imported only when it is asked for.

To add a format, list its name below and write the module of that name, with
`files(report) -> dict[str, bytes]`. Each key is the end of a file's name, such as ".md", and the
suite's name is put before it. Start from `markdown.py`. `tables/table.py` says what a table holds.
"""

from collections.abc import Iterable
from importlib import import_module
from pathlib import PurePath
from typing import TYPE_CHECKING

from bench_core.errors import unknown

if TYPE_CHECKING:
    from bench_core.report.tables.report import Report

TEXT_FORMATS = ("markdown", "latex", "csv", "json")  # printed if only one is asked for
FORMATS = ("terminal", *TEXT_FORMATS, "html", "figures")


def file_stem(report: "Report") -> str:
    """The start of the names of a report's files. It has no folder in it."""
    return PurePath(report.info.suite).name


def files(report: "Report", formats: Iterable[str]) -> dict[str, bytes]:
    """The reports in these formats, by relative file name. `terminal` has no file."""
    made: dict[str, bytes] = {}
    for name in formats:
        if name not in FORMATS:
            raise unknown("format", name, FORMATS)
        if name != "terminal":
            made |= import_module(f"{__name__}.{name}").files(report)
    return {file_stem(report) + suffix: content for suffix, content in made.items()}
