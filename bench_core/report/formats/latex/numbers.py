"""The file that defines `\\benchnumber`, which gives a table's number in a paper's text."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from importlib.resources import files

from bench_core.report.formats.latex.text import escape
from bench_core.report.tables.report import Report
from bench_core.report.tables.table import NONE, PAPER, Entry, Number, Position
from bench_core.report.tables.text import one_line

UNSAFE = re.compile(r"[%#\\{}^]")  # TeX cannot take these in a name, so users write - for them


@lru_cache(maxsize=2**16)
def _name(*parts: str) -> str:
    """The name under which LaTeX stores a number or a default."""
    return UNSAFE.sub("-", one_line("|".join(parts)))


def _numbers(report: Report) -> Iterator[Number]:
    """Yields the numbers of all tables, and each accuracy even if no table shows it."""
    for table in report.tables:
        for number in table.numbers:
            _, measure, _, entry = number
            if measure and not entry.word and entry.text != NONE:
                yield number
    grid = report.grid
    accuracy, decimals = grid.measures["accuracy"], grid.layout.decimals
    for group in grid.finished:
        if stats := group.stats("accuracy"):
            mean, sd = stats
            spread = "" if sd is None else accuracy.text(sd, decimals)
            entry = Entry(accuracy.text(mean, decimals), spread)
            yield grid.positions[group], "accuracy", "mean", entry


def _definitions(suite: str, numbers: Iterable[Number]) -> list[str]:
    """The lines that store each number and its standard deviation under their names."""
    texts: dict[str, str] = {}
    ambiguous = set()  # a name that fits two different numbers gives neither
    for position, measure, part, entry in numbers:
        start = _name(suite, *position)
        parts = [(part, entry.text)]
        if entry.spread:
            parts.append(("sd" if part == "mean" else f"{part}-sd", entry.spread))
        for ending, text in parts:
            name = f"{start}|{_name(measure, ending)}"
            if texts.setdefault(name, text) != text:
                ambiguous.add(name)
    for name in ambiguous:
        del texts[name]
    return [f"\\benchdefine{{{name}}}{{{escape(text)}}}" for name, text in texts.items()]


def _defaults(report: Report, numbers: Iterable[Number]) -> list[str]:
    """The lines that say which number `\\benchnumber{MODEL}` gives when it has no keys."""
    suite, grid = report.info.suite, report.grid
    defaults: dict[str, tuple[Position, str]] = {}
    for group in grid.typical():
        defaults.setdefault(group.model.label, (grid.positions[group], "mean"))
    for position, _, _, _ in numbers:
        if position.model not in defaults:  # it is only quoted
            defaults[position.model] = (position, PAPER)
    lines = [f"\\benchdefaults{{suite}}{{{_name(suite)}}}"]
    for model, (position, part) in defaults.items():
        start = _name(suite, model)
        values = {"size": position.size, "train": position.train, "test": position.test}
        for key, value in (values | {"part": part}).items():
            lines.append(f"\\benchdefaults{{{start}|{key}}}{{{_name(value)}}}")
    return lines


def source(report: Report) -> str:
    """The macro, followed by each model's defaults and by every number of the tables."""
    macro = files(__package__).joinpath("numbers.tex").read_text(encoding="utf-8")
    numbers = list(_numbers(report))
    lines = _defaults(report, numbers) + _definitions(report.info.suite, numbers)
    return macro + "%\n".join(lines) + "%\n"
