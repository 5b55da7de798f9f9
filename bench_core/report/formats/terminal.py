"""The main tables in a terminal. One that is too wide is printed in parts."""

from collections.abc import Iterator
from dataclasses import replace

from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style
from rich.text import Text

from bench_core.report.tables.report import Report
from bench_core.report.tables.table import BOLD, Entry, Row, Table, total_width, without_repeats

GAP = 2
HEAVY, DIM = Style(bold=True), Style(dim=True)
COLOURS = {"failed": Style(color="red"), "stale": Style(color="yellow")}
Line = list[Segment]  # rich's `Text` takes ten times as long to print


def _suffix(entry: Entry) -> str:
    """What follows an entry's text. A star marks bold type, since a log file cannot show it."""
    star = "*" if entry.bold else ""
    return entry.suffix.replace(" ± ", " ±") + star


def _label(entry: Entry) -> str:
    return entry.text + entry.suffix


def _pad(text: str, width: int) -> str:
    return " " * (width - cell_len(text))


def _style(entry: Entry) -> Style | None:
    if entry.word:
        return COLOURS.get(entry.text, DIM)
    return HEAVY if entry.bold else None


class TerminalLayout:
    """The widths of a table's columns, and its lines."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.label_widths = [
            max(cell_len(header), *(cell_len(_label(label)) for label in set(labels)))
            for header, labels in zip(table.row_headers, table.label_columns, strict=True)
        ]
        self.suffix_widths, widths = [], []
        for entries in map(set, table.entry_columns):
            suffix = max((len(_suffix(entry)) for entry in entries if not entry.word), default=0)
            self.suffix_widths.append(suffix)
            widths.append(max(cell_len(self._aligned(entry, suffix)) for entry in entries))
        widened = table.widened(widths, GAP, lambda heading: cell_len(_label(heading)))
        self.widths = list(map(int, widened))
        self.prose = table.prose_columns

    @staticmethod
    def _aligned(entry: Entry, suffix_width: int) -> str:
        return _label(entry) if entry.word else entry.text + _suffix(entry).ljust(suffix_width)

    def _total_width(self, columns: range) -> int:
        return int(total_width(self.widths, GAP, columns))

    def width(self, columns: range) -> int:
        return sum(self.label_widths) + GAP * len(self.label_widths) + self._total_width(columns)

    def _left(self, texts: list[str]) -> str:
        pairs = zip(texts, self.label_widths, strict=True)
        return "".join(text + _pad(text, width + GAP) for text, width in pairs)

    def _row(self, row: Row) -> Line:
        line = [Segment(self._left(list(map(_label, row.labels))))]
        for entry, suffix, width in zip(row.entries, self.suffix_widths, self.widths, strict=True):
            text = self._aligned(entry, suffix)
            parts = [Segment(_pad(text, width)), Segment(text, _style(entry))]
            line += reversed(parts) if entry.prose else parts
            line.append(Segment(" " * GAP))
        return line

    def lines(self) -> Iterator[Line]:
        rule = Segment("─" * self.width(self.table.all_columns), DIM)
        blank = self._left([""] * len(self.label_widths))
        *upper, lowest = self.table.spans()
        yield [rule]
        for level in upper:
            yield [Segment(blank + self._headings(level, centred=True), HEAVY)]
            under = []
            for heading, run in level:
                under.append(("─" if heading.text else " ") * self._total_width(run))
            yield [Segment(blank + (" " * GAP).join(under), DIM)]
        yield [Segment(self._left(list(self.table.row_headers)) + self._headings(lowest), HEAVY)]
        for block in self.table.blocks():
            yield [rule]
            yield from map(self._row, without_repeats(block))
        yield [rule]

    def _headings(self, level: list[tuple[Entry, range]], centred: bool = False) -> str:
        texts = []
        for heading, run in level:
            pad = _pad(_label(heading), self._total_width(run))
            before = len(pad) // 2 if centred else len(pad)
            if self.prose[run[0]] and not centred:
                before = 0
            texts.append(pad[:before] + _label(heading) + pad[before:])
        return (" " * GAP).join(texts)


def _ended(line: Line) -> Line:
    """The line without its trailing spaces, and with a line break."""
    while len(line) > 1 and not line[-1].text.strip():
        line.pop()
    return [*line[:-1], Segment(line[-1].text.rstrip(), line[-1].style), Segment.line()]


def _show(table: Table, console: Console) -> None:
    console.print(Text(table.title, HEAVY))
    whole = TerminalLayout(table)
    room = console.width
    for part in table.split(lambda columns: whole.width(columns) <= room):
        layout = whole if part is table else TerminalLayout(part)
        segments = [segment for line in layout.lines() for segment in _ended(line)]
        console.print(Segments(segments), crop=False)
    console.print(Text(table.description, DIM))
    for note in table.notes:
        console.print(Text(note.plain.replace(BOLD, "Bold (*):"), DIM))


def show(report: Report, console: Console) -> None:
    """Prints the main tables. A note on a whole table is not repeated under the next."""
    said: set[str] = set()
    for number, table in enumerate(report.main):
        if number:
            console.print()
        notes = tuple(note for note in table.notes if note.mark or note.text not in said)
        said.update(note.text for note in notes)
        _show(replace(table, notes=notes), console)
