"""What executors report while tasks run."""

from dataclasses import dataclass

from bench_core.store.records import Failure


@dataclass(frozen=True)
class Recorded:
    key: str
    content: bytes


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
    text: str


Event = Recorded | Failed | Finished | Working | Notice
