"""A run's results in memory. Reports are made from these alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from bench_core.hooks import Citation
from bench_core.sdk import Array, Costs
from bench_core.suite.layout import Layout

Status = Literal["ok", "failed", "skipped", "stale", "pending"]
KEEP_INFINITIES = ConfigDict(ser_json_inf_nan="constants")  # pydantic would store them as null


class ModelInfo(BaseModel):
    """One column of a comparison: a model with one value for each swept parameter."""

    model_config = KEEP_INFINITIES

    label: str  # unique in the run: "csnn" or "csnn[tempotron.epochs=5]"
    name: str  # the label without the swept values
    base: str = ""  # the registered model with the same chain: "stdp" for "stdp-400"
    swept: dict[str, Any] = {}  # {"tempotron.epochs": 5}
    at_test: dict[str, Any] = {}  # the AT_TEST parameters, which tables state
    overridden: dict[str, Any] = {}  # the parameters that the user's options set
    chain: list[str] = []
    note: str = ""
    citation: Citation | None = None
    learning_rule: str = ""  # the rules of its stages: "Backpropagation + tempotron"
    augmented: bool = False  # a stage trains on changed copies of its samples
    non_spiking: list[str] = []  # the stages that compute with analogue values
    pretrained: bool = False  # nothing was trained: its cells have size 0 and one seed


class SetInfo(BaseModel):
    """One training or test set."""

    name: str  # "mnist+jitter@2"
    base: str  # "mnist", or the user's path
    short: str  # the name without the base: "basic", "bg", "jitter@2", "basic,bg"
    stands_for: str = ""  # the public data set behind the base, if any: "mnist" for "mnist-5k"
    variant: str = "basic"  # `short` without the level
    level: float | None = None
    level_name: str = ""
    neutral_level: float | None = 0.0  # the level at which its variant changes nothing, if any
    kind: str = "images"  # or "frames" or "events"
    classes: list[str] = []
    notes: list[str] = []  # the base's note and the variants' caveats
    citation: Citation | None = None


class RunInfo(BaseModel):
    """What was asked for. Models and sets are in the order that tables show."""

    model_config = KEEP_INFINITIES

    suite: str  # the name under which its runs and reports are kept
    file: str = ""  # a user's suite file, relative to the results folder
    title: str
    layout: Layout
    models: list[ModelInfo]
    sets: list[SetInfo]
    citation: Citation | None = None
    provenance: dict[str, list[str]] = {}  # the distinct values over the records: {"torch": [...]}
    outdated: dict[str, str] = {}  # by model label: what has changed since its figures were made


@dataclass(slots=True)
class Cell:
    """One model, fitted on one training subset with one seed, on one test set.

    Only a cell whose status is "ok" has measurements. `None` means unknown.
    """

    model: str  # a ModelInfo.label
    train_set: str  # a SetInfo.name
    test_set: str
    train_size: int
    seed: int
    status: Status
    reason: str = ""  # why it is not ok
    n_test: int | None = None
    accuracy: float | None = None
    train_accuracy: float | None = None
    silent_rate: float | None = None
    tie_rate: float | None = None
    chosen: str = ""  # the values that validation selected: "tempotron.epochs=5"
    fit_s: float | None = None  # of all stages, without compilation
    predict_s: float | None = None  # of all stages on the whole test set, without compilation
    peak_bytes: int | None = None  # the fit's peak memory
    gpu_bytes: int | None = None  # the fit's peak memory on the GPU
    overlap: int | None = None  # the test samples that also occur in the training subset
    architecture: str = ""  # as the fitted stages describe it: "784-400-10"
    search: dict[str, float] = field(default_factory=dict)  # validation accuracy by candidate
    costs: Costs = field(default_factory=Costs)  # of the whole chain
    input_neurons: float | None = None  # the share of `costs.neurons` before the classifier
    # Empty for reference results. "labels" and "predictions" index SetInfo.classes, and "scores" is
    # (samples, classes) if the model gives them. "diagnostics/NAME" come from the fit, and so do
    # "log/NAME", each (2, n) as epochs and values. A chain of several stages adds the trace of one
    # test sample: "sample/image" (C, H, W) if it is an image; "sample/features/STAGE";
    # "sample/spikes" (2, n) as times in ms and afferents; "sample/times_ms", "sample/volts"
    # (classes, times), "sample/threshold"; and "sample/index", its row in "labels".
    arrays: Mapping[str, Array] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Results:
    """Every planned cell of one run, in the order of the plan."""

    info: RunInfo
    cells: list[Cell]
