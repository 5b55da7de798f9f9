"""`bench status` and `bench clean`."""

from pathlib import Path
from typing import Annotated

from bench_core.cli.options import ResultsFolder, option
from bench_core.cli.output import print_states
from bench_core.errors import printable, unknown


def status(
    suite: Annotated[
        str | None, option("--suite", "NAME", "The suite to show. Default: all.")
    ] = None,
    results: ResultsFolder = Path("results"),
) -> None:
    """Count the cells of each suite's latest run by state.

    A cell counts as running also while it waits in a live run or in SLURM's queue.
    """
    from bench_core.execute.queue import queued
    from bench_core.store.folder import Store
    from bench_core.store.lookup import stored_name
    from bench_core.store.states import STATES, cell_states

    store = Store(results)
    names = [stored_name(suite, store)] if suite else store.suites()
    if suite and names[0] not in store.suites():
        raise unknown(f"suite in {results}:", names[0], store.suites())
    if not names:
        print(f"{results} holds no runs yet.")
    running = store.running() | queued(store).keys()
    for name in names:
        if not (run := next(store.runs(name), None)):
            continue
        states, reasons = zip(*cell_states(run, store, running), strict=True)
        print_states([cell.model for cell in run.cells], states, STATES, name)
        first_keys: dict[tuple[str, str, str], str] = {}
        for cell, state, reason in zip(run.cells, states, reasons, strict=True):
            if state in ("failed", "stale"):
                first_keys.setdefault((cell.model, state, reason), cell.key)
        for (model, state, reason), key in first_keys.items():
            print(printable(f"{model}, {state}: {reason}"))
            if state == "failed":
                print(printable(f"  {store.failure_path(key)}"))


def clean() -> None:
    """Empty the cache.

    It holds converted data, shared stages, checkpoints, pickled models and compiled kernels.
    Results, reports and downloaded data sets are kept.
    """
    from bench_core import cache
    from bench_core.folders import cache_dir

    print(f"Freed {cache.clean() / 1e6:,.1f} MB in {cache_dir()}.")
