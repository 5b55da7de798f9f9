"""The Markdown report, in GitHub's dialect."""

import re
from collections.abc import Iterator
from functools import lru_cache

from bench_core.table.captions import reference
from bench_core.table.model import RAISED, UNTELLING, Entry, Table, one_line
from bench_core.table.report import Report

# An underscore inside a word is no markup, so `my_model` stays readable in the source.
MARKUP = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")
LIST_MARKER = re.compile(r"^(\d+(?=[.)] ))|^(?=[-+=])")


@lru_cache(maxsize=4096)
def escape(text: str) -> str:
    return MARKUP.sub(r"\\\g<0>", one_line(text))


def _paragraph(text: str) -> str:
    return LIST_MARKER.sub(r"\g<0>\\", escape(text).strip())


def _entry(entry: Entry) -> str:
    text = escape(entry.text)
    return (f"**{text}**" if entry.bold else text) + entry.tail


def _heading(levels: tuple[Entry, ...]) -> str:
    """Markdown has one row of headings, in which a measured column needs no such label."""
    return " ".join(_entry(one) for one in levels if one.text not in UNTELLING)


def _table(table: Table) -> Iterator[str]:
    yield from (f"## {escape(table.title)}", "", _paragraph(table.caption), "")
    lines = [[*map(escape, table.stubs), *map(_heading, table.columns)]]
    lines += [list(map(_entry, row.labels + row.entries)) for row in table.rows]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    left = len(table.stubs)
    lines.insert(1, [":" + "-" * (n - 1) for n in widths[:left]])
    lines[1] += ["-" * (n - 1) + ":" for n in widths[left:]]
    for line in lines:
        padded = (
            text.ljust(width) if index < left else text.rjust(width)
            for index, (text, width) in enumerate(zip(line, widths, strict=True))
        )
        yield f"| {' | '.join(padded)} |"
    yield ""
    for mark, text in table.notes:
        yield f"- {mark.translate(RAISED)} {escape(text)}" if mark else f"- {_paragraph(text)}"
    if table.notes:
        yield ""


def files(report: Report) -> dict[str, bytes]:
    lines = [f"# {escape(report.title)}", ""]
    for table in report.tables:
        lines += _table(table)
    facts = [f"{name}: {'; '.join(values)}" for name, values in report.info.provenance.items()]
    for title, items in (("References", map(reference, report.citations)), ("Provenance", facts)):
        if bullets := [f"- {_paragraph(item)}" for item in items]:
            lines += [f"## {title}", "", *bullets, ""]
    return {".md": "\n".join(lines).encode()}
