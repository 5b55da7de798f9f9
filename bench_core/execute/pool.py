"""A pool of worker processes, in which one crash costs only one task. All executors use it."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from multiprocessing.connection import wait
from typing import Self

from bench_core.execute.events import Event, Idle, Working
from bench_core.execute.process import WorkerProcess
from bench_core.plan.tasks import Task

POLL_S = 0.25


class Pool:
    """Keeps up to `jobs` workers. It starts them when they are needed and replaces any that die.

    Each worker has a numbered slot. The first slots own one of the `gpus` each, and only they take
    tasks that need a GPU. If `gpus` is empty, any slot takes such tasks and uses the GPU that the
    environment shows it, as in a SLURM job.
    """

    def __init__(self, jobs: int, timeout_s: float | None = None, gpus: Sequence[str] = ()) -> None:
        self.jobs, self.timeout_s, self.gpus = jobs, timeout_s, gpus
        self.workers: dict[int, WorkerProcess] = {}
        self._waiting: dict[str, deque[Task]] = {}  # by device

    def run(
        self, tasks: Iterable[Task], is_wanted: Callable[[Task], bool] = lambda task: True
    ) -> Iterator[Event]:
        """Runs the tasks in order, and yields what the workers report.

        `is_wanted` is asked shortly before a task starts. While nothing happens, `Idle` is yielded
        a few times per second.
        """
        self._waiting = {"cuda": deque(), "cpu": deque()}
        for task in tasks:
            self._waiting[task.resources.device].append(task)
        self._hand_out(is_wanted)
        while busy := self._busy():
            if not wait([worker.pipe for worker in busy.values()], POLL_S):
                yield Idle()
            events = [
                replace(event, slot=slot) if isinstance(event, Working) else event
                for slot, worker in busy.items()
                for event in worker.receive(self.timeout_s)
            ]
            for worker in busy.values():
                while worker.returned:
                    task = worker.returned.pop()
                    self._waiting[task.resources.device].appendleft(task)
            try:
                self._hand_out(is_wanted)  # first, so that workers go on while we store
            except BaseException:  # after Ctrl+C, finished cells must still be stored
                yield from events
                raise
            yield from events

    def _hand_out(self, is_wanted: Callable[[Task], bool]) -> None:
        """Gives work to each free worker. All new workers start before any is waited for."""
        starting = []
        for slot in sorted(set(range(self.jobs)) - self._busy().keys()):
            if task := self._next_task(slot, is_wanted):
                starting.append((self._worker(slot, task), task))
        for worker, task in starting:
            worker.give(self._batch(task, worker.batch_size, is_wanted))

    def _batch(self, first: Task, size: int, is_wanted: Callable[[Task], bool]) -> list[Task]:
        """Adds the next tasks of the same group, but leaves the other workers their share."""
        batch, waiting = [first], self._waiting[first.resources.device]
        size = min(size, len(waiting) // self.jobs)
        while len(batch) < size and waiting and waiting[0].worker_group == first.worker_group:
            task = waiting.popleft()
            if is_wanted(task):
                batch.append(task)
        return batch

    def _next_task(self, slot: int, is_wanted: Callable[[Task], bool]) -> Task | None:
        has_gpu = slot < len(self.gpus) or not self.gpus
        for device in ("cuda", "cpu") if has_gpu else ("cpu",):
            while self._waiting[device]:
                if is_wanted(task := self._waiting[device].popleft()):
                    return task
        return None

    def _busy(self) -> dict[int, WorkerProcess]:
        return {slot: worker for slot, worker in self.workers.items() if worker.tasks}

    def _worker(self, slot: int, task: Task) -> WorkerProcess:
        old = self.workers.get(slot)
        if old and (old.group != task.worker_group or not old.is_alive):
            self.workers.pop(slot).close()
        if slot not in self.workers:
            has_gpu = task.resources.device == "cuda" and self.gpus
            self.workers[slot] = WorkerProcess(task, self.gpus[slot] if has_gpu else None)
        return self.workers[slot]

    def close(self) -> None:
        while self.workers:
            self.workers.popitem()[1].close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
