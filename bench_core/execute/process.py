"""One worker process, as its parent sees it."""

import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Pipe
from pathlib import Path

from bench_core.execute.events import Event, Failed, Recorded, TaskDone, TasksReturned, Working
from bench_core.folders import cache_dir
from bench_core.plan.tasks import Task
from bench_core.store.records import Failure

OUTPUT_KEPT = 20_000
# A worker whose tasks are this quick gets several at once, so that it does not wait between them.
QUICK_TASK_S, LARGEST_BATCH = 0.03, 64
THREADED_LIBRARIES = ("OMP", "OPENBLAS", "MKL", "NUMBA", "NUMEXPR")
# Without these, glibc frees a batch's memory and must request it again for the next batch.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**27)}


def environment_for(task: Task, gpu: str | None, scratch: Path) -> dict[str, str]:
    """Returns the environment variables that a worker gets in addition to the user's."""
    # A library rounds its sums differently with another thread count, so the count is always set.
    threads = str(task.resources.threads)
    variables = {f"{library}_NUM_THREADS": threads for library in THREADED_LIBRARIES}
    variables |= {"VECLIB_MAXIMUM_THREADS": threads, "PYTHONHASHSEED": "0", "MPLBACKEND": "Agg"}
    variables |= KEEP_MEMORY
    # Compilers keep their caches inside ours, where they do not count as a model's inputs.
    for compiler in ("TORCHINDUCTOR", "TRITON", "CYTHON"):
        variables[f"{compiler}_CACHE_DIR"] = str(cache_dir() / "compiled" / compiler.lower())
    # numba's cache would keep an old value of a user's global, so each worker has its own.
    variables["NUMBA_CACHE_DIR"] = str(scratch / "numba")
    if gpu is not None:
        variables["CUDA_VISIBLE_DEVICES"] = gpu
    return variables


def _start_guard(worker: int, scratch: Path) -> subprocess.Popen[bytes]:
    """Starts a shell that kills the worker's process group and deletes its scratch folder.

    It does so when its input closes, which happens even if this process is killed by SIGKILL. A
    thread in the worker could not do this, because a compiled kernel may block the interpreter.
    """
    script = f'read line; kill -s KILL -- -{worker}; rm -rf -- "$0"'
    return subprocess.Popen(
        ["/bin/sh", "-c", script, str(scratch)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


class WorkerProcess:
    """Starts a worker for the tasks of one `Task.worker_group`, and talks to it through a pipe."""

    def __init__(self, first_task: Task, gpu: str | None) -> None:
        self.group = first_task.worker_group
        self.early_output = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        scratch = Path(tempfile.mkdtemp(prefix="spikegrid-"))
        journal = scratch / "journal"
        journal.touch()
        self.pipe, workers_end = Pipe()
        program = [sys.executable, "-P", "-u", "-m", "bench_core.execute.worker"]
        self.process = subprocess.Popen(
            [*program, str(workers_end.fileno()), str(journal)],
            stdin=subprocess.DEVNULL,
            stdout=self.early_output,
            stderr=self.early_output,
            pass_fds=[workers_end.fileno()],
            env=os.environ | environment_for(first_task, gpu, scratch),
            start_new_session=True,
        )
        workers_end.close()
        self.arrivals = select.poll()
        self.arrivals.register(self.pipe, select.POLLIN)
        self.guard = _start_guard(self.process.pid, scratch)
        self.tasks: deque[Task] = deque()  # the task that is running, and the rest of its batch
        self.returned: list[Task] = []  # the tasks that the pool must hand out again
        self.batch_size = 1  # how many tasks this worker should get next
        self._reported: set[str] = set()  # the keys of the running task that have an outcome
        self._started: float | None = None  # of the running task; None while the process starts
        self._tasks_done = 0

    @property
    def is_alive(self) -> bool:
        return not self.pipe.closed and self.process.poll() is None

    def give(self, tasks: list[Task]) -> None:
        """Sends a batch of tasks. The worker must be idle, so that sending cannot block."""
        self.tasks.extend(tasks)
        self._started = time.monotonic() if self._tasks_done else None
        with suppress(OSError):  # if it has died, `receive` finds out
            self.pipe.send(tasks)

    def receive(self, timeout_s: float | None) -> Iterator[Event]:
        """Yields the events that have arrived, and failures if the worker is dead or late."""
        is_alive = self.is_alive
        while self.tasks and self.arrivals.poll(0):
            try:
                message = self.pipe.recv()
            except (EOFError, OSError):
                is_alive = False
                break
            self._started = self._started or time.monotonic()
            if isinstance(message, TaskDone):
                self._finish_task(message.is_spent)
                yield Working("")
            elif isinstance(message, TasksReturned):
                self._take_back_batch()
            else:
                if isinstance(message, Recorded | Failed):
                    self._reported.add(message.key)
                yield self._with_output(message) if isinstance(message, Failed) else message
        if not self.tasks:
            return
        if not is_alive:
            yield from self._lose(self._cause_of_death())
        elif timeout_s and self._started and time.monotonic() - self._started > timeout_s:
            yield from self._lose(f"it passed the time limit of {timeout_s:g} s")

    def _finish_task(self, is_spent: bool) -> None:
        now = time.monotonic()
        is_quick = now - (self._started or now) < QUICK_TASK_S
        self.batch_size = min(self.batch_size + 1, LARGEST_BATCH) if is_quick else 1
        self._started = now
        self._tasks_done += 1
        self._reported.clear()
        if is_spent:
            self._take_back_batch()
            self.close()
        else:
            self.tasks.popleft()

    def _take_back_batch(self) -> None:
        """Returns the tasks that have not started to the pool."""
        running, *waiting = self.tasks
        self.tasks = deque([running])
        self.returned += waiting

    def _lose(self, reason: str) -> Iterator[Event]:
        """Ends the worker. Only the task that was running can fail because of that."""
        task = self.tasks[0].without(self._reported)
        failures = []
        if self._tasks_done and self.process.returncode == -signal.SIGKILL:
            # Earlier tasks may have used up the memory, so a new worker gets one more try.
            if task.evaluations:
                self.returned.append(task)
        else:
            failures = [self._with_output(Failed(key, Failure(reason))) for key in task.keys]
        self._take_back_batch()
        self.close()
        yield from failures
        yield Working("")

    def _cause_of_death(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(2)
        code = self.process.returncode or 0
        if code >= 0:
            return f"the worker exited with status {code}"
        hint = ", which usually means that memory ran out" if code == -signal.SIGKILL else ""
        return f"the worker died of signal {-code} ({signal.strsignal(-code)}){hint}"

    def _with_output(self, event: Failed) -> Failed:
        """Adds the end of what the worker has printed to a failure."""
        tail = _tail(self.early_output.fileno())
        if self._started:
            with suppress(OSError), self.tasks[0].log.open("rb") as log:
                tail += _tail(log.fileno())
        details = event.failure.details + (f"\nOutput:\n{tail}" if tail else "")
        return replace(event, failure=replace(event.failure, details=details))

    def close(self) -> None:
        """Kills the worker and all processes that it has started."""
        if not self.pipe.closed:
            with suppress(OSError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.guard.communicate(b"\n")
            self.process.wait()
            self.pipe.close()
            self.early_output.close()
        self.tasks.clear()


def _tail(descriptor: int) -> str:
    start = max(os.fstat(descriptor).st_size - OUTPUT_KEPT, 0)
    return os.pread(descriptor, OUTPUT_KEPT, start).decode(errors="replace")
