"""Cells grouped over their seeds, each group with its published figure."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import Any, TypeVar

from bench_core.report.statistics.intervals import mean_and_sd
from bench_core.report.tables.measures import MEASURES, Measure
from bench_core.report.tables.model_notes import ModelNotes
from bench_core.report.tables.names import Names, data_names
from bench_core.report.tables.rows import as_stored
from bench_core.report.tables.table import Position
from bench_core.report.tables.text import one_line
from bench_core.store.results import Cell, ModelInfo, Results, SetInfo
from bench_core.suite.layout import Published, Quoted

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)
Only = Mapping[str, Sequence[Any]]  # the values to keep, by dimension


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """Returns the items by their key. Keys and items keep their order."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def one_per_condition(groups: Iterable["SeedGroup"]) -> list["SeedGroup"]:
    """One group for each condition, which is enough for any question about the data."""
    return list({group.condition: group for group in groups}.values())


@dataclass(eq=False)
class SeedGroup:
    """The cells of one model in one condition, which differ only in their seed.

    A condition is a training set, a test set and a size. `ok` holds the cells that finished.
    """

    model: ModelInfo
    train: SetInfo
    test: SetInfo
    size: int
    cells: list[Cell]
    measures: Mapping[str, Measure] = field(repr=False)
    quoted: Quoted | None = None
    source: Published | None = None

    def __post_init__(self) -> None:
        self.ok = [cell for cell in self.cells if cell.status == "ok"]
        self.condition = (self.train.name, self.test.name, self.size)
        self.matched = self.train.name == self.test.name

    def values(self, measure: str) -> dict[int, float]:
        """The value of each finished seed. It is empty if any of the values is unknown."""
        read = self.measures[measure].read
        values = {}
        for cell in self.ok:
            value = read(cell)
            if value is None or not math.isfinite(value):
                return {}
            values[cell.seed] = value
        return values

    def mean(self, measure: str) -> float | None:
        """The mean of `values`, if there are any."""
        values = self.values(measure)
        return math.fsum(values.values()) / len(values) if values else None

    def stats(self, measure: str) -> tuple[float, float | None] | None:
        """The mean and standard deviation of `values`, if there are any."""
        values = self.values(measure)
        return mean_and_sd(list(values.values())) if values else None

    def passes(self, only: Only) -> bool:
        """Whether a table's or figure's `only` keeps this group.

        A parameter that this model does not sweep is ignored.
        """
        known_as: dict[str, list[Any]] = {
            "model": [self.model.name, self.model.label],
            "train": [self.train.name, self.train.short, self.train.variant],
            "test": [self.test.name, self.test.short, self.test.variant],
            "size": [self.size],
            "level": [self.test.level or 0],
        }
        known_as |= {name: [as_stored(value)] for name, value in self.model.swept.items()}
        if self.model.pretrained:
            del known_as["size"]
        return all(
            any(value in wanted for value in known_as[name])
            for name, wanted in only.items()
            if name in known_as
        )


class SeedGroups:
    """All groups of a run, with the names, notes and measures that its tables share."""

    def __init__(self, results: Results, measures: Mapping[str, Measure] = MEASURES) -> None:
        self.info, self.layout, self.measures = results.info, results.info.layout, measures
        self.names = Names(self.info)
        self.model_notes = ModelNotes(self.info, self.names)
        models = {model.label: model for model in self.info.models}
        sets = {set_info.name: set_info for set_info in self.info.sets}
        cells = grouped(results.cells, attrgetter("model", "train_set", "test_set", "train_size"))
        self.groups = [
            SeedGroup(models[model], sets[train], sets[test], size, members, measures)
            for (model, train, test, size), members in cells.items()
        ]
        self.finished = [group for group in self.groups if group.ok]
        self.swept = list(dict.fromkeys(name for model in models.values() for name in model.swept))
        self.matched = all(group.matched for group in self.groups)
        self._attach_published()

    def _attach_published(self) -> None:
        """Gives each group the published figure for its model and condition, if there is one."""
        quotes: dict[Hashable, tuple[Quoted, Published]] = {}
        for source in self.layout.published:
            for figure in source.figures:
                key = (source.data, figure.model, figure.train, figure.test, figure.size)
                quotes.setdefault(key, (figure, source))
        bases = {set_info.name: data_names(set_info) for set_info in self.info.sets}
        for group in self.groups:
            model, train, test = group.model, group.train, group.test
            if model.overridden or model.swept:
                continue
            for data in bases[train.name]:
                key = (data, model.name, train.short, test.short, group.size)
                if key in quotes and data in bases[test.name]:
                    group.quoted, group.source = quotes[key]

    def heading(self, measure: str) -> str:
        """The name that a table or an axis shows for a measure."""
        return one_line(self.layout.labels.get(measure, self.measures[measure].heading))

    @cached_property
    def positions(self) -> dict[SeedGroup, Position]:
        """Where each group lies, in the names that a suite file uses."""
        set_name = attrgetter("name" if self.names.several_bases else "short")
        return {
            group: Position(
                group.model.label, str(group.size), set_name(group.train), set_name(group.test)
            )
            for group in self.groups
        }

    def sets_of(self, source: Published) -> list[SetInfo]:
        """The run's sets that are made from the source's data."""
        return [set_info for set_info in self.info.sets if source.data in data_names(set_info)]

    def only(self, only: Only) -> list[SeedGroup]:
        """The groups that a table's or figure's `only` keeps."""
        return [group for group in self.groups if group.passes(only)] if only else self.groups

    def typical(self, only: Only | None = None) -> list[SeedGroup]:
        """One finished group for each model and base data set.

        It is the one with the largest size, and on matched data if possible.
        """
        finished = [group for group in self.only(only or {}) if group.ok]
        by_model = grouped(finished, lambda group: (group.model.label, group.test.base))
        return [max(members, key=attrgetter("size", "matched")) for members in by_model.values()]
