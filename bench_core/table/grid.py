"""Cells grouped over their seeds, and the dimensions along which the groups are laid out."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from bench_core.statistics.intervals import mean_and_sd
from bench_core.store.results import Cell, ModelInfo, Results, SetInfo
from bench_core.suite.layout import Published, Quoted
from bench_core.table.measures import MEASURES
from bench_core.table.model import one_line

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)
HEADINGS = {"size": "Images", "setting": "Setting"}
NONE = "–"


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def written(value: Any) -> str:
    """A parameter's value, as users write it."""
    return str(value).lower() if isinstance(value, bool) or value is None else str(value)


@dataclass(eq=False)
class Group:
    """One model on one training set, test set and size: a cell for each seed."""

    model: ModelInfo
    train: SetInfo
    test: SetInfo
    size: int
    cells: list[Cell] = field(default_factory=list)
    quoted: Quoted | None = None
    source: Published | None = None

    @cached_property
    def ok(self) -> list[Cell]:
        return [cell for cell in self.cells if cell.status == "ok"]

    @property
    def condition(self) -> tuple[str, str, int]:
        return self.train.name, self.test.name, self.size

    @property
    def matched(self) -> bool:
        return self.train.name == self.test.name

    def stats(self, measure: str) -> tuple[float, float | None] | None:
        """The mean and deviation over finished seeds, or `None` if any of them is unknown."""
        values = [MEASURES[measure].read(cell) for cell in self.ok]
        known = [value for value in values if value is not None]
        return mean_and_sd(known) if known and len(known) == len(values) else None


class Grid:
    """A run's groups, each with the published figure that holds for it."""

    def __init__(self, results: Results) -> None:
        self.info, self.layout = results.info, results.info.layout
        models = {model.label: model for model in self.info.models}
        sets = {one.name: one for one in self.info.sets}
        cells = grouped(results.cells, lambda c: (c.model, c.train_set, c.test_set, c.train_size))
        self.groups = [
            Group(models[model], sets[train], sets[test], size, members)
            for (model, train, test, size), members in cells.items()
        ]
        self.swept = list(dict.fromkeys(name for one in models.values() for name in one.swept))
        self.bases = list(dict.fromkeys(one.base for one in sets.values()))
        self.matched = all(group.matched for group in self.groups)
        self._quote()

    def _quote(self) -> None:
        quotes = {
            (source.data, one.model, one.train, one.test, one.size): (one, source)
            for source in self.layout.published
            for one in source.figures
        }
        for group in self.groups:
            model, train, test = group.model, group.train, group.test
            if train.stands_for == test.stands_for and not (model.overridden or model.swept):
                key = (train.stands_for, model.name, train.short, test.short, group.size)
                group.quoted, group.source = quotes.get(key, (None, None))

    def set_label(self, one: SetInfo) -> str:
        return one.short if len(self.bases) == 1 else one.name

    def parameter_label(self, name: str) -> str:
        """A swept parameter's name without its stage, unless that is needed to tell it apart."""
        last = name.rpartition(".")[2]
        return last if sum(other.rpartition(".")[2] == last for other in self.swept) == 1 else name

    def typical(self) -> list[Group]:
        """A finished group for each model: at its largest size, on its first matched data."""
        finished = grouped((one for one in self.groups if one.ok), lambda one: one.model.label)
        return [max(own, key=lambda one: (one.size, one.matched)) for own in finished.values()]


class Value(NamedTuple):
    """A place along a dimension. Values sort in the order that reports show."""

    order: float
    text: str


class Axes:
    """Locates groups along dimensions, given those that a layout names.

    Swept parameters that it does not name form one more dimension, `setting`. If it names `level`,
    then `test` is the test set without its level.
    """

    def __init__(self, grid: Grid, named: Iterable[str]) -> None:
        self.grid = grid
        present = {"model", "train", "test", "size", *grid.swept}
        present |= {"level" for one in grid.info.sets if one.level is not None}
        self.named = [name for name in named if name in present]
        self._unnamed = {
            name: grid.parameter_label(name) for name in grid.swept if name not in self.named
        }
        self._orders: dict[str, dict[str, int]] = defaultdict(dict)
        self._of_models = {
            (model.label, name): self._ranked(name, self._of_model(model, name))
            for model in grid.info.models
            for name in ("model", "setting", *grid.swept)
        }
        for one in grid.info.sets:
            self._ranked("train", grid.set_label(one))
            self._ranked("test", self._of_test(one))

    def _ranked(self, dimension: str, text: str) -> Value:
        order = self._orders[dimension]
        return Value(order.setdefault(text, len(order)), one_line(text))

    def _of_model(self, model: ModelInfo, dimension: str) -> str:
        if dimension == "model":
            return model.name
        if dimension == "setting":
            rest = [(self._unnamed.get(name), value) for name, value in model.swept.items()]
            return ", ".join(f"{label}={written(value)}" for label, value in rest if label)
        return written(model.swept[dimension]) if dimension in model.swept else NONE

    def _of_test(self, one: SetInfo) -> str:
        if "level" not in self.named or one.level is None:
            return self.grid.set_label(one)
        return one.variant if len(self.grid.bases) == 1 else f"{one.base}+{one.variant}"

    def value(self, group: Group, dimension: str) -> Value:
        match dimension:
            case "size":
                return Value(group.size, f"{group.size:,}")
            case "level":
                level = group.test.level
                return Value(-1, NONE) if level is None else Value(level, f"{level:g}")
            case "train":
                return self._ranked(dimension, self.grid.set_label(group.train))
            case "test":
                return self._ranked(dimension, self._of_test(group.test))
        return self._of_models[group.model.label, dimension]

    def place(self, group: Group, dimensions: Sequence[str]) -> tuple[Value, ...]:
        return tuple(self.value(group, dimension) for dimension in dimensions)

    def varies(self, groups: Iterable[Group], dimension: str) -> bool:
        return len({self.value(group, dimension) for group in groups}) > 1

    def missing_data(self, groups: Sequence[Group]) -> list[str]:
        """The dimensions of the data that tell these groups apart and are not named."""
        implied = self.grid.matched and ("test" in self.named or "level" not in self.named)
        skip = ("train" if "test" in self.named else "test") if implied else None
        unnamed = [name for name in ("size", "train", "test") if name not in (*self.named, skip)]
        return [name for name in unnamed if self.varies(groups, name)]

    def heading(self, dimension: str) -> str:
        if dimension in self.grid.layout.labels:
            return one_line(self.grid.layout.labels[dimension])
        if "." in dimension:
            return one_line(self.grid.parameter_label(dimension))
        if dimension in ("train", "test") and self.grid.matched:
            return "Data"
        return HEADINGS.get(dimension, dimension.capitalize())

    def in_full(self, dimension: str, value: Value) -> str:
        """A value that is understood without its dimension's heading."""
        if dimension == "size":
            return f"{value.text} images"
        one_set = self.grid.matched and dimension in ("train", "test")
        if one_set or dimension in ("model", "setting") or value.text == NONE:
            return value.text
        return f"{self.heading(dimension)}: {value.text}"
