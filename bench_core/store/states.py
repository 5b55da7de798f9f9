"""The state of each cell of a stored run, for `bench status`."""

from collections.abc import Collection, Iterator

from bench_core.store.collect import collect
from bench_core.store.folder import Store
from bench_core.store.runs import Run
from bench_core.store.staleness import outdated

STATES = ("done", "running", "failed", "stale", "not run", "skipped")


def cell_states(run: Run, store: Store, running: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yields one of `STATES` and a reason for each cell. `running` holds the keys in progress."""
    changed = outdated(run, store)
    for planned, cell in zip(run.cells, collect(run, store).cells, strict=True):
        if cell.status == "ok" and cell.model in changed:
            yield "stale", changed[cell.model]
        elif cell.status == "ok":
            yield "done", ""
        elif planned.key in running:
            yield "running", ""
        else:
            yield "not run" if cell.status == "pending" else cell.status, cell.reason
