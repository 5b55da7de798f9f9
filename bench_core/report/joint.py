"""Joins the results of several runs, such as yours and a co-author's, into one report."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from bench_core.errors import UserError
from bench_core.store.results import Cell, ModelInfo, Results, RunInfo, SetInfo
from bench_core.suite.layout import Layout

Condition = tuple[str, str, int]


def joined(name: str, parts: Sequence[tuple[str, Results]]) -> Results:
    """Joins several results into one. Each part is a pair of its origin and its results.

    The first part gives the title and the layout. The others add their published figures and their
    names for models and data. If two parts have different models of the same name, the later model
    gets its origin in brackets after its name.
    """
    models: dict[str, ModelInfo] = {}
    sets: dict[str, SetInfo] = {}
    cells: dict[tuple[str, Condition, int], Cell] = {}
    provenance: dict[str, set[str]] = defaultdict(set)
    outdated: dict[str, str] = {}
    for origin, part in parts:
        _check_data(origin, part, sets, list(cells.values()))
        part = _renamed(part, _clashing_names(part, models, cells), origin)
        for model in part.info.models:
            models.setdefault(model.label, model)
        for set_info in part.info.sets:
            sets.setdefault(set_info.name, set_info)
        for cell in part.cells:
            known = cells.get(_key(cell))
            if known is None or (known.status != "ok" and cell.status == "ok"):
                cells[_key(cell)] = cell
        for fact, values in part.info.provenance.items():
            provenance[fact].update(values)
        outdated |= part.info.outdated
    first = parts[0][1].info
    info = RunInfo(
        suite=name,
        title=first.title,
        layout=_joined_layout([part.info.layout for _, part in parts]),
        models=list(models.values()),
        sets=list(sets.values()),
        citation=first.citation,
        provenance={fact: sorted(provenance[fact]) for fact in sorted(provenance)},
        outdated=outdated,
    )
    return Results(info, list(cells.values()))


def _key(cell: Cell) -> tuple[str, Condition, int]:
    return cell.model, (cell.train_set, cell.test_set, cell.train_size), cell.seed


def _check_data(origin: str, part: Results, sets: dict[str, SetInfo], cells: list[Cell]) -> None:
    """Refuses two different data sets of one name, whose results would seem comparable."""
    tested = {cell.test_set: cell for cell in cells if cell.status == "ok"}
    theirs = {cell.test_set: cell for cell in part.cells if cell.status == "ok"}
    for set_info in part.info.sets:
        differs = set_info.name in sets and sets[set_info.name].classes != set_info.classes
        if set_info.name in tested and set_info.name in theirs:
            differs = differs or _labels(tested[set_info.name]) != _labels(theirs[set_info.name])
        if differs:
            raise UserError(
                f"The data {set_info.name!r} of {origin} has other classes or test samples than "
                "the data of that name in the results before it, so they cannot share a table."
            )


def _labels(cell: Cell) -> tuple[int | None, list[int]]:
    return cell.n_test, cell.arrays["labels"].tolist() if "labels" in cell.arrays else []


def _clashing_names(
    part: Results, models: dict[str, ModelInfo], cells: dict[tuple[str, Condition, int], Cell]
) -> set[str]:
    """The names of the part's models that may differ from earlier models of the same name.

    Two models count as the same only if, in each condition that both have, they share a seed and
    have the same accuracy for it.
    """
    name_of = {model.label: model.name for model in part.info.models}
    clashing = set()
    for model in part.info.models:
        known = models.get(model.label)
        if known and (known.chain, known.overridden) != (model.chain, model.overridden):
            clashing.add(model.name)
    measured = {key[:2] for key, cell in cells.items() if cell.status == "ok"}
    shared, agreeing = set(), set()
    for cell in part.cells:
        key = _key(cell)
        if cell.status != "ok" or key[:2] not in measured:
            continue
        shared.add(key[:2])
        if key in cells and cells[key].status == "ok":
            if cells[key].accuracy == cell.accuracy:
                agreeing.add(key[:2])
            else:
                clashing.add(name_of[cell.model])
    return clashing | {name_of[label] for label, _ in shared - agreeing}


def _renamed(part: Results, names: set[str], origin: str) -> Results:
    labels, models = {}, []
    for model in part.info.models:
        name = f"{model.name} ({origin})" if model.name in names else model.name
        labels[model.label] = name + model.label.removeprefix(model.name)
        models.append(model.model_copy(update={"name": name, "label": labels[model.label]}))
    outdated = {labels.get(label, label): change for label, change in part.info.outdated.items()}
    info = part.info.model_copy(update={"models": models, "outdated": outdated})
    return Results(info, [replace(cell, model=labels[cell.model]) for cell in part.cells])


def _joined_layout(layouts: Sequence[Layout]) -> Layout:
    joint = layouts[0]
    for other in layouts[1:]:
        changes = {
            key: getattr(other, key) | getattr(joint, key)
            for key in ("labels", "models", "data", "references")
        }
        new = [source for source in other.published if source not in joint.published]
        joint = joint.model_copy(update=changes | {"published": joint.published + new})
    return joint
