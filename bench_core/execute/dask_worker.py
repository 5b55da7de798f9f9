"""What runs on a Dask worker. Its machine needs no folder in common with the client's."""

import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from distributed import get_worker

from bench_core import cache
from bench_core.data.storage import finish_folder, is_intact
from bench_core.execute.events import Event, Idle, Working
from bench_core.execute.pool import Pool
from bench_core.files import write_atomic, writing
from bench_core.folders import cache_dir
from bench_core.plan.tasks import Task
from bench_core.store.paths import model_path

_pools: dict[int, tuple[str, Pool]] = {}  # for each thread of this worker: its run and its pool


class Order:
    """A task as it is sent. This is a plain class, because Dask takes dataclasses apart."""

    def __init__(
        self, task: Task, stored_fit: bytes, run: str, timeout_s: float | None, gpus: list[str]
    ) -> None:
        self.task, self.stored_fit, self.run = task, stored_fit, run
        self.timeout_s, self.gpus = timeout_s, gpus


@dataclass
class Outcome:
    """What goes back to the client."""

    worker: str  # its address
    lacks_data: bool = False  # nothing was done, and the client must send the data sets
    events: list[Event] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)  # for the results folder, by their paths


def work(order: Order) -> Outcome:
    """Runs one task in this thread's worker process, with a temporary results folder."""
    worker = get_worker()
    if missing_datasets(order.task.dataset_keys):
        return Outcome(worker.address, lacks_data=True)
    outcome, pool = Outcome(worker.address), _pool_for(order, worker.name)
    state = worker.state.tasks[worker.get_current_task()]
    with tempfile.TemporaryDirectory() as name:
        results = Path(name)
        places = {key: _dataset_folder(key) for key in order.task.dataset_keys}
        task = replace(
            order.task, folders=replace(order.task.folders, datasets=places, results=results)
        )
        if order.stored_fit:
            write_atomic(model_path(results, task.fit_key), order.stored_fit)
        for event in pool.run([task]):
            if state.state == "cancelled":  # the client has gone
                pool.close()
                raise InterruptedError("the run was cancelled")
            if not isinstance(event, Working | Idle):
                outcome.events.append(event)
        for file in (model_path(results, task.fit_key), task.log):
            with suppress(FileNotFoundError):
                outcome.files[str(file.relative_to(results))] = file.read_bytes()
    return outcome


def _pool_for(order: Order, worker_name: int) -> Pool:
    thread = threading.get_ident()
    run, pool = _pools.get(thread, ("", Pool(1)))
    if run != order.run:
        pool.close()
        gpus = order.gpus[worker_name : worker_name + 1] if order.gpus else []
        pool = Pool(1, order.timeout_s, gpus)
        _pools[thread] = order.run, pool
    return pool


def end_run(run: str) -> None:
    """Ends the worker processes that served this run."""
    for thread, (owner, pool) in list(_pools.items()):
        if owner == run:
            del _pools[thread]
            pool.close()
    cache.trim()


def _dataset_folder(key: str) -> Path:
    return cache_dir() / "datasets" / key


def missing_datasets(keys: set[str]) -> list[str]:
    return [key for key in keys if not is_intact(_dataset_folder(key))]


def receive_piece(draft: str, file: str, piece: bytes) -> None:
    """Appends to one file of a data set that is arriving."""
    cache.prepare()
    with writing(_dataset_folder(draft)), (_dataset_folder(draft) / file).open("ab") as stream:
        stream.write(piece)


def finish_dataset(draft: str, key: str) -> None:
    finish_folder(_dataset_folder(draft), key)
