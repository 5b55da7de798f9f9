"""Runs tasks as SLURM jobs. The jobs write to the results folder, so they need no client."""

import logging
import shutil
import time
from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path

from bench_core.data.storage import is_intact
from bench_core.errors import UserError
from bench_core.execute.events import Event, Failed, Finished, Notice, Working
from bench_core.execute.options import Execution
from bench_core.execute.queue import QueueError, queued, slurm_folder
from bench_core.execute.sbatch import pack, submit
from bench_core.files import locked, writing
from bench_core.plan.pending import Pending, unfinished_part
from bench_core.plan.planner import Plan
from bench_core.plan.tasks import Task
from bench_core.store.folder import Store
from bench_core.store.records import Failure

LONGEST_SILENCE_S = 1800  # how long we wait for a controller that does not answer
log = logging.getLogger("spikegrid")


def run_on_slurm(
    plan: Plan, pending: Pending, store: Store, execution: Execution
) -> Generator[Event, None, None]:
    """Submits the pending cells that are not queued yet, and waits for them unless detached."""
    if not shutil.which("sbatch"):
        raise UserError("--executor slurm needs SLURM's sbatch, which is not on the PATH.")
    replaced = {key: record.made_at for key in pending.keys if (record := store.record(key))}
    with locked(slurm_folder(store) / "submitting.lock"):
        held = queued(store)
        earlier = {held[key] for key in pending.keys if key in held}
        tasks = _tasks_to_submit(plan, pending, store, held)
        for device in ("cuda", "cpu"):  # so that no job asks for a GPU that it will not use
            group = [task for task in tasks if task.resources.device == device]
            # If no earlier record gives a task's time, we make a generous guess.
            seconds = [pending.seconds(task) or 5 + task.size / 50 for task in group]
            if group:
                packs = pack(group, seconds, plan.slurm)
                held |= submit(packs, plan.slurm, store, execution.timeout_s)
    log.warning(
        "Submitted %d SLURM jobs; %d were queued already. They go on if you leave: "
        "`bench status` follows them, and `bench report` makes the tables.",
        len({held[key] for key in pending.keys if key in held} - earlier),
        len(earlier),
    )
    if not execution.detach:
        yield from _follow(pending.keys, held, replaced, store)
        with locked(slurm_folder(store) / "submitting.lock"):
            if not queued(store):
                shutil.rmtree(slurm_folder(store) / "data", ignore_errors=True)


def _tasks_to_submit(
    plan: Plan, pending: Pending, store: Store, held: dict[str, str]
) -> list[Task]:
    """Returns the work that is in no job yet, with its data sets where the nodes can see them."""
    tasks, places = [], None
    for planned in pending.tasks:
        task = unfinished_part(planned, store, plan.checker).without(held)
        if not task.evaluations:
            continue
        places = places or _shared_datasets(plan, store)
        tasks.append(replace(task, folders=replace(task.folders, datasets=places)))
        for key in task.keys:  # so that a lost job is not blamed on an earlier fault
            if not store.record(key):
                store.failure_path(key).unlink(missing_ok=True)
    return tasks


def _shared_datasets(plan: Plan, store: Store) -> dict[str, Path]:
    """Copies the data sets into the results folder, and returns their places by key.

    The nodes may not see our cache, and it may be emptied while the jobs wait.
    """
    places = {}
    for source in plan.datasets:
        place = places[source.dataset.key] = slurm_folder(store) / "data" / source.dataset.key
        if not is_intact(place):
            with writing(place):
                shutil.copytree(source.dataset.folder, place, dirs_exist_ok=True)
    return places


def _follow(
    keys: list[str], jobs: dict[str, str], replaced: dict[str, float], store: Store
) -> Iterator[Event]:
    """Waits until the job of each key has left the queue, and yields the outcomes.

    `replaced` has the `made_at` of each record that was there before the jobs were submitted.
    """
    started = answered = time.monotonic()
    unexplained: set[str] = set()  # keys whose job was gone at the last look, and left nothing
    while keys:
        try:
            held, answered = queued(store), time.monotonic()
        except QueueError as error:
            if time.monotonic() - answered > LONGEST_SILENCE_S:
                raise
            yield Notice(f"{error} The jobs go on, and so does the wait.", topic="squeue")
            continue
        store.forget()
        unexplained -= held.keys()
        waiting = []
        for key in keys:
            record = None if key in held else store.result(key)
            if record and record.made_at != replaced.get(key):
                yield Finished(key)
            elif key not in held and store.failure(key):
                yield Finished(key, failed=True)
            elif key in unexplained:
                yield Failed(key, _lost(jobs.get(key), store))
            else:
                waiting.append(key)
        # A shared file system may show a job's files late, so a loss needs a second look.
        keys, unexplained = waiting, set(waiting) - held.keys()
        if keys:
            yield Working(
                f"{len({jobs.get(key) for key in keys})} SLURM jobs are waiting or running"
            )
            time.sleep(min(1 + (time.monotonic() - started) / 20, 30))


def _lost(job: str | None, store: Store) -> Failure:
    reason = f"SLURM job {job} was cancelled or ran out of time or memory"
    advice = "The same command goes on from the last epoch that a network has saved."
    return Failure(reason, f"Its log is in {slurm_folder(store)}/logs. {advice}")
