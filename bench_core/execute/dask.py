"""Runs tasks on Dask workers. Records, fits and output come back to the client."""

import logging
import uuid
import warnings
from collections.abc import Callable, Generator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from distributed import Client, Future, LocalCluster, as_completed

from bench_core.errors import UserError
from bench_core.execute import dask_worker
from bench_core.execute.events import Event, Failed, Working
from bench_core.execute.options import Execution
from bench_core.files import write_atomic
from bench_core.identity.faults import describe
from bench_core.plan.tasks import Task
from bench_core.store.paths import model_path
from bench_core.store.records import Failure

CONNECT_S = 15
PIECE_BYTES = 32 << 20


def run_on_dask(
    tasks: list[Task], execution: Execution, jobs: int, gpus: list[str]
) -> Generator[Event, None, None]:
    """Runs the tasks. Without a scheduler, it starts `jobs` workers on this machine's `gpus`."""
    run = uuid.uuid4().hex
    with ExitStack() as stack:
        client = stack.enter_context(_connect(stack, execution.scheduler, jobs))
        stack.callback(_release, client, run)
        on_gpu = _gpu_placement(client, gpus)
        waiting: dict[Future, int] = {}
        stack.callback(lambda: client.cancel(list(waiting)))
        finished = as_completed(loop=client.loop)

        def submit(index: int) -> None:
            task = tasks[index]
            order = dask_worker.Order(task, _stored_fit(task), run, execution.timeout_s, gpus)
            options = on_gpu if task.resources.device == "cuda" else {}
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                key = f"fit-{uuid.uuid4().hex}"
                future = client.submit(dask_worker.work, order, key=key, priority=-index, **options)
            waiting[future] = index
            finished.add(future)

        for index in range(len(tasks)):
            submit(index)
        yield Working(f"{len(tasks):,} tasks are with the Dask scheduler")
        for future in finished:
            index = waiting.pop(future)
            task = tasks[index]
            try:
                outcome = future.result()
                if outcome.lacks_data:
                    _send_datasets(client, outcome.worker, task)
                    submit(index)
            except Exception as error:
                failure = Failure(f"Dask lost the task: {describe(error)}")
                yield from (Failed(key, failure) for key in task.keys)
                continue
            for file in (model_path(task.folders.results, task.fit_key), task.log):
                if content := outcome.files.get(str(file.relative_to(task.folders.results))):
                    write_atomic(file, content)
            yield from outcome.events


def _stored_fit(task: Task) -> bytes:
    path = model_path(task.folders.results, task.fit_key)
    return path.read_bytes() if path.exists() and not task.forced_run else b""


def _gpu_placement(client: Client, gpus: list[str]) -> dict[str, Any]:
    """Returns the options of `Client.submit` that send a task to a worker with a GPU.

    In a cluster that we start, the first workers have one GPU each. In the user's cluster, those
    that declare the resource GPU have one.
    """
    if gpus:
        return {"workers": list(range(len(gpus)))}
    workers = client.scheduler_info(n_workers=-1).get("workers", {}).values()
    has_gpus = any("GPU" in worker.get("resources", ()) for worker in workers)
    return {"resources": {"GPU": 1}} if has_gpus else {}


def _send_datasets(client: Client, worker: str, task: Task) -> None:
    """Copies the task's data sets into the cache of the worker's machine, if it lacks them."""

    def call(function: Callable[..., Any], *arguments: Any) -> Any:
        return client.run(function, *arguments, workers=[worker])[worker]

    for key in call(dask_worker.missing_datasets, task.dataset_keys):
        draft = f".{uuid.uuid4().hex}.part"
        for file in Path(task.folders.datasets[key]).iterdir():
            with file.open("rb") as stream:
                call(dask_worker.receive_piece, draft, file.name, stream.read(PIECE_BYTES))
                while piece := stream.read(PIECE_BYTES):
                    call(dask_worker.receive_piece, draft, file.name, piece)
        call(dask_worker.finish_dataset, draft, key)


def _connect(stack: ExitStack, scheduler: str | None, jobs: int) -> Client:
    if scheduler is None:  # threads are enough, since each starts a worker process
        cluster = LocalCluster(
            n_workers=jobs,
            threads_per_worker=1,
            processes=False,
            host="127.0.0.1",
            protocol="tcp://",
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.ERROR,
        )
        return Client(stack.enter_context(cluster), set_as_default=False)
    try:
        return Client(scheduler, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from error


def _release(client: Client, run: str) -> None:
    with suppress(OSError):
        client.run(dask_worker.end_run, run, on_error="ignore")
