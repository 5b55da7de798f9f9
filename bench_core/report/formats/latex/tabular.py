"""One table as a `tabular`, with estimates of its width."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial
from itertools import accumulate
from operator import call

from bench_core.report.formats.latex import bibtex
from bench_core.report.formats.latex.text import escape, escape_paragraph, width
from bench_core.report.tables.table import Entry, Row, Table, total_width, without_repeats

GAP_PT, ROOMY_GAP_PT = 8, 12  # between columns; the second is LaTeX's usual one
COLUMN_PT = 230  # a table keeps the roomy gaps only if it then fits one of two columns
LABELS_PT, TEXT_PT = 220, 110  # all labels of a row, and any other text, wrap past these widths
CITATION_PT = 16
DECIMAL = re.compile(r"\d+\.(\d+)")


def superscript(marks: str) -> str:
    """The marks as a superscript."""
    return f"\\textsuperscript{{{marks}}}" if marks else ""


def _suffix(entry: Entry) -> str:
    """The source of what follows an entry's text: its spread, its signs and its marks."""
    spread = f"\\,{{\\scriptsize$\\pm${entry.spread}}}" if entry.spread else ""
    dagger = r"$\dagger$" if entry.significant else ""
    return spread + escape(entry.arrow) + superscript(dagger + entry.marks)


def _suffix_width(entry: Entry) -> float:
    spread = 8 + width(entry.spread) if entry.spread else 0
    return spread + 0.8 * width(entry.signs + entry.marks)


def _decimals(entry: Entry) -> int:
    number = DECIMAL.fullmatch(entry.text)
    return len(number[1]) if number else 0


@lru_cache(maxsize=2**16)
def _natural_width(entry: Entry) -> float:
    return width(entry.text) + (CITATION_PT if entry.cite else 0)


def _width(entry: Entry, limit: float) -> float:
    return min(_natural_width(entry), limit) * (1.16 if entry.bold else 1)


@lru_cache(maxsize=2**16)  # the tables of a report have the same labels
def _label_width(label: Entry, limit: float) -> float:
    return _width(label, limit) + _suffix_width(label)


def _text(entry: Entry, limit: float, align: str = "t", suffix: str = "") -> str:
    """The entry's text, wrapped if it is wider than `limit`."""
    if entry.cite:
        suffix = f"~\\cite{{{bibtex.key(entry.cite)}}}{suffix}"
    if _natural_width(entry) > limit:
        wrapped = escape_paragraph(entry.text, int(limit / 6))
        return f"\\parbox[{align}]{{{limit:.0f}pt}}{{\\raggedright {wrapped}{suffix}\\strut}}"
    text = escape(entry.text)
    if entry.bold:
        text = f"\\textbf{{{text}}}"
    elif entry.word:
        text = f"\\textit{{{text}}}"
    return text + suffix


@lru_cache(maxsize=2**16)
def _label(limit: float, label: Entry) -> str:
    return _text(label, limit, suffix=_suffix(label))


def line_count(text: str, limit: float) -> int:
    """About how many lines the text takes, given that they are not filled to the end."""
    return 1 if width(text) <= limit else math.ceil(width(text) / max(limit - 25, limit / 2))


def _label_limit(label_columns: Sequence[set[Entry]]) -> int:
    """The width past which a label wraps, so that all labels of a row fit `LABELS_PT`."""
    natural = [max(map(_natural_width, labels)) for labels in label_columns]
    for limit in range(LABELS_PT, 20, -5):
        if sum(min(label_pt, limit) + GAP_PT for label_pt in natural) <= LABELS_PT:
            return limit
    return 20


