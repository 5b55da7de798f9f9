"""What executors report while tasks run."""

from dataclasses import dataclass

from bench_core.store.records import Failure


@dataclass(frozen=True)
class Recorded:
    key: str
    content: bytes
    scores: bytes = b""


@dataclass(frozen=True)
class Failed:
    key: str
    failure: Failure


@dataclass(frozen=True)
class Finished:
    """A cell whose record or failure another process has stored."""

    key: str
    failed: bool = False


@dataclass(frozen=True)
class Working:
    """What a worker is doing. Empty text means nothing."""

    text: str
    share: float = 0.0
    slot: int = 0


@dataclass(frozen=True)
class Notice:
    """Something to tell the user, once for each `topic` or else for each text."""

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
