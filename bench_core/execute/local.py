"""Runs tasks on this machine, and stores what any executor reports."""

import logging
from collections.abc import Generator, Iterable, Iterator

from bench_core.data.base import Base
from bench_core.execute.events import Event, Failed, Finished, Notice, Recorded, Working
from bench_core.execute.pool import Pool
from bench_core.plan.pending import needed
from bench_core.plan.tasks import Task
from bench_core.store.folder import Store

log = logging.getLogger("spikegrid")


def run_here(
    tasks: list[Task],
    bases: dict[str, Base],
    store: Store,
    jobs: int,
    timeout_s: float | None,
) -> Generator[Event | None, None, None]:
    overtaken: list[str] = []

    def still_needed(task: Task) -> bool:  # another run may share the folder
        if needed(task, store):
            return True
        overtaken.extend(task.keys)
        return False

    with Pool(jobs, timeout_s) as pool:
        yield from pool.run(filter(still_needed, tasks), bases)
    yield from map(Finished, overtaken)


def stored(events: Iterable[Event | None], store: Store) -> Iterator[Finished | Working]:
    """Stores each outcome as it arrives, and passes on what a display needs."""
    noticed = set()
    for event in events:
        if isinstance(event, Recorded):
            store.save_record(event.key, event.content)
            yield Finished(event.key)
        elif isinstance(event, Failed):
            store.save_failure(event.key, event.failure)
            yield Finished(event.key, failed=True)
        elif isinstance(event, Notice):
            if event.text not in noticed:
                noticed.add(event.text)
                log.warning("%s", event.text)
        elif event:
            yield event
