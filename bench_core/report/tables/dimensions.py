"""The dimensions of a table or figure: model, train, test, size, level and swept parameters."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from bench_core.report.tables.groups import Only, SeedGroup, SeedGroups, one_per_condition
from bench_core.report.tables.names import parameter_text
from bench_core.report.tables.table import NONE
from bench_core.report.tables.text import one_line
from bench_core.store.results import ModelInfo, SetInfo


class Value(NamedTuple):
    """A place along a dimension. Values sort in the order that reports show."""

    order: float
    text: str


Coordinates = tuple[Value, ...]  # a value for each of some dimensions


def _in_order(texts: Mapping[str, str]) -> dict[str, Value]:
    """The texts as values, in the order in which each first appears."""
    distinct = dict.fromkeys(texts.values())
    values = {text: Value(order, one_line(text)) for order, text in enumerate(distinct)}
    return {key: values[text] for key, text in texts.items()}


def fixed_parameters(only: Only) -> dict[str, Any]:
    """The swept parameters that `only` holds at one value."""
    return {name: values[0] for name, values in only.items() if "." in name and len(values) == 1}


class Dimensions:
    """Finds where each group lies along the dimensions of one table or figure.

    `named` lists the dimensions that the layout names. The swept parameters that the layout neither
    names nor fixes with `only` form one more dimension, `setting`. If the layout names `level`,
    then `test` is the test set without its level.
    """

    def __init__(self, grid: SeedGroups, named: Iterable[str], only: Only | None = None) -> None:
        self.grid, sets = grid, grid.info.sets
        present = {"model", "train", "test", "size", *grid.swept}
        present |= {"level" for set_info in sets if set_info.level is not None}
        self.named = [name for name in named if name in present]
        self._placed = {*self.named, *fixed_parameters(only or {})}
        self._of_models: dict[str, dict[str, Value]] = {}
        self._of_trains = _in_order({set_info.name: grid.names.set(set_info) for set_info in sets})
        self._of_tests = _in_order({set_info.name: self._test_text(set_info) for set_info in sets})

    def _test_text(self, set_info: SetInfo) -> str:
        if "level" in self.named:
            return self.grid.names.variant(set_info)
        return self.grid.names.set(set_info)

    def _model_text(self, model: ModelInfo, dimension: str) -> str:
        if dimension == "model":
            return self.grid.names.model(model)
        if dimension == "setting":
            return self.grid.names.setting(model, self._placed)
        return parameter_text(model.swept.get(dimension, NONE))

    def value(self, group: SeedGroup, dimension: str) -> Value:
        """Where the group lies along one dimension."""
        if dimension in self._of_models:
            return self._of_models[dimension][group.model.label]
        match dimension:
            case "size":
                return Value(group.size, f"{group.size:,}" if group.size else "pretrained")
            case "level":
                level = group.test.level
                return Value(-1, NONE) if level is None else Value(level, f"{level:g}")
            case "train":
                return self._of_trains[group.train.name]
            case "test":
                return self._of_tests[group.test.name]
        texts = {model.label: self._model_text(model, dimension) for model in self.grid.info.models}
        self._of_models[dimension] = _in_order(texts)
        return self._of_models[dimension][group.model.label]

    def coordinates(self, group: SeedGroup, dimensions: Sequence[str]) -> Coordinates:
        """Where the group lies along each of these dimensions."""
        return tuple([self.value(group, dimension) for dimension in dimensions])

    def placed(
        self, groups: Sequence[SeedGroup], dimensions: Sequence[str]
    ) -> dict[Coordinates, list[SeedGroup]]:
        """The groups by their coordinates along these dimensions."""
        if not dimensions:
            return {(): list(groups)}
        by_dimension = [[self.value(group, name) for group in groups] for name in dimensions]
        placed = defaultdict(list)
        for group, coordinates in zip(groups, zip(*by_dimension, strict=True), strict=True):
            placed[coordinates].append(group)
        return dict(placed)

    def have_setting(self, groups: Iterable[SeedGroup]) -> bool:
        """Whether any of the groups has a swept parameter that is neither named nor fixed."""
        return not all(self._placed.issuperset(group.model.swept) for group in groups)

    def varies(self, groups: Iterable[SeedGroup], dimension: str) -> bool:
        """Whether the groups differ along this dimension."""
        return len({self.value(group, dimension) for group in groups}) > 1

    def missing_data(self, groups: Sequence[SeedGroup]) -> list[str]:
        """The dimensions of the data that tell these groups apart and are not named."""
        settled = list(self.named)
        if self.grid.matched and "test" in self.named:
            settled.append("train")
        elif self.grid.matched and "level" not in self.named:
            settled.append("test")
        unsettled = [name for name in ("size", "train", "test") if name not in settled]
        conditions = one_per_condition(groups)
        return [name for name in unsettled if self.varies(conditions, name)]

    def _stands_for_both_sets(self, dimension: str) -> bool:
        """Whether the training and test sets are the same, and only this one of them is shown."""
        are_both_shown = "train" in self.named and "test" in self.named
        return dimension in ("train", "test") and self.grid.matched and not are_both_shown

    def heading(self, dimension: str) -> str:
        """The name that a table or an axis shows for a dimension."""
        if dimension in self.grid.layout.labels:
            return one_line(self.grid.layout.labels[dimension])
        if "." in dimension:
            return one_line(self.grid.names.parameter(dimension))
        if self._stands_for_both_sets(dimension):
            return "Data"
        return (self.grid.names.noun if dimension == "size" else dimension).capitalize()

    def in_full(self, dimension: str, value: Value) -> str:
        """The value with its dimension's name, such as `Test: bg`, where a reader needs that."""
        if dimension == "size":
            return self.grid.names.size(int(value.order))
        if value.text == NONE:
            return ""
        if self._stands_for_both_sets(dimension) or dimension in ("model", "setting"):
            return value.text
        return f"{self.heading(dimension)}: {value.text}"
