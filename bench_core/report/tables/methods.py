"""The comparison table: a row for each method, measured here or quoted from its paper."""

from collections.abc import Sequence
from typing import NamedTuple

from bench_core.report.tables import captions
from bench_core.report.tables.columns import Column, ColumnFactory
from bench_core.report.tables.dimensions import Dimensions, fixed_parameters
from bench_core.report.tables.groups import Only, SeedGroup, SeedGroups, grouped
from bench_core.report.tables.model_notes import AUGMENTED
from bench_core.report.tables.notes import measure_notes
from bench_core.report.tables.published import published
from bench_core.report.tables.table import (
    NONE,
    PAPER,
    Entry,
    Footnotes,
    Number,
    Position,
    Row,
    Table,
)
from bench_core.report.tables.text import listing, one_line, sentence
from bench_core.store.results import SetInfo
from bench_core.suite.layout import Published, Quoted, TableSpec

FACTS = {"architecture": "Architecture", "rule": "Learning rule", "size": "Training size"}


class Quote(NamedTuple):
    """A published value, with its source and a set of the run that is from the same data set."""

    figure: Quoted
    source: Published
    data: SetInfo


class _Method(NamedTuple):
    """The content of one row."""

    base: str
    data: str  # the base, with the variants if they are not the plain data
    name: Entry
    facts: dict[str, str]  # by their key in FACTS
    entries: dict[str, Entry]  # by measure


def quotes(grid: SeedGroups) -> list[Quote]:
    """The published figures that hold for the run's data."""
    return [
        Quote(figure, source, sets[0])
        for source in grid.layout.published
        if (sets := grid.sets_of(source))
        for figure in source.figures
    ]


def quotes_needing_rows(grid: SeedGroups) -> list[Quote]:
    """The published figures that need a row of their own, because they match no cell.

    A figure gets no row if the command line removed its cell, or if the data set is too small.
    """
    beside_cells = {id(group.quoted) for group in grid.finished}
    swept = {model.name for model in grid.info.models if model.swept and not model.overridden}
    return [
        quote
        for quote in quotes(grid)
        if id(quote.figure) not in beside_cells
        if quote.figure.own_row or quote.figure.model in swept
    ]


def keeps_quote(only: Only, figure: Quoted, data: SetInfo) -> bool:
    """Whether `only` keeps a quoted row. Its size and parameters are not tested."""
    known_as = {"model": [figure.model]}
    for dimension, short in (("train", figure.train), ("test", figure.test)):
        known_as[dimension] = [short, _full_name(data, short), short.partition("@")[0]]
    return all(
        any(name in only[dimension] for name in names)
        for dimension, names in known_as.items()
        if dimension in only
    )


def _full_name(data: SetInfo, short: str) -> str:
    return data.base if short == "basic" else f"{data.base}+{short}"


def shown_groups(grid: SeedGroups, only: Only) -> list[SeedGroup]:
    """The measured rows: by default, each model at its largest size and on matched data."""
    groups = grid.only(only)
    if not {"test", "level"} & only.keys():
        groups = [group for group in groups if group.matched] or groups
    if "size" in only:
        return groups
    by_data = grouped(groups, lambda g: (g.model.label, g.train.name, g.test.name))
    return [
        max(members, key=lambda group: (bool(group.ok), group.size)) for members in by_data.values()
    ]


def shown_quotes(grid: SeedGroups, only: Only, groups: Sequence[SeedGroup]) -> list[Quote]:
    """The quoted rows, and the figures of those models and sets that the table measures."""
    measured = {(group.model.name, group.train.short, group.test.short) for group in groups}
    alone = {id(quote.figure) for quote in quotes_needing_rows(grid)}
    return [
        quote
        for quote in quotes(grid)
        if keeps_quote(only, quote.figure, quote.data)
        if id(quote.figure) in alone
        or (quote.figure.model, quote.figure.train, quote.figure.test) in measured
    ]


