"""The format of a suite file."""

from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from bench_core.suite.layout import Choices, Count, Layout, Section, Words, listed


def _flattened(table: Any, prefix: str = "") -> Any:
    """Turns `{a: {b: 1}}`, which is how TOML reads `a.b = 1`, into `{"a.b": 1}`."""
    if not isinstance(table, dict):
        return table
    flat: dict[str, Any] = {}
    for key, value in table.items():
        name = prefix + key
        entries = _flattened(value, f"{name}.") if isinstance(value, dict) else {name: value}
        if twice := sorted(entries.keys() & flat.keys()):
            raise ValueError(f"{twice[0]} is given twice")
        flat |= entries
    return flat


def _size(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        raise ValueError('A size must be a whole number of at least 1, or "all"') from None


Size = Annotated[Count | Literal["all"], WrapValidator(_size)]
Sizes = Annotated[list[Size], BeforeValidator(listed), Field(min_length=1)]
Settings = Annotated[dict[str, Choices], BeforeValidator(_flattened)]


class ModelSpec(Section):
    """`[model.NAME]`: defines a model, or adjusts the registered one of that name."""

    base: str | None = None
    """The model to start from. Default: the registered model called NAME."""
    chain: Words | None = None
    """The stages of a new model, in place of `base`: names or `file.py:Class`."""
    replace: dict[str, str] = {}
    """The stages to replace, each by its name or its role: `{ encoder = "./mine.py:MyCode" }`."""
    set: Settings = {}
    """Parameters as `"stage.parameter" = value`. A list is a sweep."""
    select: bool | None = None
    """Replaces the suite's `select` for this model."""
    sizes: Sizes | None = None
    """This model's training sizes, in place of the suite's."""
    max_seeds: Count | None = None
    """The largest number of seeds for this model. Use it for a model that takes hours."""
    note: str = ""
    """A footnote for this model's results."""


class Slurm(Section):
    """`[slurm]`: the resources that each job requests."""

    partition: str | None = None
    """The partition. Default: the cluster's."""
    account: str | None = None
    """The account to charge."""
    qos: str | None = None
    """The quality of service."""
    constraint: str | None = None
    """The features that a node must have."""
    gpu: str | None = None
    """The type of GPU for `--device cuda`, such as `a100`. Default: any."""
    minutes: Count = 240
    """The time limit of a job, in minutes."""
    memory_gb: Annotated[float, Field(gt=0)] | None = None
    """The memory of a job, in GB. Default: the cluster's."""
    cpus: Count = 1
    """The number of workers in a job. Each gets `--threads` cores. A GPU job has one worker."""
    throttle: Count = 32
    """The largest number of jobs that run at the same time."""
    array_size: Count | None = None
    """The largest number of jobs in one array. Default: the site's `MaxArraySize`."""
    sbatch: str = ""
    """Further options for sbatch: `"--exclude=node07 --exclusive"`."""


class Suite(Section):
    """A grid of models, training sets, test sets, sizes and seeds."""

    title: str = ""
    """The heading of the reports. Default: the suite's name."""
    data: Words = ["mnist", "mnist-5k"]
    """The data set, as a name or a path. If several are listed, the first one that is on this
    machine is used."""
    models: Annotated[list[str], BeforeValidator(listed)] = []
    """The models. Each is a registered name, the NAME of a `[model.NAME]` section,
    `module:Class` or `file.py:Class`."""
    train: Words = ["basic"]
    """The training sets. Each is `basic`, a variant of the data set such as `bg`, or a full name
    such as `kmnist+bg`."""
    test: Words | None = None
    """The test sets, which are named like the training sets. Default: the same as `train`."""
    pairs: Literal["all", "matched"] = "all"
    """With `"all"`, each fit is scored on all test sets. With `"matched"`, it is scored only on the
    test set that has the name of its training set, and `test` is not used."""
    sizes: Sizes = [1000]
    """The training sizes. Each is a number of samples, or `"all"`."""
    shrink: bool = False
    """If a size exceeds the training split, train on the whole split. By default it is skipped."""
    seeds: Count = 3
    """The number of seeds, which is how often each fit is repeated."""
    set: Settings = {}
    """Parameters as `"[model.][stage.]parameter" = value`. A list is a sweep."""
    select: bool = False
    """Choose the best value of a sweep on validation samples, instead of reporting every value."""
    read: dict[str, Any] = {}
    """Options for the data's reader, as for `--read`: `{ label_column = "digit" }`."""
    allow_overlap: bool = False
    """Report a result even if many test samples also occur in the training split."""
    model: dict[str, ModelSpec] = {}
    """Definitions and adjustments of models."""
    plugins: Annotated[list[str], BeforeValidator(listed)] = []
    """Python files with hook implementations, as for `--plugin`."""
    slurm: Slurm = Slurm()
    """Resources for `--executor slurm`."""
    report: Layout = Layout()
    """Tables, figures and published figures."""
