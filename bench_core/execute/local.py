"""Runs tasks on this machine."""

import logging
import os
from collections.abc import Generator, Sequence
from importlib import import_module

from bench_core.data.dataset import Dataset
from bench_core.errors import UserError
from bench_core.execute.events import Event, Finished
from bench_core.execute.pool import Pool
from bench_core.identity.inputs import Checker
from bench_core.plan.pending import unfinished_part
from bench_core.plan.tasks import Task
from bench_core.store.folder import Store

log = logging.getLogger("spikegrid")


def local_gpus() -> list[str]:
    """Returns the GPUs that this process may use, as `CUDA_VISIBLE_DEVICES` would name them."""
    count = import_module("torch").cuda.device_count()
    if not count:
        raise UserError("--device cuda needs a GPU, and torch finds none here. Use --device cpu.")
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return visible.split(",")[:count] if visible else [str(number) for number in range(count)]


def run_here(
    tasks: list[Task], store: Store, jobs: int, timeout_s: float | None, gpus: Sequence[str] = ()
) -> Generator[Event, None, None]:
    """Runs the tasks in a pool of `jobs` workers."""
    done_elsewhere: list[str] = []
    checker = Checker()

    def still_needed(task: Task) -> bool:  # another run in this folder may have done it
        if unfinished_part(task, store, checker).evaluations:
            return True
        done_elsewhere.extend(task.keys)
        return False

    with Pool(jobs, timeout_s, gpus) as pool:
        yield from pool.run(tasks, still_needed)
    yield from map(Finished, done_elsewhere)


def run_in_this_process(tasks: list[Task]) -> Generator[Event, None, None]:
    """Runs the tasks for `--debug`, so that prints, breakpoints and exceptions reach the user."""
    from bench_core.execute.runner import TaskRunner

    datasets: dict[str, Dataset] = {}
    for task in tasks:
        log.warning("%s", task)
        yield from TaskRunner(task, datasets, debug=True).run()
