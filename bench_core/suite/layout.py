"""The `[report]` section of a suite file.

A *dimension* is `model`, `train`, `test`, `size`, `level` (the number after a test set's `@`) or
a swept `stage.parameter`. Any that a layout leaves out is added, so no result is ever hidden.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from bench_core.errors import unknown

DIMENSIONS = ("model", "train", "test", "size", "level")
Measure = Literal[
    "accuracy",
    "error",
    "train_accuracy",
    "silent_rate",
    "tie_rate",
    "n_test",
    "neurons",
    "input_neurons",
    "classifier_neurons",
    "dendrites",
    "synapses",
    "bytes",
    "connection_sparsity",
    "spikes",
    "dense_macs",
    "dense_acs",
    "macs",
    "acs",
    "operations",
    "activation_sparsity",
    "energy",
    "fit_time",
    "predict_time",
    "peak_memory",
]


def listed(value: Any) -> Any:
    """Lets one value stand for a list of one."""
    return value if isinstance(value, list | tuple) else [value]


def _parameter_or(*names: str) -> AfterValidator:
    def check(name: str) -> str:
        if name in names or "." in name:
            return name
        hint = "A swept parameter is written stage.parameter."
        raise ValueError(str(unknown("dimension", name, names, hint)))

    return AfterValidator(check)


def _once_each(dimensions: list[str]) -> None:
    for name in dimensions:
        if dimensions.count(name) > 1:
            raise ValueError(f"The dimension {name!r} is placed twice.")


Count = Annotated[int, Field(ge=1)]
Percent = Annotated[float, Field(ge=0, le=100)]
Dimension = Annotated[str, _parameter_or(*DIMENSIONS)]
Dimensions = Annotated[list[Dimension], BeforeValidator(listed)]


class Section(BaseModel):
    """A table of the file. Unknown keys are errors."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


class TableSpec(Section):
    """`[[report.table]]`: one of the main tables."""

    title: str = ""
    """The caption's first words. Default: what it shows."""
    rows: Dimensions = []
    """The dimensions down the side, outermost first."""
    columns: Dimensions = []
    """The dimensions along the top. With no `rows` either, both are chosen to fit the run."""
    show: Annotated[list[Measure], BeforeValidator(listed), Field(min_length=1)] = ["accuracy"]
    """The measures, a column each."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        _once_each(self.rows + self.columns)
        return self


class FigureSpec(Section):
    """`[[report.figure]]`: curves with bands, or with `array` the distribution of a diagnostic."""

    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")]
    """The file's name, without its suffix."""
    title: str = ""
    """The caption's first words."""
    x: Annotated[str, _parameter_or("size", "level")]
    """The dimension along the x axis: `size`, `level` or a swept parameter."""
    show: Measure = "accuracy"
    """The measure along the y axis."""
    array: str = ""
    """In place of `show`, a name from the classifier's `diagnostics()`, drawn as box plots."""
    panels: Dimensions = []
    """Dimensions that get a panel for each value. Data sets and sizes do so anyway."""
    dashes: Dimension | None = None
    """A dimension shown by line style. What remains is shown by colour."""
    only: dict[Annotated[str, _parameter_or()], bool | int | float | str] = {}
    """Draws just these values of swept parameters: `{ "nl-cell.rule" = "step" }`."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        _once_each([self.x, *self.panels, *filter(None, [self.dashes])])
        return self


class Quoted(Section):
    """An entry of `figures` in `[[report.published]]`: what a paper gives for one cell."""

    model: str
    """The model's name in this suite."""
    size: Count
    """The number of training images."""
    train: str = "basic"
    """The training set: `basic` or a variant."""
    test: str = "basic"
    """The test set, likewise."""
    n_test: Count
    """The number of test images behind `accuracy`, which sets its interval."""
    accuracy: Percent
    """The test accuracy in percent."""
    train_accuracy: Percent | None = None
    """The training accuracy in percent."""
    counts: dict[Measure, Count] = {}
    """Other measures: `{ neurons = 300 }`."""
    note: str = ""
    """A footnote, such as an erratum."""


class Published(Section):
    """`[[report.published]]`: the figures of one source."""

    source: str
    """Where they are printed: `"Xu et al. 2018, Table 1"`."""
    data: str
    """The public data set that they hold for. They are left out for any other."""
    note: str = ""
    """What a reader should know about all of them."""
    figures: list[Quoted] = []
    """The figures. They are left out for a model whose parameters are swept or overridden."""


class Layout(Section):
    """`[report]`: tables, figures and published figures. All of it is optional."""

    compare: Annotated[str, _parameter_or("model", "none")] = "model"
    """What competes for bold type: `model`, the values of one swept parameter, or `none`."""
    baseline: str = ""
    """The competitor that the others are tested against. Default: the first."""
    alpha: Annotated[float, Field(gt=0, lt=1)] = 0.05
    """The significance level of the tests."""
    decimals: Annotated[int, Field(ge=0, le=4)] = 1
    """The decimals of percentages."""
    labels: dict[str, str] = {}
    """Headings for dimensions and diagnostics: `{ "nl-cell.branches" = "Branches m" }`."""
    notes: list[str] = []
    """Footnotes for the first table."""
    table: list[TableSpec] = []
    """The main tables. Default: one of test accuracy."""
    figure: list[FigureSpec] = []
    """Figures, beyond those that every run gets."""
    published: list[Published] = []
    """Published figures, shown beside the measured ones."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({one.name for one in self.figure}) < len(self.figure):
            raise ValueError("Two figures have the same name.")
        return self
