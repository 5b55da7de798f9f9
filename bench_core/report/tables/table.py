"""The `Table` that every format renders. Its text is plain, so each format must escape it."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple, Self

from bench_core.report.tables.text import one_line

BOLD = "Bold:"  # how a note starts to explain bold type
LEAD = "†"  # marks a significant lead or difference
NONE = "–"  # in the place of a value that does not apply
MEASURED, PAPER = "measured", "paper"  # the headings that tell our figures from published ones
IMPLICIT_HEADINGS = ("", MEASURED)  # left out unless other headings are beside them
UNIT = re.compile(r" \(%\)$")
LETTERS = "abcdefghijklmnoprstuvwxyz"  # Unicode has no superscript q
SUPERSCRIPTS = str.maketrans(LETTERS + ",", "ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻ˒")


class Entry(NamedTuple):
    """A heading or a value."""

    text: str = ""
    spread: str = ""  # the standard deviation, without the ±
    arrow: str = ""  # ↑ or ↓: outside the published figure's interval
    marks: str = ""  # the letters of footnotes: "a,c"
    bold: bool = False
    word: bool = False  # it is a word such as "failed", in place of a number
    significant: bool = False
    prose: bool = False  # it is text, such as an architecture, and is aligned at the left
    cite: str = ""  # a BibTeX key
    cited_as: str = ""  # what stands for that key outside LaTeX: "Xu et al. 2018"

    @property
    def cited(self) -> str:
        """The text with its citation, for formats without a bibliography."""
        return f"{self.text} [{self.cited_as}]" if self.cite else self.text

    @property
    def signs(self) -> str:
        """The arrow and the mark of significance."""
        return self.arrow + LEAD if self.significant else self.arrow

    @property
    def suffix(self) -> str:
        """What follows the text, for formats that have no superscripts."""
        spread = f" ± {self.spread}" if self.spread else ""
        return spread + self.signs + self.marks.translate(SUPERSCRIPTS)


BLANK = Entry()


class Row(NamedTuple):
    """The labels at the left, and an entry for each column."""

    labels: tuple[Entry, ...]
    entries: tuple[Entry, ...]


class Note(NamedTuple):
    """A footnote. One without a mark holds for the whole table."""

    mark: str
    text: str

    @property
    def plain(self) -> str:
        """The mark and the note, for formats that have no superscripts."""
        return f"{self.mark.translate(SUPERSCRIPTS)} {self.text}".strip()


class Position(NamedTuple):
    """A group of cells, in the names that a suite file uses."""

    model: str
    size: str
    train: str
    test: str


# An entry with the names by which the text of a paper can ask for it: its position, its measure,
# and its part, which is mean, paper, difference or p. A named tuple would make large tables slow.
Number = tuple[Position, str, str, Entry]


@dataclass(frozen=True)
class Table:
    """Rows under a header of one or more levels."""

    name: str  # unique in a report, for labels and anchors
    title: str
    caption: str  # one sentence, for a paper
    description: str  # the data and seeds behind it
    row_headers: tuple[str, ...]  # the headings of the rows' labels
    columns: tuple[tuple[Entry, ...], ...]  # each column's headings, from the top level down
    rows: tuple[Row, ...]
    notes: tuple[Note, ...] = ()
    numbers: tuple[Number, ...] = ()
    main: bool = False  # a run prints it

    @cached_property
    def label_columns(self) -> list[tuple[Entry, ...]]:
        """The labels under each row header."""
        return list(zip(*(row.labels for row in self.rows), strict=True))

    @cached_property
    def entry_columns(self) -> list[tuple[Entry, ...]]:
        """The entries of each column."""
        return list(zip(*(row.entries for row in self.rows), strict=True))

    @cached_property
    def prose_columns(self) -> list[bool]:
        """Whether each column holds text, and not numbers."""
        return [any(entry.prose for entry in entries) for entries in self.entry_columns]

    def flat_headings(self) -> list[Entry]:
        """Each column's headings as one phrase, for a format that has only one row of them."""
        return [_phrase(headings) for headings in self.columns]

    def widened(
        self, widths: Sequence[float], gap: float, width_of: Callable[[Entry], float]
    ) -> list[float]:
        """The widths of the columns, with room for each heading that spans them."""
        widths = list(widths)
        for level in reversed(self.spans()):
            for heading, run in level:
                widths[run[-1]] += max(0, width_of(heading) - total_width(widths, gap, run))
        return widths

    def spans(self) -> list[list[tuple[Entry, range]]]:
        """For each level of the header, its headings and the columns under each."""
        levels = []
        for level in range(len(self.columns[0])):
            runs = self._runs(self.all_columns, level)
            levels.append([(self.columns[run[0]][level], run) for run in runs])
        return levels

    @property
    def all_columns(self) -> range:
        return range(len(self.columns))

    def _runs(self, within: range, level: int) -> Iterator[range]:
        """The runs of neighbouring columns that share their headings down to this level."""
        for _, members in groupby(within, lambda index: self.columns[index][: level + 1]):
            run = list(members)
            yield range(run[0], run[-1] + 1)

    def blocks(self) -> list[list[Row]]:
        """The rows in blocks, which formats separate with a rule.

        Rows with the same first label form a block, and so do neighbouring rows that each have a
        label of their own. If most rows have a label of their own, there is only one block.
        """
        runs = [list(rows) for _, rows in groupby(self.rows, lambda row: row.labels[0])]
        sharing = sum(len(run) for run in runs if len(run) > 1)
        if sharing < len(self.rows) / 2:
            return [list(self.rows)]
        blocks: list[list[Row]] = []
        for alone, members in groupby(runs, lambda run: len(run) == 1):
            if alone:
                blocks.append([run[0] for run in members])
            else:
                blocks.extend(members)
        return blocks

    def split(self, fits: Callable[[range], bool]) -> list[Self]:
        """Splits the columns into tables that `fits` accepts, if possible between headings."""

        def pieces(within: range, level: int) -> Iterator[range]:
            for run in self._runs(within, level):
                whole = level + 1 == len(self.columns[0]) or fits(run)
                if whole:
                    yield run
                else:
                    yield from pieces(run, level + 1)

        parts: list[range] = []
        for piece in pieces(self.all_columns, 0):
            if parts and fits(joined := range(parts[-1].start, piece.stop)):
                parts[-1] = joined
            else:
                parts.append(piece)
        return [self._only(slice(part.start, part.stop)) for part in parts]

    def _only(self, columns: slice) -> Self:
        """The table with only these columns, without rows or header levels that are then empty."""
        filled = self.rows
        if self.columns[columns] != self.columns:
            rows = [Row(row.labels, row.entries[columns]) for row in self.rows]
            filled = tuple(row for row in rows if any(entry.text for entry in row.entries))
        levels = zip(*self.columns[columns], strict=True)
        needed = [
            level
            for level in levels
            if any(heading.text not in IMPLICIT_HEADINGS for heading in level)
        ]
        headings = tuple(zip(*needed, strict=True)) or self.columns[columns]
        if headings == self.columns:
            return self
        return replace(self, columns=headings, rows=filled)


