"""The `[report]` section of a suite file.

A *dimension* is `model`, `train`, `test`, `size`, `level` (the number after a test set's `@`) or
a swept `stage.parameter`. If a layout leaves out a dimension, the report adds it, so that results
are never averaged over it.

A *measure* is a name from `bench_core.report.tables.measures`, or one that a plugin registers.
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


def listed(value: Any) -> Any:
    """Puts a single value into a list, so that users can write `x` for `[x]`."""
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
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Percent = Annotated[float, Field(ge=0, le=100)]
Dimension = Annotated[str, _parameter_or(*DIMENSIONS)]
Dimensions = Annotated[list[Dimension], BeforeValidator(listed)]
Words = Annotated[list[str], BeforeValidator(listed), Field(min_length=1)]
Choices = Annotated[list[Any], BeforeValidator(listed), Field(min_length=1)]
FileName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")]
CitationKey = Annotated[str, Field(pattern=r"^[A-Za-z0-9_:./+-]*$")]


class Section(BaseModel):
    """A section of a suite file. An unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


class TableSpec(Section):
    """`[[report.table]]`: one of the main tables."""

    name: FileName | None = None
    """The name of its file, and the end of its LaTeX label. Default: `main`, `main-2` and so on."""
    title: str = ""
    """The caption. Default: a description of what the table shows."""
    kind: Literal["grid", "comparison"] = "grid"
    """A `grid` has the `rows` and `columns` below. A `comparison` has a row for each method,
    with its citation, architecture and learning rule, and rows quoted from other papers."""
    rows: Dimensions = []
    """The dimensions of the rows, with the outermost first."""
    columns: Dimensions = []
    """The dimensions of the columns. If `rows` is empty too, both are chosen to fit the run."""
    show: Words | None = None
    """The measures, with one column for each. Default: `accuracy`, and in a comparison also
    `steps`, `parameters` and `energy`."""
    only: dict[Dimension, Choices] = {}
    """Shows only these values of dimensions: `{ model = ["csnn", "Net"], test = "basic" }`."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        _once_each(self.rows + self.columns)
        if self.kind == "comparison" and (self.rows or self.columns):
            raise ValueError("A comparison has a row for each method. Remove rows and columns.")
        return self

    @property
    def measures(self) -> list[str]:
        """The measures that the table shows."""
        if self.kind == "comparison":
            return self.show or ["steps", "parameters", "accuracy", "energy"]
        return self.show or ["accuracy"]


class FigureSpec(Section):
    """`[[report.figure]]`: a figure of curves with bands, or of box plots if `array` is set."""

    name: FileName
    """The file's name, without its suffix."""
    title: str = ""
    """The first words of the caption."""
    x: str
    """What the x axis shows: `size`, `level`, a swept parameter, or a measure such as `steps`."""
    show: str = "accuracy"
    """The measure along the y axis."""
    array: str = ""
    """The name of an array from the classifier's `diagnostics()`. It is drawn as box plots, and
    `show` is not used."""
    panels: Dimensions = []
    """The dimensions that get one panel for each value. Data sets and sizes always do."""
    dashes: Dimension | None = None
    """The dimension that the line style shows. The colour shows the remaining dimensions."""
    only: dict[Dimension, Choices] = {}
    """Draws only these values of dimensions: `{ "nl-cell.rule" = "step" }`."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        _once_each([self.x, *self.panels, *filter(None, [self.dashes])])
        return self

    @property
    def x_is_dimension(self) -> bool:
        """Whether `x` is a dimension. If it is not, it is a measure."""
        return self.x in ("size", "level") or "." in self.x


class Quoted(Section):
    """An entry of `figures` in `[[report.published]]`: what a paper gives for one cell."""

    model: str
    """The name of a model of this suite, or of any other method."""
    size: Count | None = None
    """The number of training samples, if it is known."""
    train: str = "basic"
    """The training set: `basic` or a variant."""
    test: str = "basic"
    """The test set: `basic` or a variant."""
    n_test: Count | None = None
    """The number of test samples. The confidence interval of `accuracy` is computed from it."""
    accuracy: Percent
    """The test accuracy in percent."""
    sd: Percent | None = None
    """The standard deviation of `accuracy`, if the paper gives one."""
    chosen_on_test: bool | None = None
    """Whether the authors chose the epoch or parameters on the test set. Default: unknown."""
    train_accuracy: Percent | None = None
    """The training accuracy in percent."""
    counts: dict[str, Amount] = {}
    """Other measures: `{ neurons = 300, steps = 4 }`. `energy` is in nJ."""
    architecture: str = ""
    """The network, for a comparison table."""
    rule: str = ""
    """The learning rule, for a comparison table."""
    augmented: bool = False
    """Whether the authors trained on augmented data."""
    own_row: bool | None = None
    """Whether the figure gets its own row if no measured cell matches it. Default: it does, unless
    the suite file itself plans that cell."""
    note: str = ""
    """A footnote, such as an erratum."""


class Published(Section):
    """`[[report.published]]`: the figures of one source."""

    source: str
    """Where the figures are published: `"Xu et al. 2018, Table 1"`."""
    cite: CitationKey = ""
    """The source's BibTeX key: a plugin's, one of `[report.references]`, or your own."""
    data: str
    """The data set of the figures. A run on another data set does not show them."""
    optional: bool = False
    """Set this if the suite runs on that data set only when `--data` names it."""
    note: str = ""
    """A footnote for all figures of this source."""
    figures: list[Quoted] = []
    """The figures. They are not shown beside a model whose parameters are swept or overridden."""


class ModelLabels(Section):
    """`[report.models.NAME]`: how reports present a model. A change here needs no run."""

    name: str = ""
    """The name that tables and figures show."""
    cite: CitationKey = ""
    """Its BibTeX key: a plugin's, one of `[report.references]`, or your own."""
    architecture: str = ""
    """The network, such as `784-400-10`. Default: what the fitted model says of itself."""
    rule: str = ""
    """The learning rule. Default: what its stages are registered with."""
    augmented: bool | None = None
    """Whether it trains on augmented data. Default: what its stages are registered with."""


