"""Prints messages and simple tables."""

import logging
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from bench_core.errors import printable


def say(text: str) -> None:
    """Prints a message for the user on standard error."""
    print(printable(text), file=sys.stderr)


class Warnings(logging.Handler):
    """Prints the harness's warnings above a live display, if there is one."""

    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    """Prints a plain table on standard output. Its text is never read as markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = [Column(Text(header), overflow="fold") for header in headers]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(str(value))) for value in row))
    console = Console()
    if title:
        console.print(Text(printable(title), style="bold"))
    console.print(table)
    console.print()


def print_states(
    models: Iterable[str], states: Iterable[str], columns: Sequence[str], title: str
) -> None:
    """Prints how many cells each model has in each state, given each cell's model and state."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for model, state in zip(models, states, strict=True):
        counts[model][state] += 1
    rows = [(model, *(f"{counts[model][state]:,}" for state in columns)) for model in counts]
    print_table(("model", *columns), rows, title)
