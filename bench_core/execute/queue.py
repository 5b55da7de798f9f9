"""Finds the cells that are in SLURM's queue, from the notes in a results folder and `squeue`."""

import json
import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from bench_core.errors import UserError
from bench_core.files import write_atomic
from bench_core.store.folder import Store

JOB_NAME = "spikegrid"
PAUSES_S = (0, 1, 2, 4)  # before each attempt to ask SLURM
ENDED = {"BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL"}
ENDED |= {"OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"}


class QueueError(UserError):
    """SLURM does not answer, so nothing is known of the jobs."""


def slurm_folder(store: Store) -> Path:
    return store.folder.absolute() / "slurm"


def note_jobs(store: Store, jobs: dict[str, list[str]]) -> None:
    """Writes down the keys of the cells in each job of one array."""
    write_atomic(slurm_folder(store) / f"jobs-{next(iter(jobs))}.json", json.dumps(jobs).encode())


def queued(store: Store) -> dict[str, str]:
    """Returns the job's id for the key of each cell in a waiting or running job."""
    jobs: dict[str, list[str]] = {}
    for path in slurm_folder(store).glob("jobs-*.json"):
        with suppress(OSError, ValueError):
            jobs |= json.loads(path.read_bytes())
    if not jobs:
        return {}
    return {key: job for job in _live_jobs() for key in jobs.get(job, ())}


def _live_jobs() -> list[str]:
    command = ["squeue", "--noheader", "--array", "--all", "--states=all", "--format=%i %T"]
    # Variables such as SQUEUE_PARTITION would hide our jobs.
    unfiltered = {
        name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")
    }
    for pause_s in PAUSES_S:
        time.sleep(pause_s)
        try:
            done = subprocess.run(
                [*command, f"--name={JOB_NAME}"], capture_output=True, text=True, env=unfiltered
            )
        except FileNotFoundError:  # the folder was copied from a cluster
            return []
        if done.returncode == 0:
            rows = (line.split() for line in done.stdout.splitlines())
            return [row[0] for row in rows if row and row[-1] not in ENDED]
    raise QueueError(f"SLURM's squeue failed: {done.stderr.strip()}")
