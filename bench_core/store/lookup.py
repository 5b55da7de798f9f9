"""Finds a suite's latest run in a results folder, and cells within it. No plugin runs."""

from collections.abc import Mapping
from pathlib import Path

from bench_core.errors import UserError
from bench_core.store.folder import Store
from bench_core.store.runs import PlannedCell, Run
from bench_core.suite.load import is_file_name, suite_name

CHOICES_SHOWN = 12
Wanted = Mapping[str, str | int | None]


def stored_name(suite: str | Path, store: Store) -> str:
    """Returns the name under which the store keeps a suite, which is given by name or file."""
    if is_file_name(str(suite)):
        return store.suite_name(suite_name(str(suite)), Path(suite).expanduser())
    built_in = f"{suite}-built-in"
    return built_in if built_in in store.suites() else str(suite)


def latest_run(suite: str | Path, store: Store) -> Run:
    name = stored_name(suite, store)
    if run := next(store.runs(name), None):
        return run
    raise UserError(
        f"{store.folder} holds no run of {name!r}. It holds: "
        f"{', '.join(store.suites()) or 'nothing'}. Start one with `bench run --suite {suite}`."
    )


def _names(run: Run, cell: PlannedCell, keyword: str) -> tuple[str | int, ...]:
    """Returns the names by which a user may ask for a cell's model, set, size or seed.

    The first one is the full name.
    """
    if keyword == "model":
        return cell.model, cell.model.partition("[")[0]
    if keyword in ("train", "test"):
        full = cell.train_set if keyword == "train" else cell.test_set
        return full, *(each.short for each in run.info.sets if each.name == full)
    return (cell.train_size if keyword == "size" else cell.seed,)


def matching(run: Run, cells: list[PlannedCell], wanted: Wanted) -> list[PlannedCell]:
    """Returns the cells with the `wanted` model, train, test, size and seed. `None` is any."""
    for keyword, value in wanted.items():
        if value is None:
            continue
        if not (kept := [cell for cell in cells if value in _names(run, cell, keyword)]):
            raise UserError(
                f"No finished cell of {run.info.suite} has {keyword} {value!r}. "
                f"Choose from: {_choices(run, cells, keyword)}."
            )
        cells = kept
    return cells


def _choices(run: Run, cells: list[PlannedCell], keyword: str) -> str:
    names = list(dict.fromkeys(str(_names(run, cell, keyword)[0]) for cell in cells))
    return ", ".join(names[:CHOICES_SHOWN]) + (", …" if len(names) > CHOICES_SHOWN else "")


def one_fit(run: Run, cells: list[PlannedCell]) -> PlannedCell:
    """Returns one of the cells if they share a fit. Otherwise the error lists the choices."""
    choices = [
        f"{keyword} ({_choices(run, cells, keyword)})"
        for keyword in ("model", "train", "size", "seed")
        if len({_names(run, cell, keyword)[0] for cell in cells}) > 1
    ]
    if choices:
        raise UserError(f"{run.info.suite} has several such fits. Choose {' and '.join(choices)}.")
    return cells[0]
