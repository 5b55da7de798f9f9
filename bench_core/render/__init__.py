"""Reports in every format. A format's module is imported only when it is asked for.

To add a format, write a module with ``files(report) -> dict[str, bytes]``, whose keys are what
follows the suite's name in each file's name, and list it in `_MODULES`.
"""

from collections.abc import Iterable
from importlib import import_module
from typing import TYPE_CHECKING

from bench_core.errors import unknown

if TYPE_CHECKING:
    from bench_core.store.results import Results

_MODULES = ("markdown", "latex", "csv", "json", "html", "figures")
FORMATS = ("terminal", *_MODULES)


def files(results: "Results", formats: Iterable[str]) -> dict[str, bytes]:
    """The reports in these formats, by relative file name. `terminal` has no file."""
    from bench_core.table.report import report_of

    report = report_of(results)
    made: dict[str, bytes] = {}
    for name in formats:
        if name not in FORMATS:
            raise unknown("format", name, FORMATS)
        if name in _MODULES:
            made |= import_module(f"{__name__}.{name}").files(report)
    return {results.info.suite + suffix: content for suffix, content in made.items()}
