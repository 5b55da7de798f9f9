"""What the harness calls on a component. There is no base class to inherit.

**Parameters** are the constructor's arguments. They are validated against their annotations, where
a string is the parameter's help: ``epochs: Annotated[int, Ge(1), "Passes."] = 10``. The harness
fills `seed` or `random_state`, `device` and `image_shape` where the constructor has them.

**Kinds** are the class attributes `takes` (a kind, or a tuple of them) and `gives`. A class without
`takes` gets plain float32 rows, and one without `gives` returns plain rows or `Features`.

**Labels** are the integers 0 to classes - 1, and each occurs in `fit`.

**Optional methods** of a fitted stage, none of them timed:

- ``costs(data) -> Costs``, measured on a few of its inputs;
- ``trace(data) -> Trace``, for one sample;
- ``diagnostics() -> dict[str, Array]``, small arrays about the fit, which are stored for figures.
"""

from dataclasses import dataclass
from typing import Any, Final, Protocol

from bench_core.sdk.decision import Decision
from bench_core.sdk.kinds import Array


class _AtTest:
    def __repr__(self) -> str:
        return "AT_TEST"


AT_TEST: Final = _AtTest()
"""In `Annotated`, marks a parameter that `fit` ignores. One fit then serves all its values, each
set as an attribute of the fitted stage, and tables state the value."""


class Transformer(Protocol):
    """An extractor or encoder. It may also have ``fit(data, labels)``."""

    def transform(self, data: Any, /) -> Any: ...


class Classifier(Protocol):
    """The last stage of a chain, or a whole model."""

    def fit(self, data: Any, labels: Array, /) -> object: ...

    def predict(self, data: Any, /) -> Array | Decision: ...


@dataclass(frozen=True, eq=False)
class Trace:
    """The membrane potential of one output neuron a class, as (classes, times)."""

    times_ms: Array
    volts: Array
    threshold: float


@dataclass(frozen=True, eq=False)
class Splits:
    """What a data set's `load` returns.

    Images are (samples, channels, height, width), as uint8 or as float32 in [0, 1]. Labels are
    integers or text. Without a test split the harness makes a fixed, stratified one.
    """

    train_images: Array
    train_labels: Array
    test_images: Array | None = None
    test_labels: Array | None = None
    stands_for: str = ""  # the public data set that this is, or is a part of: "mnist"
    note: str = ""  # what a reader of the tables should know
