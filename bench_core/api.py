"""The Python API. Users call it as `bench_core.run`, `bench_core.load` and so on."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench_core.errors import UserError, printable, unknown
from bench_core.report.tables.rows import read_cells, rows
from bench_core.store.collect import collect
from bench_core.store.folder import Store
from bench_core.store.lookup import Wanted, latest_run, matching, one_fit
from bench_core.store.paths import model_path
from bench_core.store.reference import reference_folder
from bench_core.store.results import Results, RunInfo
from bench_core.store.runs import PlannedCell, Run
from bench_core.store.staleness import inconsistent_records, outdated, records_of
from bench_core.suite.load import suite_name

if TYPE_CHECKING:
    import pandas as pd

    from bench_core.model.fitted import FittedModel


def run(
    suite: str | Path | None = None,
    *,
    results: str | Path = "results",
    reports: str | Path | None = None,
    progress: bool = True,
    **options: Any,
) -> "pd.DataFrame":
    """Runs the cells that are missing or stale, as `bench run` does.

    Parameters
    ----------
    suite
        A registered suite or a TOML file. Without one, the other options define the grid.
    results, reports
        The results folder and the reports folder. Reports are written only if you name a folder.
    progress
        Whether to show progress bars and a summary of the run on standard error.
    models, add_models
        `models` replaces the suite's models, and `add_models` adds to them. Each model is a
        registered name, ``"file.py:Class"``, a class or an unfitted object.
    data
        A registered name, a path, or the data itself: ``(X, y)``, or any indexable data set of
        pairs of a sample and its label, such as those of torch and Tonic.
    read
        Options for the data's reader, such as ``{"label_column": "digit"}``.
    train, test
        The training and test sets, such as ``["basic", "noise@0.2"]``.
    sizes, seeds, first_seed
        The numbers of training samples (or ``"all"``), the number of seeds, and the first seed.
    set, select
        `set` gives values for parameters, as in ``{"Net.hidden": [100, 400]}``. A list is a sweep.
        With `select`, each fit uses the value that does best on validation samples.
    allow_overlap
        Whether to report a result even if many test samples also occur in the training split.
    plugins
        Python files with hook implementations.
    download
        Whether to download missing data sets.
    force
        Whether to compute finished cells again.
    device
        Where torch stages run: ``"cpu"`` or ``"cuda"``.
    jobs, threads
        The number of worker processes, and the number of threads for each fit. By default there is
        one worker per core, with one thread.
    timeout_s
        The time limit in seconds for one fit and its tests.
    executor
        Where the workers run: ``"local"``, ``"slurm"`` or ``"dask"``.
    scheduler
        The address of a Dask scheduler. Without it, a local one is started.
    slurm, detach
        The resources of a SLURM job, as in ``{"minutes": 60}``, and whether to return as soon as
        the jobs are submitted.
    debug
        Whether to run in this process, so that a model's exception reaches you. Nothing is stored.

    Returns
    -------
    pandas.DataFrame
        A row for each cell, with the columns of the CSV report. A cell that fails has the status
        "failed" and a reason.

    Raises
    ------
    bench_core.errors.UserError
        If a name, an option or a file is faulty.

    Examples
    --------
    >>> frame = bench_core.run(models=["logistic"], data="mnist-5k", sizes=[100, 500], seeds=2)
    >>> frame[["train_size", "seed", "status"]]
       train_size  seed status
    0         100     0     ok
    1         100     1     ok
    2         500     0     ok
    3         500     1     ok
    """
    from dataclasses import fields

    from bench_core.display import Display
    from bench_core.execute.options import Execution
    from bench_core.report.writing import check_reports_folder, write_reports
    from bench_core.session import open_session
    from bench_core.suite.request import Request
    from bench_core.summary import closing_lines, opening_lines

    execution_options = {field.name for field in fields(Execution)}
    valid = execution_options | {field.name for field in fields(Request)}
    if wrong := sorted(options.keys() - valid):
        raise unknown("option", wrong[0], valid)
    options = {name: value for name, value in options.items() if value is not None}
    execution = Execution(
        **{name: options.pop(name) for name in execution_options & options.keys()}
    )
    with open_session(Request(suite=suite, **options), execution, results) as session:
        if reports is not None:
            check_reports_folder(reports)
        if progress:
            print(printable("\n".join(opening_lines(session))), file=sys.stderr)
        with Display(len(session.pending.keys), progress and not execution.debug) as display:
            found = session.execute(display.update)
        if progress and not (execution.debug or execution.detach):
            print(printable("\n".join(closing_lines(session, found))), file=sys.stderr)
        if reports is not None:
            write_reports(found, reports, catalog=session.plan.catalog)
    return _frame(found)


def load(
    suite: str | Path, *, results: str | Path = "results", reference: bool = False
) -> "pd.DataFrame":
    """Returns the rows of a suite's latest run, as `run` did, without running anything.

    Parameters
    ----------
    suite
        The suite's name or file. A run without a suite is called "adhoc".
    results
        The results folder.
    reference
        Whether to load the results that come with Spikegrid instead.

    Examples
    --------
    >>> frame = bench_core.load("table1", reference=True)
    >>> means = frame.groupby("model").accuracy.mean()
    >>> "csnn" in means
    True
    """
    return _frame(stored_results(suite, results, reference))


def load_model(
    suite: str | Path = "adhoc",
    *,
    model: str | None = None,
    train: str | None = None,
    size: int | None = None,
    seed: int | None = None,
    results: str | Path = "results",
    device: str = "cpu",
) -> "FittedModel":
    """Returns a model that a suite's latest run has fitted.

    Parameters
    ----------
    suite
        The suite's name or file.
    model, train, size, seed
        These choose the fit. Give only those in which the run's fits differ. If more are needed,
        the error lists the choices.
    results
        The results folder.
    device
        Where its torch stages run: "cpu" or "cuda".

    Examples
    --------
    >>> frame = bench_core.run(models=["logistic"], data="mnist-5k", sizes=[100, 500], seeds=2)
    >>> model = bench_core.load_model(size=500, seed=0)
    >>> images = np.zeros((3, 28, 28), np.uint8)
    >>> model.predict(images).shape
    (3,)
    """
    from bench_core.model.fitted import FittedModel

    store = Store(results)
    wanted: Wanted = {"model": model, "train": train, "size": size, "seed": seed}
    found, cells = _finished(suite, store, wanted)
    cell = one_fit(found, cells)
    record = store.record(cell.key)
    path = model_path(store.folder, record.fit_key if record else "")
    if not path.is_file():
        raise UserError(
            f"{store.folder} does not hold the fitted {cell.model}. It could not be stored, "
            "was deleted to make room (see BENCH_MODELS_GB), or is from Spikegrid 0.2. "
            "Run it again with --force."
        )
    fitted = FittedModel.load(path, device)
    # Models that differ only in test-time parameters share one stored fit.
    at_test = next(info.at_test for info in found.info.models if info.label == cell.model)
    values = []
    for live in fitted.stages:
        stored = live.stage.at_test
        values.append({name: at_test.get(f"{live.name}.{name}", stored[name]) for name in stored})
    return fitted.set_at_test(values)


def load_predictions(
    suite: str | Path = "adhoc",
    *,
    model: str | None = None,
    train: str | None = None,
    test: str | None = None,
    size: int | None = None,
    seed: int | None = None,
    results: str | Path = "results",
) -> "pd.DataFrame":
    """Returns the predictions of a suite's latest run, with a row per test sample and cell.

    Parameters
    ----------
    suite
        The suite's name or file.
    model, train, test, size, seed
        If given, only the cells with these values are returned.
    results
        The results folder.

    Returns
    -------
    pandas.DataFrame
        The cell's `model`, `train_set`, `test_set`, `train_size` and `seed`, then the sample's
        number as `sample`, its `label`, the `prediction` and whether that is `correct`. Where the
        model gives scores, a column `score_CLASS` follows for each class.

    Examples
    --------
    >>> frame = bench_core.run(models=["logistic"], data="mnist-5k", sizes=[100, 500], seeds=2)
    >>> rows = bench_core.load_predictions(size=500, seed=0)
    >>> errors_per_class = rows[~rows.correct].groupby("label").size()
    >>> len(errors_per_class)
    10
    """
    import pandas as pd

    store = Store(results)
    wanted: Wanted = {"model": model, "train": train, "test": test, "size": size, "seed": seed}
    found, cells = _finished(suite, store, wanted)
    classes = {each.name: each.classes for each in found.info.sets}
    frames = [pd.DataFrame(_predictions(cell, classes[cell.test_set], store)) for cell in cells]
    return pd.concat(frames, ignore_index=True)


def _predictions(cell: PlannedCell, classes: Sequence[str], store: Store) -> dict[str, Any]:
    import numpy as np

    record = store.record(cell.key)
    assert record
    are_numbers = all(name.lstrip("-").isdecimal() and str(int(name)) == name for name in classes)
    names = np.array([int(name) for name in classes] if are_numbers else classes)
    labels, predictions = record.arrays["labels"], record.arrays["predictions"]
    columns: dict[str, Any] = dict(zip(PlannedCell._fields, cell.id, strict=False))
    columns |= {"sample": np.arange(len(labels)), "label": names[labels]}
    columns |= {"prediction": names[predictions], "correct": labels == predictions}
    scores = store.scores(cell.key) if record.has_scores else None
    if scores is not None:
        columns |= {
            f"score_{name}": values for name, values in zip(classes, scores.T, strict=False)
        }
    return columns


def _finished(suite: str | Path, store: Store, wanted: Wanted) -> tuple[Run, list[PlannedCell]]:
    """Returns the latest run, and its cells that have a result and the `wanted` values."""
    found = latest_run(suite, store)
    records = records_of(found, store)
    consistent = records.keys() - inconsistent_records(found, records).keys()
    cells = [
        cell for cell in found.cells if cell.key in consistent and not records[cell.key].skipped
    ]
    if not cells:
        raise UserError(f"The latest run of {found.info.suite} has no finished cell.")
    return found, matching(found, cells, wanted)


def stored_results(suite: str | Path, results: str | Path, reference: bool = False) -> Results:
    """Returns a suite's latest results, or its reference results. No plugin's code runs."""
    if reference:
        name, folder = suite_name(str(suite)), reference_folder()
        if name not in (known := [path.stem for path in folder.glob("*.csv")]):
            raise unknown("reference suite", name, known)
        info = RunInfo.model_validate_json((folder / f"{name}.json").read_bytes())
        return Results(info, read_cells((folder / f"{name}.csv").read_text(encoding="utf-8")))
    store = Store(results)
    found = latest_run(suite, store)
    return collect(found, store, outdated(found, store))


def _frame(results: Results) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(rows(results))
