"""The Markdown report, in GitHub's dialect."""

import re
from collections.abc import Iterator
from functools import lru_cache

from bench_core.report.tables.report import Report
from bench_core.report.tables.table import Entry, Table
from bench_core.report.tables.text import one_line

# An underscore inside a word is no markup, so `my_model` stays readable in the source.
MARKUP = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")
LIST_MARKER = re.compile(r"^(\d+(?=[.)] ))|^(?=[-+=])")


def escape(text: str) -> str:
    """The text with a backslash before each character that Markdown would take for markup."""
    return MARKUP.sub(lambda found: f"\\{found[0]}", one_line(text))


def _paragraph(text: str) -> str:
    """As `escape`, for text at the start of a line, where it could also begin a list."""
    return LIST_MARKER.sub(r"\g<0>\\", escape(text).strip())


@lru_cache(maxsize=2**16)
def _entry(entry: Entry) -> str:
    text = escape(entry.cited)
    return (f"**{text}**" if entry.bold else text) + entry.suffix


def _table(table: Table) -> Iterator[str]:
    """The lines of one table, with its title, description and notes."""
    yield from (f"## {escape(table.title)}", "", _paragraph(table.description), "")
    headings = [*map(escape, table.row_headers), *map(_entry, table.flat_headings())]
    at_left = [True] * len(table.row_headers) + table.prose_columns
    columns = table.label_columns + table.entry_columns
    padded = []
    for heading, entries, left in zip(headings, columns, at_left, strict=True):
        texts = [heading, *map(_entry, entries)]
        width = max(3, *map(len, texts))
        pad = str.ljust if left else str.rjust
        texts.insert(1, pad(":", width, "-"))
        padded.append([pad(text, width) for text in texts])
    yield from (f"| {' | '.join(line)} |" for line in zip(*padded, strict=True))
    yield ""
    yield from (f"- {_paragraph(note.plain)}" for note in table.notes)
    if table.notes:
        yield ""


def files(report: Report) -> dict[str, bytes]:
    """Returns the content of each file, by the end of its name."""
    lines = [f"# {escape(report.title)}", ""]
    for table in report.tables:
        lines += _table(table)
    facts = [f"{name}: {text}" for name, text in report.provenance.items()]
    for title, items in (("References", report.references), ("Provenance", facts)):
        bullets = [f"- {_paragraph(item)}" for item in items]
        if bullets:
            lines += [f"## {title}", "", *bullets, ""]
    return {".md": "\n".join(lines).encode()}
