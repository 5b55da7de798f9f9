"""What executors report while tasks run."""

from dataclasses import dataclass

from bench_core.store.records import Failure


@dataclass(frozen=True)
class Recorded:
    """A cell's record and scores, as the content of their files."""

    key: str
    content: bytes
    scores: bytes = b""


@dataclass(frozen=True)
class Failed:
    """A cell that gave no record."""

    key: str
    failure: Failure


@dataclass(frozen=True)
class Finished:
    """A cell whose record or failure is now in the results folder."""

    key: str
    failed: bool = False


@dataclass(frozen=True)
class Working:
    """What a worker is doing. An empty text means that it is idle."""

    text: str
    share: float = 0.0  # how much of the current step is done, from 0 to 1
    slot: int = 0  # the worker's number in its pool


@dataclass(frozen=True)
class Notice:
    """A message for the user. It is shown once per `topic`, or once per text if it has none."""

    text: str
    topic: str = ""


@dataclass(frozen=True)
class Idle:
    """Nothing has happened for a moment."""


@dataclass(frozen=True)
class TaskDone:
    """A worker tells its pool that it has finished a task."""

    is_spent: bool  # the worker would burden the next task, so the pool must replace it


@dataclass(frozen=True)
class TasksReturned:
    """A worker tells its pool that it will not start the other tasks of its batch."""


Event = Recorded | Failed | Finished | Working | Notice | Idle
