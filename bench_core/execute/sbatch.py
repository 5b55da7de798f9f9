"""Packs tasks into SLURM jobs, and submits those as arrays."""

import os
import re
import shlex
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import submitit

from bench_core.errors import UserError
from bench_core.execute.local import run_here
from bench_core.execute.outcomes import store_outcomes
from bench_core.execute.queue import JOB_NAME, note_jobs, slurm_folder
from bench_core.plan.tasks import Resources, Task
from bench_core.store.folder import Store
from bench_core.suite.schema import Slurm

MAX_JOBS = 1000
SHORTEST_JOB_S, LONGEST_PACK_S = 60, 600
OURS_TO_SET = ("job-name", "array", "ntasks", "nodes", "output", "error")


def pack(tasks: list[Task], seconds: list[float], slurm: Slurm) -> list[list[Task]]:
    """Groups the tasks into jobs, given the estimated `seconds` of each task.

    A job should be long enough to be worth starting, and take at most a quarter of its time limit.
    Jobs get longer than that only if there would otherwise be more than `MAX_JOBS`.
    """
    total = sum(seconds)
    job_s = max(total / slurm.throttle, SHORTEST_JOB_S)
    job_s = min(job_s, LONGEST_PACK_S, slurm.minutes * 60 / 4)
    capacity = max(job_s * slurm.cpus, 2 * total / (MAX_JOBS - 1))
    packs: list[list[Task]] = []
    load = float("inf")
    for task, cost in zip(tasks, seconds, strict=True):
        if load + cost > capacity:
            packs.append([])
            load = 0
        packs[-1].append(task)
        load += cost
    return packs


def submit(
    packs: list[list[Task]], slurm: Slurm, store: Store, timeout_s: float | None
) -> dict[str, str]:
    """Submits jobs that all need the same resources. Returns the job of each key.

    If they are too many for one array, each further array waits for the one before it.
    """
    held: dict[str, str] = {}
    size, after = _array_size(slurm), ""
    for start in range(0, len(packs), size):
        array = packs[start : start + size]
        resources = array[0][0].resources
        executor = submitit.SlurmExecutor(slurm_folder(store) / "logs", max_num_timeout=0)
        executor.update_parameters(**_parameters(slurm, resources, after))
        workers = 1 if resources.device == "cuda" else slurm.cpus
        try:
            # This variable would rename the jobs, and we find them by their name.
            with _without_variable("SBATCH_JOB_NAME"), executor.batch():
                arguments = (store.folder.absolute(), workers, timeout_s)
                jobs = [executor.submit(_run_pack, tasks, *arguments) for tasks in array]
        except submitit.core.utils.FailedJobError as error:
            raise UserError(f"SLURM refused the jobs: {str(error).strip()}") from error
        keys = {
            job.job_id: [key for task in tasks for key in task.keys]
            for job, tasks in zip(jobs, array, strict=True)
        }
        note_jobs(store, keys)
        held |= {key: job for job, job_keys in keys.items() for key in job_keys}
        after = jobs[0].job_id.partition("_")[0]
    return held


def _parameters(slurm: Slurm, resources: Resources, after: str) -> dict[str, Any]:
    gpu = ":".join(filter(None, ("gpu", slurm.gpu, "1")))
    return {
        "job_name": JOB_NAME,
        "time": slurm.minutes,
        "cpus_per_task": slurm.cpus * resources.threads,
        "mem": f"{round(slurm.memory_gb * 1024)}M" if slurm.memory_gb else None,
        "gres": gpu if resources.device == "cuda" else None,
        "partition": slurm.partition,
        "account": slurm.account,
        "qos": slurm.qos,
        "constraint": slurm.constraint,
        "dependency": f"afterany:{after}" if after else None,
        "array_parallelism": slurm.throttle,
        "additional_parameters": site_options(slurm.sbatch),
        "signal_delay_s": 1,
        "stderr_to_stdout": True,
        "ntasks_per_node": 1,
        "use_srun": False,  # srun would start the job once for each core that fits
        "wckey": None,  # submitit would send its own, which some sites refuse
    }


def site_options(text: str) -> dict[str, Any]:
    """Reads further options for sbatch, such as ``--exclude=node1 --exclusive``."""
    options: dict[str, Any] = {}
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise UserError(f"The sbatch options {text!r} cannot be read: {error}.") from error
    for word in words:
        name, has_value, value = word.removeprefix("--").partition("=")
        if not re.fullmatch(r"--[a-z-]+(=.+)?", word):
            raise UserError(f"Write each sbatch option as --NAME or --NAME=VALUE, not as {word!r}.")
        if name in OURS_TO_SET or name in options:
            raise UserError(f"The sbatch option --{name} is set already.")
        options[name] = value if has_value else True
    return options


def _array_size(slurm: Slurm) -> int:
    """Returns the largest number of jobs that this site allows in one array."""
    limits = [slurm.array_size or MAX_JOBS]
    with suppress(OSError):
        config = subprocess.run(["scontrol", "show", "config"], capture_output=True, text=True)
        found = re.findall(r"(?:MaxArraySize\s*= |max_array_tasks=)(\d+)", config.stdout)
        limits += map(int, found)
    return max(min(limits), 1)  # submitit sends a lone job without an array


@contextmanager
def _without_variable(name: str) -> Iterator[None]:
    """Removes an environment variable for the duration of the block."""
    value = os.environ.pop(name, None)
    try:
        yield
    finally:
        if value is not None:
            os.environ[name] = value


def _run_pack(tasks: list[Task], folder: Path, workers: int, timeout_s: float | None) -> None:
    """The program of one SLURM job."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # submitit would ignore scancel
    signal.signal(signal.SIGUSR2, signal.SIG_IGN)  # its notice of the time limit would kill workers
    store = Store(folder)
    for _ in store_outcomes(run_here(tasks, store, workers, timeout_s), store):
        pass
