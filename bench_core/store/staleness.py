"""Finds the records of a stored run that are out of date. `Checker` decides what has changed."""

from collections import defaultdict

from bench_core.identity.inputs import Checker, Inputs, describe_change, disagreements
from bench_core.identity.keys import in_brief
from bench_core.identity.libraries import MISSING
from bench_core.store.folder import Store
from bench_core.store.records import Record
from bench_core.store.runs import Run


def records_of(run: Run, store: Store) -> dict[str, Record]:
    """Returns the run's records by key, without those that it has yet to replace."""
    found = {}
    for cell in run.cells:
        record = store.result(cell.key) if cell.key else None
        if record and run.superseded.get(cell.key) != record.made_at:
            found[cell.key] = record
    return found


def _by_model(run: Run, records: dict[str, Record]) -> dict[str, list[Record]]:
    found = defaultdict(list)
    for cell in run.cells:
        if cell.key in records:
            found[cell.model].append(records[cell.key])
    return found


def inconsistent_records(run: Run, records: dict[str, Record]) -> dict[str, str]:
    """Returns, by key, why a record saw other inputs than the latest record of its model.

    This happens if a file is edited during a run. No table may mix such records.
    """
    found = {}
    for model_records in _by_model(run, records).values():
        for name in sorted(disagreements(record.inputs for record in model_records)):
            readers = [record for record in model_records if name in record.inputs]
            latest = max(readers, key=lambda record: record.made_at).inputs[name]
            for record in readers:
                if (seen := record.inputs[name]) != latest:
                    found[record.key] = f"{describe_change(name, seen, latest)} during the run"
    return found


def _checkable(inputs: Inputs, checker: Checker) -> Inputs:
    """Returns the inputs that can be checked on this machine.

    A program that could not be watched is never among them. If one of the libraries is not
    installed here, the record comes from another machine, and all libraries are left out.
    """
    libraries = (name for name in inputs if name.startswith("library "))
    is_foreign = any(checker.value(name) == MISSING for name in libraries)
    left_out = ("unwatched ", "library ") if is_foreign else ("unwatched ",)
    return {name: value for name, value in inputs.items() if not name.startswith(left_out)}


def outdated(run: Run, store: Store) -> dict[str, str]:
    """Returns what has changed for each model that a new run would compute again.

    No model's code runs. Models and data sets whose files are not on this machine are left out.
    """
    checker = Checker((store.folder / run.folder).resolve())
    data = {name: old for name, old in run.data_inputs.items() if checker.value(name) != MISSING}
    names = {model.label: model.name for model in run.info.models}
    found = {}
    for label, records in _by_model(run, records_of(run, store)).items():
        code = run.code_inputs.get(names[label], {})
        sources = [name for name in code if name.startswith(("source ", "file "))]
        if sources and all(checker.value(name) == MISSING for name in sources):
            continue
        changes = checker.changes(code | data)
        for record in records:
            changes += checker.changes(_checkable(record.inputs, checker))
        if changes:
            found[label] = in_brief(list(dict.fromkeys(changes)))
    return found