class Reference(Section):
    """`[report.references.KEY]`: a publication for the BibTeX file."""

    authors: Words
    """The authors, each written as `"Family, Given"`."""
    title: str
    """The publication's title."""
    venue: str
    """The journal or conference."""
    year: int
    """The year of publication."""
    journal: bool = False
    """Whether the venue is a journal. Otherwise it is a conference."""
    volume: str | int = ""
    """The journal's volume."""
    number: str | int = ""
    """The journal's issue."""
    pages: str | int = ""
    """The pages, such as `"10-14"`, or the article's number."""
    doi: str = ""
    """The DOI, without `https://doi.org/`."""


class Layout(Section):
    """`[report]`: tables, figures and published figures. All of it is optional."""

    compare: Annotated[str, _parameter_or("model", "none")] = "model"
    """What is compared, with the best in bold type: `model`, the values of one swept parameter,
    or `none`."""
    baseline: str = ""
    """The competitor that the others are tested against. Default: the first."""
    alpha: Annotated[float, Field(gt=0, lt=1)] = 0.05
    """The significance level of the tests."""
    decimals: Annotated[int, Field(ge=0, le=4)] = 1
    """The number of decimal places in percentages."""
    labels: dict[str, str] = {}
    """Headings for dimensions, measures and arrays: `{ "nl-cell.branches" = "Branches m" }`."""
    models: dict[str, ModelLabels] = {}
    """How to present each model, by its name."""
    data: dict[str, str] = {}
    """The names to show for data sets and variants: `{ mnist = "MNIST", bg = "Clutter" }`."""
    references: dict[CitationKey, Reference] = {}
    """Publications, by their BibTeX key."""
    notes: list[str] = []
    """Footnotes for the first table."""
    table: list[TableSpec] = []
    """The main tables. Default: one of test accuracy."""
    figure: list[FigureSpec] = []
    """Further figures, in addition to those that every run gets."""
    published: list[Published] = []
    """Published figures, shown beside the measured ones."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({figure.name for figure in self.figure}) < len(self.figure):
            raise ValueError("Two figures have the same name.")
        names = [table.name for table in self.table if table.name]
        if len(set(names)) < len(names):
            raise ValueError("Two tables have the same name.")
        return self
