"""A table's LaTeX source, with its notes beneath it.

The document's class is not known here, so LaTeX itself measures the table, and sets it in one
column if it fits there. A table that is too wide for a narrow page is split or wrapped. It then
also has a second form, which LaTeX chooses on the wide page of a two-column class.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from bench_core.report.formats.latex.paging import NOTES_PT, Part, pages
from bench_core.report.formats.latex.tabular import Tabular, superscript
from bench_core.report.formats.latex.text import escape_paragraph
from bench_core.report.tables.table import Table

NARROW_PT, WIDE_PT = 340, 500  # the text widths of `article`, and of IEEE's and ACM's two columns
SMALL_TYPE = r"\normalfont\linespread{1}\footnotesize"


class Page(NamedTuple):
    """The source of one part of a table."""

    box: str  # sets the tabular into a box
    body: str  # shows that box, and the notes


def _page(part: Part) -> Page:
    tabular, rows, notes = part
    box = [
        r"\ifdefined\benchbox\else\newsavebox{\benchbox}\fi",
        rf"\sbox{{\benchbox}}{{{SMALL_TYPE}",
        *tabular.lines(rows),
        "}%",
    ]
    body = [r"\usebox{\benchbox}\par"]
    if any(note.text for note in notes):
        least = rf"\ifdim\linewidth<{NOTES_PT + 20}pt \the\linewidth\else {NOTES_PT}pt\fi"
        body += [
            rf"\edef\benchwidth{{{least}}}%",
            r"\ifdim\wd\benchbox>\benchwidth\relax\edef\benchwidth{\the\wd\benchbox}\fi",
            rf"\smallskip\begin{{minipage}}{{\benchwidth}}{SMALL_TYPE}\raggedright",
            *(rf"{superscript(mark)}{escape_paragraph(text)}\par" for mark, text in notes),
            r"\end{minipage}\par",
        ]
    return Page("\n".join(box), "\n".join(body))


class TableSource:
    """One table, as floats or bare."""

    def __init__(self, table: Table, suite: str) -> None:
        self._table = table
        self._label = "tab:" + re.sub(r"[^A-Za-z0-9-]", "-", f"{suite}-{table.name}")
        whole = Tabular(table)
        self._narrow = self._wide = [_page(part) for part in pages(whole, NARROW_PT)]
        if whole.width() > NARROW_PT:
            self._wide = [_page(part) for part in pages(whole, WIDE_PT)]
        self.count = max(len(self._narrow), len(self._wide))  # of floats

    def floats(self, most_waiting: int) -> str:
        """The table with its caption and label. A page ends after `most_waiting` floats."""

        def source(parts: list[Page]) -> str:
            lines = []
            for number, page in enumerate(parts):
                if number and number % most_waiting == 0:
                    lines.append(r"\clearpage")
                lines.append(self._float(page, first=number == 0))
            return "\n".join(lines)

        return self._by_width(r"\textwidth", source)

    def bare(self) -> str:
        """The table and its notes, for a float of the user's own."""

        def source(parts: list[Page]) -> str:
            blocks = [f"{page.box}\n{{\\centering{page.body}}}%" for page in parts]
            return "\n\\medskip\n".join(blocks)

        return self._by_width(r"\linewidth", source)

    def _by_width(self, length: str, source: Callable[[list[Page]], str]) -> str:
        """Lets LaTeX choose the narrow or the wide form by a length of the document."""
        if self._wide == self._narrow:
            return source(self._narrow)
        narrow, wide = source(self._narrow), source(self._wide)
        return "\n".join([rf"\ifdim{length}<{WIDE_PT}pt", narrow, r"\else", wide, r"\fi"])

    def _float(self, page: Page, first: bool) -> str:
        if first:
            heading = rf"\caption{{{escape_paragraph(self._table.caption)}}}\label{{{self._label}}}"
        else:
            heading = rf"{{\footnotesize\tablename~\ref{{{self._label}}}, continued.\par}}"
        lines = [
            page.box,
            r"\edef\benchfloat{table\ifdim\wd\benchbox>\columnwidth*\fi}%",
            r"\expandafter\begin\expandafter{\benchfloat}[tp]",
            r"\centering\sloppy",
            heading,
            r"\smallskip",
            page.body,
            r"\expandafter\end\expandafter{\benchfloat}%",
        ]
        return "\n".join(lines)
