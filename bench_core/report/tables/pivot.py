"""Arranges the groups of a table in rows and columns, so that each has a place of its own."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from operator import itemgetter

from bench_core.report.tables import captions
from bench_core.report.tables.columns import Column
from bench_core.report.tables.dimensions import Coordinates, Dimensions, Value, fixed_parameters
from bench_core.report.tables.groups import SeedGroup, SeedGroups, grouped
from bench_core.report.tables.table import BLANK, Entry, Footnotes, Number, Row, Table
from bench_core.report.tables.text import one_line
from bench_core.suite.layout import TableSpec

MAX_MODEL_COLUMNS = 6  # with more models than this, and than conditions, models go into the rows
PlacedGroups = tuple[Coordinates, list[SeedGroup]]


def _one_per_fit(groups: Sequence[SeedGroup]) -> list[SeedGroup]:
    """Returns one group per fit: the one with the most finished seeds, and if possible matched."""
    fits = grouped(groups, lambda group: (group.model.label, group.train.name, group.size))
    return [
        max(members, key=lambda group: (len(group.ok), group.matched)) for members in fits.values()
    ]


def _default_sides(
    grid: SeedGroups, groups: Sequence[SeedGroup], ignored: Sequence[str]
) -> tuple[list[str], list[str]]:
    """The dimensions of the rows and of the columns, for a table that names none."""
    data = [name for name in Dimensions(grid, []).missing_data(groups) if name not in ignored]
    models = len({group.model.label for group in groups})
    if data and models <= max(MAX_MODEL_COLUMNS, len({group.condition for group in groups})):
        return data, ["model"]
    swept = {name for group in groups for name in group.model.swept}
    return ["model", *(name for name in grid.swept if name in swept - set(ignored))], data


def _skipped_for_one_reason(groups: Sequence[SeedGroup]) -> bool:
    outcome = ("skipped", groups[0].cells[0].reason)
    return all((cell.status, cell.reason) == outcome for group in groups for cell in group.cells)


@lru_cache(maxsize=2**16)  # the tables of a report have the same labels
def _label(text: str, marks: str) -> Entry:
    return Entry(text, marks=marks)


def _collapsed(rows: list[PlacedGroups]) -> Iterator[PlacedGroups]:
    """Replaces a block of rows by one row if all of it was skipped for the same reason."""
    for first, members in groupby(rows, lambda row: row[0][0]):
        block = list(members)
        groups = [group for _, row_groups in block for group in row_groups]
        if len(block) > 1 and _skipped_for_one_reason(groups):
            rest = (Value(0, "all"),) * (len(block[0][0]) - 1)
            yield (first, *rest), groups
        else:
            yield from block


class Pivot:
    """Decides which dimensions go into the rows and columns of a table, and fills the table.

    A dimension that tells the groups apart is added if the suite's table does not name it.
    """

    def __init__(
        self, grid: SeedGroups, groups: Sequence[SeedGroup], spec: TableSpec, per_fit: bool = False
    ) -> None:
        """With `per_fit`, the table ignores the test set and shows one group per fit."""
        ignored = ["test", "level"] if per_fit and not grid.matched else []
        if per_fit:
            groups = _one_per_fit(groups)
        rows, columns = spec.rows, spec.columns
        if not rows and not columns:
            rows, columns = _default_sides(grid, groups, [*ignored, *fixed_parameters(spec.only)])
        named = [name for name in (*rows, *columns) if name not in ignored]
        self.grid, self.groups = grid, groups
        self.dimensions = dimensions = Dimensions(grid, named, spec.only)
        self.rows = [name for name in rows if name in dimensions.named]
        self.columns = [name for name in columns if name in dimensions.named]
        self.rows += [name for name in dimensions.missing_data(groups) if name not in ignored]
        if "model" not in dimensions.named and (
            dimensions.varies(groups, "model") or not self.rows
        ):
            side = self.columns if self.rows else self.rows
            side.insert(0, "model")
        if dimensions.have_setting(groups):
            side = self.columns if "model" in self.columns else self.rows
            side.insert(side.index("model") + 1 if "model" in side else len(side), "setting")
        if not self.rows:
            self.rows, self.columns = self.columns, []

    def table(
        self,
        name: str,
        title: str,
        description: str,
        columns: Sequence[Column],
        notes: Sequence[str],
    ) -> Table:
        """Builds the table. Each group gives one entry for each of the `columns`."""
        footnotes = Footnotes()
        tops: list[tuple[Entry, ...]] = []  # the headings of each place along the top
        top_of: dict[SeedGroup, int] = {}
        for top, groups in self._along(self.columns):
            top_of.update(dict.fromkeys(groups, len(tops)))
            tops.append(self._labels(top, self.columns, groups, footnotes))
        filled = []
        numbers: list[Number] = []
        for side, groups in _collapsed(self._along(self.rows)):
            labels = self._labels(side, self.rows, groups, footnotes)
            entries = {}  # by the index of the headings along the top, and that of the column
            for group in groups:
                position, top_index = self.grid.positions[group], top_of[group]
                for index, column in enumerate(columns):
                    if entry := column.entry(group, footnotes):
                        entries[top_index, index] = entry
                        numbers.append((position, column.measure, column.part, entry))
            if entries:
                filled.append((labels, entries))
        keys = sorted(set().union(*(entries for _, entries in filled)))
        headings = self._distinguishing([columns[index].headings for _, index in keys], title)
        if "model" not in (*self.rows, *self.columns):
            footnotes.add(*self._model_notes(self.groups))
            description = f"Model: {self.grid.names.model(self.groups[0].model)}. {description}"
        footnotes.add(*notes)
        return Table(
            name=name,
            title=one_line(title),
            caption=captions.caption(self.grid, self.groups, title),
            description=one_line(description),
            row_headers=tuple(map(self.dimensions.heading, self.rows)),
            columns=tuple(tops[top] + low for (top, _), low in zip(keys, headings, strict=True)),
            rows=tuple(
                Row(labels, tuple([entries.get(key, BLANK) for key in keys]))
                for labels, entries in filled
            ),
            notes=footnotes.notes(),
            numbers=tuple(numbers),
        )

    def _along(self, dimensions: list[str]) -> list[PlacedGroups]:
        """The groups at each place along these dimensions, in the order that the table shows."""
        by_place = self.dimensions.placed(self.groups, dimensions)
        return sorted(by_place.items(), key=itemgetter(0))

    def _distinguishing(
        self, headings: list[tuple[str, ...]], title: str
    ) -> list[tuple[Entry, ...]]:
        """The columns' own headings, without the levels at which they are all the same."""
        by_level = enumerate(zip(*headings, strict=True))
        levels = [level for level, texts in by_level if len(set(texts)) > 1]
        title_says_it = bool(levels) and title == headings[0][0]
        if not self.columns and 0 not in levels and not title_says_it:
            levels.insert(0, 0)
        return [tuple(Entry(texts[level]) for level in levels) for texts in headings]

    def _model_notes(self, groups: Sequence[SeedGroup]) -> list[str]:
        """The notes on one model. Any of its swept settings may be out of date."""
        notes = self.grid.model_notes.complete[groups[0].model.label]
        outdated = self.grid.model_notes.outdated
        if outdated:
            return notes + [outdated.get(group.model.label, "") for group in groups]
        return notes

    def _labels(
        self,
        values: Coordinates,
        dimensions: list[str],
        groups: Sequence[SeedGroup],
        footnotes: Footnotes,
    ) -> tuple[Entry, ...]:
        """The labels of one row, or the headings of one column."""
        labels = []
        along_top = dimensions is self.columns
        for value, dimension in zip(values, dimensions, strict=True):
            text = self.dimensions.in_full(dimension, value) if along_top else value.text
            notes = self._model_notes(groups) if dimension == "model" else []
            labels.append(_label(text, footnotes.mark(*notes) if notes else ""))
        return tuple(labels)
