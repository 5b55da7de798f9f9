"""The program of a worker process. It receives tasks, and sends events."""

import faulthandler
import gc
import logging
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from io import FileIO
from multiprocessing.connection import Connection
from pathlib import Path

from bench_core.data.dataset import Dataset
from bench_core.execute.events import Event, Failed, Notice, TaskDone, TasksReturned, Working
from bench_core.execute.runner import TaskRunner
from bench_core.identity.probes import COMPILED_ACCESS, environment_now, report_compiled_access
from bench_core.identity.resident import hidden_state
from bench_core.identity.watcher import watcher
from bench_core.model.measure import memory_figure
from bench_core.plan.tasks import Task

UPDATE_S = 0.2
ANNOUNCE_OUTPUT_S = 5  # the user is told where a task's output is, once it has run for this long
LEAK_BYTES = 200 << 20  # a worker that has kept more than this since its first task is replaced
LEAK_CHECK_S = 0.01  # the least time between two looks at the memory


class _Parent(logging.Handler):
    """Receives tasks from the parent process, and sends it outcomes, progress and warnings."""

    def __init__(self, pipe: Connection) -> None:
        super().__init__()
        self._pipe, self._process = pipe, os.getpid()
        self._lock = threading.Lock()  # guards the pipe's sending end, `_batch` and `_task`
        self._batch: deque[Task] = deque()  # the tasks that have arrived and not yet started
        self._task: Task | None = None
        self._step, self._share = "", 0.0
        self._started, self._has_named_log = 0.0, False
        threading.Thread(target=self._send_updates, daemon=True).start()

    def next_task(self) -> Task:
        """Waits for a task, and notes that it starts now."""
        if not self._batch:
            self._batch.extend(self._pipe.recv())
        is_first = not self._started
        task = self._batch.popleft()
        self._step, self._share = "starting", 0.0
        self._started, self._has_named_log = time.monotonic(), False
        self._task = task
        if is_first:  # the time limit counts from here, and not from the start of the process
            self.send(Working(f"{task}: {self._step}"))
        return task

    def send(self, message: Event | TaskDone) -> None:
        if os.getpid() == self._process:  # and not a child that a model has forked
            with self._lock:
                if isinstance(message, TaskDone):
                    self._task = None
                self._pipe.send(message)

    def emit(self, record: logging.LogRecord) -> None:
        self.send(Notice(record.getMessage()))

    def announce(self, step: str) -> None:
        self._step, self._share = step, 0.0

    def progress(self, share: float) -> None:
        self._share = float(share)

    def _send_updates(self) -> None:
        while True:
            time.sleep(UPDATE_S)
            with self._lock:
                if self._task:
                    self._send_update(self._task)

    def _send_update(self, task: Task) -> None:
        self._pipe.send(Working(f"{task}: {self._step}", self._share))
        seconds = time.monotonic() - self._started
        if self._batch and seconds > UPDATE_S:  # this task is slow, so let others do the rest
            self._batch.clear()
            self._pipe.send(TasksReturned())
        if seconds > ANNOUNCE_OUTPUT_S and not self._has_named_log and os.fstat(1).st_size:
            self._has_named_log = True
            text = f"{task} prints to a file. Follow it with: tail -f {os.path.relpath(task.log)}"
            self._pipe.send(Notice(text, topic=f"output of {task.model}"))


class _LeakCheck:
    """Notices that the worker has kept much more memory than it had after its first task."""

    def __init__(self) -> None:
        self._limit = 0
        self._checked_at = 0.0

    def has_leaked(self) -> bool:
        if time.monotonic() - self._checked_at < LEAK_CHECK_S:
            return False
        self._checked_at = time.monotonic()
        memory = memory_figure("RssAnon") or 0
        self._limit = self._limit or memory + LEAK_BYTES
        if memory > self._limit:
            gc.collect()
            memory = memory_figure("RssAnon") or 0
        return memory > self._limit


def _new_file(path: Path) -> FileIO:
    try:
        return FileIO(path, "x")
    except OSError:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # it may be a link, which must not be written through
        return FileIO(path, "x")


@contextmanager
def _output_to(path: Path) -> Iterator[None]:
    """Sends all output of this process and its children to a file. An empty one is deleted."""
    # If the file cannot be made, the output goes where it went before.
    with suppress(OSError), _new_file(path) as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    yield
    with suppress(OSError):
        if not path.stat().st_size:
            path.unlink()


@contextmanager
def _undisturbed(folder: str, environment: Mapping[str, str]) -> Iterator[None]:
    """Starts in the run's working folder, and undoes what a model does to the environment."""
    with suppress(OSError):  # a cluster's machine may not have it
        os.chdir(folder)
    yield
    if environment_now() != environment:
        os.environ.clear()
        os.environ.update(environment)


def _import_libraries(task: Task) -> None:
    """Imports torch and h5py before a fit does, so that they can be seeded and watched."""
    for library in COMPILED_ACCESS:
        if library in task.libraries:
            with suppress(ImportError):  # the model's own import will say why
                report_compiled_access(library)


def serve(pipe: Connection, journal: str) -> None:
    """Runs tasks until the parent ends this process."""
    faulthandler.enable()
    os.set_inheritable(pipe.fileno(), False)
    watcher.follow_children(journal)
    parent, leaks = _Parent(pipe), _LeakCheck()
    logging.getLogger("spikegrid").addHandler(parent)
    datasets: dict[str, Dataset] = {}
    environment = environment_now()
    while True:
        task = parent.next_task()
        ran_out_of_memory = False
        with _output_to(task.log), _undisturbed(task.folders.working, environment):
            _import_libraries(task)
            for outcome in TaskRunner(task, datasets, parent.announce, parent.progress).run():
                if isinstance(outcome, Failed) and "Memory" in outcome.failure.reason:
                    ran_out_of_memory = True
                parent.send(outcome)
        is_spent = ran_out_of_memory or bool(hidden_state) or leaks.has_leaked()
        parent.send(TaskDone(is_spent))
        if is_spent:
            threading.Event().wait()  # the parent now ends this process, and all that it started


if __name__ == "__main__":
    journal_file = sys.argv.pop()
    serve(Connection(int(sys.argv.pop())), journal_file)
