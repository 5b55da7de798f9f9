"""What of a plan is still to do, why, and how long it may take."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import islice

from bench_core.plan.grid import Plan
from bench_core.plan.tasks import Evaluation, Task
from bench_core.store.folder import Store
from bench_core.store.records import Record
from bench_core.store.runs import Place, Run

RUNS_SEARCHED = 20  # how far back to look for a cell's last result


@dataclass(frozen=True)
class Pending:
    run: Run  # with the reason in each stale cell
    tasks: list[Task]  # each with its missing evaluations only
    timings: dict[str, dict[int, tuple[float, float]]]  # by model and size: fit and predict seconds

    @property
    def keys(self) -> list[str]:
        return [key for task in self.tasks for key in task.keys]

    def seconds(self, task: Task) -> float | None:
        """An estimate from the model's record of the nearest size, if it has any."""
        if not (known := self.timings.get(task.model)):
            return None
        size = min(known, key=lambda size: abs(math.log(size / task.size)))
        fit_s, predict_s = known[size]
        return fit_s * task.size / size + predict_s * len(task.evaluations)


def edited_files(record: Record, store: Store) -> list[str]:
    """The files that its model read, and that are here now with other content."""
    return [
        path for path, then in record.files.items() if store.file_digest(path) not in (then, None)
    ]


def is_current(key: str, store: Store) -> bool:
    record = store.result(key)
    return record is not None and not edited_files(record, store)


def needed(task: Task, store: Store) -> list[Evaluation]:
    """The task's evaluations that have no current result, or all of them if its run is forced."""
    return [e for e in task.evaluations if task.forced_run or not is_current(e.key, store)]


def pending(plan: Plan, store: Store) -> Pending:
    tasks: list[Task] = []
    missing: dict[str, Evaluation] = {}
    for task in plan.tasks:
        todo = [evaluation for evaluation in needed(task, store) if evaluation.key not in missing]
        missing |= {evaluation.key: evaluation for evaluation in todo}
        tasks += [replace(task, evaluations=tuple(todo))] if todo else []
    places = {cell.place for cell in plan.run.cells if cell.key in missing}
    earlier = _earlier(plan.run.info.suite, store, places) if places else {}
    cells = []
    timings: dict[str, dict[int, tuple[float, float]]] = defaultdict(dict)
    for cell in plan.run.cells:
        record = earlier.get(cell.place) or (store.record(cell.key) if cell.key else None)
        if record and record.key != cell.key:
            cell = cell._replace(reason=changes(record.ingredients, missing[cell.key].ingredients))
        elif record and (edited := edited_files(record, store)):
            cell = cell._replace(reason=f"{', '.join(edited)} changed")
        if record and record.fit_s is not None and record.predict_s is not None:
            timings[cell.model][cell.train_size] = (record.fit_s, record.predict_s)
        cells.append(cell)
    # Users' own models first, each in one piece, as a worker is replaced between guests. Within
    # each, no long task should start last.
    tasks.sort(key=lambda task: (not task.guest, task.guest, -task.size))
    return Pending(plan.run.model_copy(update={"cells": cells}), tasks, timings)


def _earlier(suite: str, store: Store, places: set[Place]) -> dict[Place, Record]:
    """The latest record that the suite's runs hold for each of these places in the grid."""
    found: dict[Place, Record] = {}
    for run in islice(store.runs(suite), RUNS_SEARCHED):
        for cell in run.cells:
            wanted = cell.key and cell.place in places and cell.place not in found
            if wanted and (record := store.record(cell.key)):
                found[cell.place] = record
    return found


def changes(old: dict[str, str], new: dict[str, str]) -> str:
    """What differs between two keys' ingredients, in words."""
    said = []
    for name in sorted(old.keys() | new.keys(), key=lambda n: (n not in old or n not in new, n)):
        before, after = old.get(name, "none"), new.get(name, "none")
        if before != after:
            hashed = "source of" in name or name.endswith("images")
            said.append(f"{name} changed" if hashed else f"{name}: {before} → {after}")
    return "; ".join(said[:3]) + (f"; and {len(said) - 3} more" if len(said) > 3 else "")
