"""The stored form of a run: which cells it planned, and under which keys."""

from typing import NamedTuple

from pydantic import BaseModel

from bench_core.store.records import FORMAT
from bench_core.store.results import KEEP_INFINITIES, RunInfo

Place = tuple[str, str, str, int, int]


class PlannedCell(NamedTuple):
    model: str
    train_set: str
    test_set: str
    train_size: int
    seed: int
    key: str  # empty if the cell is skipped
    reason: str  # why it is skipped, or what changed since its last result

    @property
    def place(self) -> Place:
        """Where it is in the grid. That stays the same when its key changes."""
        return self[:5]


class Run(BaseModel):
    model_config = KEEP_INFINITIES

    format: int = FORMAT
    info: RunInfo
    cells: list[PlannedCell]
    sources: dict[str, dict[str, str]]  # for each model, the digests of its files by path
