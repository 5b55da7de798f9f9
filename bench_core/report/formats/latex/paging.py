"""Splits a table that is too wide or too long for a page, so that its font need not shrink."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from bench_core.report.formats.latex.tabular import TEXT_PT, Tabular, line_count
from bench_core.report.formats.latex.text import width
from bench_core.report.tables.table import Entry, Note, Row, Table, without_repeats

PAGE_LINES = 54  # in the font size of a table
NOTES_PT = 240  # notes are at least this wide, which is about one of two columns
TIGHTEST_PT = 50  # text never wraps more narrowly than this


class Part(NamedTuple):
    """What one page shows of a table."""

    tabular: Tabular  # has the columns
    rows: tuple[Row, ...]
    notes: tuple[Note, ...]


def pages(whole: Tabular, page_pt: int) -> list[Part]:
    """The table in parts that each fit a page of this width, with their notes. Most stay whole."""
    table, tabulars = whole.table, [whole]
    if whole.width() > page_pt:
        squeeze = _squeeze(table, page_pt)
        cut = [table] if squeeze else table.split(lambda columns: whole.width(columns) <= page_pt)
        tabulars = [Tabular(part, squeeze) for part in cut]
    texts = [table.description, *(note.text for note in table.notes if not note.mark)]
    general = Note("", " ".join(filter(None, texts)))
    first, *rest = [part for tabular in tabulars for part in _short_parts(tabular, general)]
    return [first._replace(notes=(*first.notes, general)), *rest]


def _squeeze(table: Table, page_pt: int) -> int | None:
    """The largest width at which text can wrap so that the table fits the page, if there is one."""
    limits = range(TEXT_PT, TIGHTEST_PT - 1, -10) if any(table.prose_columns) else [TEXT_PT]
    for limit in limits:
        if Tabular(table, limit).width() <= page_pt:
            return limit
    return None


def _marks(entries: tuple[Entry, ...]) -> set[str]:
    return {mark for entry in entries if entry.marks for mark in entry.marks.split(",")}


def _short_parts(tabular: Tabular, general: Note) -> Iterator[Part]:
    """Parts short enough for a page, each with the notes that its own marks point to."""
    table = tabular.table
    notes = {note.mark: note for note in table.notes}
    notes_pt = max(NOTES_PT, 0.9 * tabular.width())

    def note_lines(marks: set[str]) -> int:
        return sum([line_count(notes[mark].text, notes_pt) for mark in marks]) if marks else 0

    lettered = any(note.mark for note in table.notes)  # otherwise no row has a mark
    top = _marks(tuple(heading for column in table.columns for heading in column))
    caption_lines = 2 + 1.8 * math.ceil(width(table.caption) / NOTES_PT)
    taken = caption_lines + tabular.header_height() + note_lines(top)
    room = max(PAGE_LINES - taken - line_count(general.text, notes_pt), 4)
    parts: list[tuple[list[Row], set[str]]] = []  # the rows and marks of each page
    used = math.inf  # the lines on the current page; infinity starts a new page
    for block in table.blocks():
        if len(block) <= room < used + len(block):
            used = math.inf  # the block starts a page and stays whole
        used += 0.6  # for the rule above the block
        for row, shown_row in zip(block, without_repeats(block), strict=True):
            marks = _marks(row.labels + row.entries) - top if lettered else set()
            height = tabular.height(shown_row)
            new = marks - parts[-1][1] if parts else marks
            if used + height + note_lines(new) > room:
                parts.append(([], set(top)))
                used, new, height = 0.0, marks, tabular.height(row)
            used += height + note_lines(new)
            parts[-1][0].append(row)
            parts[-1][1].update(marks)
    for rows, marks in parts:
        shown = tuple(notes[mark] for mark in sorted(marks, key=lambda mark: (len(mark), mark)))
        yield Part(tabular, tuple(rows), shown)
