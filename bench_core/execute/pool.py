"""Worker processes that can be lost one at a time. Every executor runs its tasks in these."""

import os
import pickle
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Pipe, wait
from typing import Self

from bench_core.data.base import Base
from bench_core.execute.events import Event, Failed, Recorded, Working
from bench_core.folders import cache_dir
from bench_core.plan.tasks import Task
from bench_core.store.records import Failure

POLL_S = 0.25
OUTPUT_KEPT = 20_000
# One thread each, always: a library's sums, and so the results, depend on its thread count.
THREADS = ("OMP", "OPENBLAS", "MKL", "NUMBA", "NUMEXPR")
ENVIRONMENT = {f"{library}_NUM_THREADS": "1" for library in THREADS} | {
    "VECLIB_MAXIMUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
    "MPLBACKEND": "Agg",
    # glibc would return a batch's arrays to the system, and fault them in again for the next one.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
}


class _Worker:
    def __init__(self, guest: str) -> None:
        self.guest = guest
        # numba's cache misses edits to a callee in another file, so each version gets its own.
        kernels = {"NUMBA_CACHE_DIR": str(cache_dir() / "numba" / guest)} if guest else {}
        self.output = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self.pipe, theirs = Pipe()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", "bench_core.execute.worker", str(theirs.fileno())],
            stdin=subprocess.DEVNULL,
            stdout=self.output,
            stderr=self.output,
            pass_fds=[theirs.fileno()],
            env=os.environ | ENVIRONMENT | kernels,
            start_new_session=True,
        )
        theirs.close()
        self.arrivals = select.poll()
        self.arrivals.register(self.pipe, select.POLLIN)
        # If we die, even by SIGKILL, this pipe closes, and the shell kills the worker and all
        # that it started. A thread in the worker could not: a kernel may hold the interpreter.
        self.guard = subprocess.Popen(
            ["/bin/sh", "-c", f"read line; kill -s KILL -- -{self.process.pid}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self.bases: set[str] = set()
        self.owed: list[str] | None = None  # the keys that the current task has yet to give
        self.started: float | None = None

    def give(self, task: Task, bases: dict[str, Base]) -> None:
        self.output.truncate(0)
        self.owed, self.started = task.keys, None
        new_bases = {key: bases[key] for key in task.bases - self.bases}
        # As a stream, the images are copied on neither side. If it has died, `receive` finds out.
        with suppress(OSError), open(self.pipe.fileno(), "wb", closefd=False) as stream:
            pickle.dump((task, new_bases), stream, protocol=5)
        self.bases |= task.bases

    def receive(self, timeout_s: float | None) -> Iterator[Event]:
        """The events that have arrived, and failures for what a lost worker still owed."""
        alive = self.process.poll() is None
        while self.owed is not None and self.arrivals.poll(0):
            try:
                event = self.pipe.recv()
            except (EOFError, OSError):
                alive = False
                break
            self.started = self.started or time.monotonic()
            if event is None:
                self.owed = None
            elif isinstance(event, Recorded | Failed):
                self.owed.remove(event.key)
            yield self._with_output(event) if isinstance(event, Failed) else event or Working("")
        late = timeout_s and self.started and time.monotonic() - self.started > timeout_s
        if self.owed is not None and (late or not alive):
            reason = f"it passed the time limit of {timeout_s:g} s" if alive else self._death()
            failures = [self._with_output(Failed(key, Failure(reason))) for key in self.owed]
            self.close()
            yield from failures
            yield Working("")

    def _death(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(2)
        code = self.process.returncode or 0
        if code >= 0:
            return f"the worker exited with status {code}"
        hint = ", which usually means that memory ran out" if code == -signal.SIGKILL else ""
        return f"the worker died of signal {-code} ({signal.strsignal(-code)}){hint}"

    def _with_output(self, event: Failed) -> Failed:
        size = os.fstat(self.output.fileno()).st_size
        tail = os.pread(self.output.fileno(), OUTPUT_KEPT, max(size - OUTPUT_KEPT, 0))
        output = f"\nOutput:\n{tail.decode(errors='replace')}" if tail else ""
        return replace(
            event, failure=replace(event.failure, details=event.failure.details + output)
        )

    def close(self) -> None:
        if not self.pipe.closed:
            with suppress(OSError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.guard.communicate(b"\n")
            self.process.wait()
            self.pipe.close()
            self.output.close()
        self.owed = None


class Pool:
    """Up to `jobs` workers, which start when needed and are replaced when lost."""

    def __init__(self, jobs: int, timeout_s: float | None = None) -> None:
        self.jobs, self.timeout_s = jobs, timeout_s
        self.workers: dict[int, _Worker] = {}

    def run(self, tasks: Iterable[Task], bases: dict[str, Base]) -> Iterator[Event | None]:
        """Runs the tasks in order. While nothing happens it yields `None` a few times a second."""
        queue = iter(tasks)
        self._hand_out(queue, bases)
        while busy := self._busy():
            if not wait([worker.pipe for worker in busy.values()], POLL_S):
                yield None
            events = [
                replace(event, slot=slot) if isinstance(event, Working) else event
                for slot, worker in busy.items()
                for event in worker.receive(self.timeout_s)
            ]
            try:
                self._hand_out(queue, bases)  # first, so that workers go on while we store
            except BaseException:  # such as Ctrl+C: what is finished must still be stored
                yield from events
                raise
            yield from events

    def _hand_out(self, queue: Iterator[Task], bases: dict[str, Base]) -> None:
        """Gives each free worker a task. New ones all start before any is waited for."""
        free = sorted(set(range(self.jobs)) - self._busy().keys())
        starting = [
            (self._worker(slot, task.guest), task) for slot, task in zip(free, queue, strict=False)
        ]
        for worker, task in starting:
            worker.give(task, bases)

    def _busy(self) -> dict[int, _Worker]:
        return {slot: worker for slot, worker in self.workers.items() if worker.owed is not None}

    def _worker(self, slot: int, guest: str) -> _Worker:
        """A worker serves one guest only, who may have changed a library's global settings."""
        old = self.workers.get(slot)
        if old and (old.guest != guest or old.process.poll() is not None):
            self.workers.pop(slot).close()
        if slot not in self.workers:
            self.workers[slot] = _Worker(guest)
        return self.workers[slot]

    def close(self) -> None:
        while self.workers:
            self.workers.popitem()[1].close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
