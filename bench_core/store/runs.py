"""The stored form of a run: which cells it planned, and under which keys."""

from typing import NamedTuple

from pydantic import BaseModel

from bench_core.identity.inputs import Inputs
from bench_core.store.formats import FORMAT
from bench_core.store.results import KEEP_INFINITIES, RunInfo

CellId = tuple[str, str, str, int, int]


class PlannedCell(NamedTuple):
    model: str
    train_set: str
    test_set: str
    train_size: int
    seed: int
    key: str  # empty if the cell is skipped
    reason: str  # why it is skipped, or what changed since its last result
    overlap: int | None = None  # the test samples that are in its training subset too

    @property
    def id(self) -> CellId:
        """The cell's position in the grid, which stays the same when its key changes."""
        return self[:5]


class Run(BaseModel):
    """A run as it is stored.

    `code_inputs` and `data_inputs` are the parts of its keys that `bench status` and `bench report`
    can check without planning the run again.
    """

    model_config = KEEP_INFINITIES

    format: int = FORMAT
    info: RunInfo
    cells: list[PlannedCell]
    folder: str = "."  # the run's working folder, relative to the results folder
    code_inputs: dict[str, Inputs] = {}  # by the model's name: its source files
    data_inputs: Inputs = {}  # the files of the data sets and of the user's variants
    superseded: dict[str, float] = {}  # by key: the `made_at` of the record that this run replaces