class Tabular:
    """A table's measurements and source. A column with spreads or marks is a pair, `r@{}l`.

    With `squeeze`, labels and text wrap past that width in points, and headings of several words
    take two lines.
    """

    def __init__(self, table: Table, squeeze: int | None = None) -> None:
        self.table, self._squeezed = table, squeeze is not None
        headed = zip(table.row_headers, table.label_columns, strict=True)
        label_columns = [{Entry(header), *labels} for header, labels in headed]
        self._label_limit = min(_label_limit(label_columns), squeeze or LABELS_PT)
        self._text_limit = squeeze or TEXT_PT
        self._prose = table.prose_columns
        self._left = 0.0
        self._wraps = False  # whether any label or entry takes more than one line
        for labels in label_columns:
            self._left += max(_label_width(label, self._label_limit) for label in labels) + GAP_PT
            self._wraps |= any(width(label.text) > self._label_limit for label in labels)
        self._paired, self._decimals, widths = [], [], []
        for entries in map(set, table.entry_columns):
            suffix = max((_suffix_width(entry) for entry in entries if not entry.word), default=0)
            self._paired.append(suffix > 0)
            self._decimals.append(max(map(_decimals, entries)))
            widths.append(max(self._entry_width(entry, suffix) for entry in entries))
            self._wraps |= any(width(entry.text) > self._text_limit for entry in entries)
        self._widths = table.widened(widths, GAP_PT, self._heading_width)
        counts = [2 if paired else 1 for paired in self._paired]
        self._starts = list(accumulate(counts, initial=len(table.row_headers) + 1))
        # A long table repeats most of its entries, so each column remembers their source.
        self._sources: list[Callable[[Entry], str]] = []
        self._sources += [partial(_label, self._label_limit)] * len(table.row_headers)
        self._sources += [cache(partial(self._entry, index)) for index in table.all_columns]

    def _entry_width(self, entry: Entry, suffix_pt: float) -> float:
        """A number leaves room for the widest suffix of its column, and a word for its own."""
        return _width(entry, self._text_limit) + (_suffix_width(entry) if entry.word else suffix_pt)

    def _heading_lines(self, heading: Entry) -> list[str]:
        """The heading's text, in two lines of like width if the table is squeezed."""
        words = heading.text.split(" ")
        if not self._squeezed or len(words) == 1 or width(heading.text) > TEXT_PT:
            return [heading.text]
        cuts = [[" ".join(words[:at]), " ".join(words[at:])] for at in range(1, len(words))]
        return min(cuts, key=lambda lines: max(map(width, lines)))

    def _heading_width(self, heading: Entry) -> float:
        return min(max(map(width, self._heading_lines(heading))), TEXT_PT) + _suffix_width(heading)

    def _heading(self, heading: Entry, align: str) -> str:
        lines = self._heading_lines(heading)
        if len(lines) == 1:
            return _text(heading, TEXT_PT, "b") + _suffix(heading)
        stacked = r"\\".join(map(escape, lines)) + _suffix(heading)
        return f"\\begin{{tabular}}[b]{{@{{}}{align}@{{}}}}{stacked}\\end{{tabular}}"

    def width(self, columns: range | None = None) -> float:
        """The width in points of the labels and these columns. The default is all columns."""
        return self._left + total_width(self._widths, GAP_PT, columns or self.table.all_columns)

    def height(self, row: Row) -> int:
        """The number of lines that a row takes."""
        if not self._wraps:
            return 1
        labels = [line_count(label.text, self._label_limit) for label in row.labels]
        return max(labels + [line_count(entry.text, self._text_limit) for entry in row.entries])

    def header_height(self) -> float:
        """The number of lines that the header takes, with its rules."""
        height = 0.0
        for level in self.table.spans():
            stacked = max(len(self._heading_lines(heading)) for heading, _ in level)
            height += 0.5 + max(
                stacked, *(line_count(heading.text, TEXT_PT) for heading, _ in level)
            )
        return height

    def _alignment(self, index: int) -> str:
        if self._paired[index]:
            return "r@{}l"
        return "l" if self._prose[index] else "r"

    def _spanning(self, run: range, align: str, text: str) -> str:
        count = self._starts[run.stop] - self._starts[run.start]
        if count == 1 and align == self._alignment(run.start):
            return text
        edge = "@{}" if run.stop == len(self._widths) else ""
        return f"\\multicolumn{{{count}}}{{{align}{edge}}}{{{text}}}"

    @cached_property
    def _header(self) -> list[str]:
        lines, levels = [], self.table.spans()
        for level in levels:
            lowest = level is levels[-1]
            texts = [
                _text(Entry(header), self._label_limit, "b") if lowest else ""
                for header in self.table.row_headers
            ]
            for heading, run in level:
                align = self._alignment(run[0]) if lowest and not self._paired[run[0]] else "c"
                texts.append(self._spanning(run, align, self._heading(heading, align)))
            lines.append(" & ".join(texts) + r" \\")
            if not lowest:
                lines.append(" ".join(self._rule(run) for heading, run in level if heading.text))
        return lines

    def _rule(self, run: range) -> str:
        trim = "l" if run.stop == len(self._widths) else "lr"
        return f"\\cmidrule({trim}){{{self._starts[run.start]}-{self._starts[run.stop] - 1}}}"

    def _entry(self, column: int, entry: Entry) -> str:
        text = _text(entry, self._text_limit)
        missing_decimals = self._decimals[column] - _decimals(entry)
        if missing_decimals and _decimals(entry):  # keeps the decimal points in line
            text += f"\\phantom{{{'0' * missing_decimals}}}"
        if not self._paired[column]:
            return text + _suffix(entry)
        if entry.word:
            return self._spanning(range(column, column + 1), "c", text + _suffix(entry))
        return f"{text}&{_suffix(entry)}"

    def _row(self, row: Row) -> str:
        return " & ".join(map(call, self._sources, row.labels + row.entries)) + r" \\"

    def lines(self, rows: tuple[Row, ...]) -> Iterator[str]:
        """The source of a `tabular` with the header and these rows of the table."""
        gaps = len(self.table.row_headers) + len(self._widths) - 1
        roomy = self.width() + (ROOMY_GAP_PT - GAP_PT) * gaps <= COLUMN_PT
        labels = "l" * len(self.table.row_headers)
        columns = "".join(map(self._alignment, self.table.all_columns))
        yield f"\\setlength{{\\tabcolsep}}{{{(ROOMY_GAP_PT if roomy else GAP_PT) // 2}pt}}%"
        yield f"\\begin{{tabular}}{{@{{}}{labels}{columns}@{{}}}}"
        yield r"\toprule"
        yield from self._header
        for block in replace(self.table, rows=rows).blocks():
            yield r"\midrule"
            yield from map(self._row, without_repeats(block))
        yield from (r"\bottomrule", r"\end{tabular}%")
