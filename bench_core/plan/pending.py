"""Finds the cells of a plan that must be computed, the reasons, and how long they may take."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import islice

from bench_core.identity.inputs import Checker
from bench_core.identity.keys import differences, in_brief
from bench_core.plan.planner import Plan
from bench_core.plan.tasks import Evaluation, Task
from bench_core.store.folder import Store
from bench_core.store.formats import UNKNOWN_INPUTS
from bench_core.store.records import Record
from bench_core.store.runs import CellId, Run

RUNS_SEARCHED = 20  # how far back to look for a cell's last result
STATES = ("to run", "stale", "cached", "skipped")
Timings = dict[str, dict[int, tuple[float, float]]]  # by model and size: fit and predict seconds


@dataclass(frozen=True)
class Pending:
    """The work that a run still has to do."""

    run: Run  # with the reason in each stale cell
    tasks: list[Task]  # each with its missing evaluations only
    timings: Timings

    @property
    def keys(self) -> list[str]:
        return [key for task in self.tasks for key in task.keys]

    def states(self) -> list[str]:
        """Returns one of `STATES` for each cell of the run."""
        missing, found = set(self.keys), []
        for cell in self.run.cells:
            if cell.key in missing:
                found.append("stale" if cell.reason else "to run")
            else:
                found.append("cached" if cell.key else "skipped")
        return found

    def reasons(self, state: str) -> Counter[tuple[str, str]]:
        """Counts the cells in this state by the name of their model and their reason."""
        names = {model.label: model.name for model in self.run.info.models}
        counts: Counter[tuple[str, str]] = Counter()
        for cell, cell_state in zip(self.run.cells, self.states(), strict=True):
            if cell_state == state:
                counts[names[cell.model], cell.reason] += 1
        return counts

    def seconds(self, task: Task) -> float | None:
        """Estimates the task's time from its model's record of the nearest size, if any."""
        if not (known := self.timings.get(task.model)):
            return None
        ratios = {size: max(task.size, 1) / max(size, 1) for size in known}
        nearest = min(known, key=lambda size: abs(math.log(ratios[size])))
        fit_s, predict_s = known[nearest]
        return fit_s * ratios[nearest] + predict_s * len(task.evaluations)


def unfinished_part(task: Task, store: Store, checker: Checker) -> Task:
    """Returns the task without the evaluations that have a current record, unless it is forced."""
    if task.forced_run:
        return task
    current = set()
    for key in task.keys:
        record = store.result(key)
        if record and not checker.changes(record.inputs):
            current.add(key)
    return task.without(current)


def find_pending(plan: Plan, store: Store) -> Pending:
    """Compares the plan with the records in the store."""
    tasks: list[Task] = []
    missing: dict[str, Evaluation] = {}
    for planned in plan.tasks:
        task = unfinished_part(planned, store, plan.checker)
        if task.evaluations:
            tasks.append(task)
            missing |= {evaluation.key: evaluation for evaluation in task.evaluations}
    unrecorded = {
        cell.id for cell in plan.run.cells if cell.key in missing and not store.record(cell.key)
    }
    earlier = _earlier_records(plan.run.info.suite, store, unrecorded) if unrecorded else {}
    cells, superseded = [], {}
    timings: Timings = defaultdict(dict)
    for cell in plan.run.cells:
        record = earlier.get(cell.id) or (store.record(cell.key) if cell.key else None)
        if record and cell.key in missing:
            reason = _what_changed(record, missing[cell.key], plan.checker)
            cell = cell._replace(reason=reason)
            if reason and record.key == cell.key:
                superseded[cell.key] = record.made_at
        if record and record.fit_s is not None and record.predict_s is not None:
            timings[cell.model][cell.train_size] = (record.fit_s, record.predict_s)
        cells.append(cell)
    run = plan.run.model_copy(update={"cells": cells, "superseded": superseded})
    return Pending(run, _in_running_order(tasks), timings)


def _in_running_order(tasks: list[Task]) -> list[Task]:
    """Puts users' own models first, and keeps the tasks of a worker group together.

    Within a group the largest sizes come first, so that no long task starts last.
    """
    groups: dict[tuple[str, ...], int] = {}
    for task in tasks:
        groups.setdefault(task.worker_group, len(groups))
    return sorted(
        tasks, key=lambda task: (not task.user_code_digest, groups[task.worker_group], -task.size)
    )


def _what_changed(record: Record, wanted: Evaluation, checker: Checker) -> str:
    if record.key == wanted.key or record.inputs == UNKNOWN_INPUTS:
        return in_brief(checker.changes(record.inputs))
    return in_brief(differences(record.key_parts, wanted.key_parts))


def _earlier_records(suite: str, store: Store, wanted: set[CellId]) -> dict[CellId, Record]:
    """Returns the latest record that the suite's earlier runs have for each of these cells."""
    found: dict[CellId, Record] = {}
    for run in islice(store.runs(suite), RUNS_SEARCHED):
        for cell in run.cells:
            is_wanted = cell.key and cell.id in wanted and cell.id not in found
            if is_wanted and (record := store.record(cell.key)):
                found[cell.id] = record
    return found