def total_width(widths: Sequence[float], gap: float, columns: range) -> float:
    """The width of some neighbouring columns, with the gaps between them."""
    return sum(widths[columns.start : columns.stop]) + gap * (len(columns) - 1)


def _phrase(headings: Sequence[Entry]) -> Entry:
    """Joins the headings of one column into one.

    For example, `Test accuracy (%)` above `paper` gives `Test accuracy in the paper (%)`.
    """
    phrase, unit = "", ""
    for heading in headings:
        if heading.text in IMPLICIT_HEADINGS:
            continue
        text = UNIT.sub("", heading.text)
        unit = heading.text.removeprefix(text) or unit
        if not phrase:
            phrase = text
        elif text == PAPER:
            phrase += " in the paper"
        else:
            phrase += f", {text}"
    marks = ",".join(heading.marks for heading in headings if heading.marks)
    return Entry(phrase + unit or headings[-1].text, marks=marks)


def without_repeats(block: Sequence[Row]) -> Iterator[Row]:
    """The rows, with a label left blank where it and all before it repeat the row above."""
    above: tuple[Entry, ...] = ()
    for row in block:
        same = 0
        while same < len(above) - 1 and row.labels[same] == above[same]:
            same += 1
        yield Row((BLANK,) * same + row.labels[same:], row.entries) if same else row
        above = row.labels


@dataclass
class Footnotes:
    """Collects a table's notes, each once, and letters them in the order of their first use."""

    lettered: dict[str, str] = field(default_factory=dict)
    general: dict[str, None] = field(default_factory=dict)

    def mark(self, *texts: str) -> str:
        """Adds these notes, and returns the marks that point to them. Empty notes are ignored."""
        if not any(texts):
            return ""
        for text in filter(None, texts):
            if text not in self.lettered:
                self.lettered[text] = _letters(len(self.lettered))
        return ",".join(dict.fromkeys(self.lettered[text] for text in texts if text))

    def add(self, *texts: str) -> None:
        """Adds notes on the whole table."""
        self.general.update(dict.fromkeys(filter(None, texts)))

    def notes(self) -> tuple[Note, ...]:
        """The lettered notes, followed by those on the whole table."""
        pairs = [*self.lettered.items(), *((text, "") for text in self.general)]
        return tuple(Note(mark, one_line(text)) for text, mark in pairs)


def _letters(number: int) -> str:
    """The mark of a footnote: a to z, then aa, ab and so on."""
    rest, last = divmod(number, len(LETTERS))
    return (_letters(rest - 1) if rest else "") + LETTERS[last]
