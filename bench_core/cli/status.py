"""`bench status` and `bench clean`."""

from collections import Counter, defaultdict
from functools import cache
from pathlib import Path
from typing import Annotated

from typer import Option

from bench_core.cli.output import ResultsFolder, print_table
from bench_core.errors import unknown

STATES = ("done", "running", "failed", "stale", "not run", "skipped")


def status(
    suite: Annotated[
        str | None, Option("--suite", metavar="NAME", help="One suite. Default: all.")
    ] = None,
    results: ResultsFolder = Path("results"),
) -> None:
    """Count the cells of each suite's latest run by state.

    Running includes cells that wait in a live run or in SLURM's queue.
    """
    from bench_core.execute.queue import queued
    from bench_core.registry.sources import source_digest
    from bench_core.store.collect import collect
    from bench_core.store.folder import Store
    from bench_core.suite.load import suite_name

    @cache
    def edited(path: str, planned: str) -> bool:
        return Path(path).is_file() and source_digest(Path(path).read_bytes()) != planned

    store = Store(results)
    if suite and suite_name(suite) not in store.suites():
        raise unknown(f"suite in {results}:", suite_name(suite), store.suites())
    if not store.suites():
        print(f"{results} holds no runs yet.")
    running = store.running() | queued(store).keys()
    for name in [suite_name(suite)] if suite else store.suites():
        if not (run := next(store.runs(name), None)):
            continue
        edits = {
            model: ", ".join(Path(path).name for path in files if edited(path, files[path]))
            for model, files in run.sources.items()
        }
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        causes: dict[str, str] = {}
        for planned, cell in zip(run.cells, collect(run, store).cells, strict=True):
            state = {"ok": "done", "pending": "not run"}.get(cell.status, cell.status)
            reason = cell.reason
            if state != "done" and planned.key in running:
                state = "running"
            elif state == "done" and edits[cell.model]:
                state, reason = "stale", f"{edits[cell.model]} changed since the run"
            counts[cell.model][state] += 1
            if state in ("failed", "stale"):
                log = f"\n  {store.failure_path(planned.key)}" if state == "failed" else ""
                causes.setdefault(f"{cell.model}, {state}: {reason}", log)
        rows = [(model, *(f"{count[s]:,}" for s in STATES)) for model, count in counts.items()]
        print_table(("model", *STATES), rows, name)
        for cause, log in causes.items():
            print(cause + log)


def clean() -> None:
    """Empty the cache of fitted stages, generated images and compiled kernels.

    Results, reports and data sets stay.
    """
    from bench_core import cache
    from bench_core.folders import cache_dir

    print(f"Freed {cache.clean() / 1e6:,.1f} MB in {cache_dir()}.")