class MethodTable:
    """Builds one comparison table. Rows are in blocks by data set, with the quoted ones first."""

    def __init__(self, columns: ColumnFactory, spec: TableSpec) -> None:
        self.grid, self.columns, self.spec = columns.grid, columns, spec
        self._dimensions = Dimensions(self.grid, ["model"], spec.only)
        self._footnotes = Footnotes()
        self._numbers: list[Number] = []

    def table(
        self,
        name: str,
        groups: Sequence[SeedGroup],
        quoted: Sequence[Quote],
        notes: Sequence[str] = (),
    ) -> Table:
        """The table of these measured groups and quoted figures, with further `notes`."""
        shown = [measure for measure in self.spec.measures if self._known(measure, groups, quoted)]
        columns = [self.columns.measured(measure) for measure in shown]
        methods = [self._quoted(quote, shown) for quote in quoted]
        methods += [self._measured(group, columns) for group in groups]
        bases = [set_info.base for set_info in self.grid.info.sets]
        methods.sort(key=lambda method: bases.index(method.base))
        blocks = grouped(methods, lambda method: method.data)
        facts = self._shown_facts(methods)
        rows = []
        for data, block in blocks.items():
            for method in block:
                labels = (Entry(data), method.name) if len(blocks) > 1 else (method.name,)
                entries = [
                    Entry(one_line(method.facts[fact]) or NONE, prose=fact != "size")
                    for fact in facts
                ]
                entries += [method.entries[measure] for measure in shown]
                rows.append(Row(labels, tuple(entries)))
        self._footnotes.add(*measure_notes(self.columns.comparison, shown), *notes)
        labels_of = self.grid.layout.labels
        headings = [labels_of.get(fact, FACTS[fact]) for fact in facts]
        headings += map(self.grid.heading, shown)
        row_headers = [labels_of.get("data", "Data")] if len(blocks) > 1 else []
        row_headers.append(labels_of.get("model", "Method"))
        sets = [group.test for group in groups] + [quote.data for quote in quoted]
        data_sets = listing(map(self.grid.names.base, sets))
        return Table(
            name=name,
            title=one_line(self.spec.title or "Comparison"),
            caption=one_line(sentence(self.spec.title or f"Comparison on {data_sets}")),
            description=self._description(groups, bool(quoted)),
            row_headers=tuple(map(one_line, row_headers)),
            columns=tuple((Entry(one_line(heading)),) for heading in headings),
            rows=tuple(rows),
            notes=self._footnotes.notes(),
            numbers=tuple(self._numbers),
        )

    def _known(self, measure: str, groups: Sequence[SeedGroup], quoted: Sequence[Quote]) -> bool:
        """Whether a measure gets a column. A default column is left out if it would be empty."""
        return (
            self.spec.show is not None
            or measure == "accuracy"
            or any(group.stats(measure) for group in groups)
            or any(published(quote.figure, measure) is not None for quote in quoted)
        )

    @staticmethod
    def _shown_facts(methods: Sequence[_Method]) -> list[str]:
        """The facts that get a column, because some row has them or the rows differ in them."""
        facts = []
        for fact in ("architecture", "rule"):
            if any(method.facts[fact] for method in methods):
                facts.append(fact)
        if len({method.facts["size"] for method in methods}) > 1:
            facts.append("size")
        return facts

    def _description(self, groups: Sequence[SeedGroup], has_quotes: bool) -> str:
        if not groups:
            return ""
        text = captions.description(self.grid, groups, self.spec.only, spread=True)
        return (
            f"Only the rows without the word “quoted” were measured. {text}" if has_quotes else text
        )

    def _data(self, data: SetInfo, train: str, test: str) -> str:
        """The name of a block of rows: the data set, with its variants if it has any."""
        shown = self.grid.layout.data
        variants = dict.fromkeys(shown.get(short, short) for short in (train, test))
        base = self.grid.names.base(data)
        return one_line(base if train == test == "basic" else f"{base}, {' → '.join(variants)}")

    def _name(self, text: str, cite: str, *notes: str) -> Entry:
        cited_as = one_line(self.grid.names.cited_as(cite))
        marks = self._footnotes.mark(*notes)
        return Entry(one_line(text), marks=marks, cite=cite, cited_as=cited_as)

    def _measured(self, group: SeedGroup, columns: Sequence[Column]) -> _Method:
        model, labels = group.model, self.grid.names.labels(group.model)
        text = self.grid.names.with_settings(model, fixed_parameters(self.spec.only))
        cite = labels.cite or (model.citation.key if model.citation else "")
        name = self._name(text, cite, *self.grid.model_notes.complete[model.label])
        entries = {}
        for column in columns:
            entry = column.entry(group, self._footnotes) or Entry(NONE)
            self._numbers.append((self.grid.positions[group], column.measure, "mean", entry))
            entries[column.measure] = entry._replace(arrow="")
        architectures = dict.fromkeys(cell.architecture for cell in group.ok if cell.architecture)
        facts = {
            "architecture": labels.architecture or " or ".join(architectures),
            "rule": labels.rule or model.learning_rule,
            "size": self._dimensions.value(group, "size").text,
        }
        data = self._data(group.test, group.train.short, group.test.short)
        if group.train.base != group.test.base:
            data = f"{self.grid.names.set(group.train)} → {self.grid.names.set(group.test)}"
        return _Method(group.test.base, one_line(data), name, facts, entries)

    def _quoted(self, quote: Quote, measures: Sequence[str]) -> _Method:
        figure, source, data = quote
        labels = self.grid.layout.models.get(figure.model)
        text = labels.name if labels and labels.name else figure.model
        origin = f"Quoted from {sentence(source.source)} {sentence(source.note)}"
        augmented = AUGMENTED if figure.augmented else ""
        name = self._name(f"{text} (quoted)", source.cite, origin.strip(), augmented)
        sets = [figure.train, figure.test]
        if self.grid.names.several_bases:
            sets = [_full_name(data, short) for short in sets]
        where = Position(figure.model, str(figure.size or ""), *sets)
        entries = {}
        for measure in measures:
            entry = self.columns.quoted(figure, source, measure, self._footnotes) or Entry(NONE)
            self._numbers.append((where, measure, PAPER, entry))
            entries[measure] = entry
        facts = {
            "architecture": figure.architecture,
            "rule": figure.rule,
            "size": f"{figure.size:,}" if figure.size else "",
        }
        return _Method(data.base, self._data(data, figure.train, figure.test), name, facts, entries)
