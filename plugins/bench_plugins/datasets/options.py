"""The options with which users describe their data, as in ``--read NAME=VALUE``."""

import re
from collections.abc import Collection
from dataclasses import dataclass, fields
from typing import Annotated, Literal, TypeAlias

from annotated_types import Gt
from pydantic import BeforeValidator

from bench_core.sdk import UserError

TimeUnit: TypeAlias = Literal["s", "ms", "us"]

# The options that apply to each kind of data. A reader refuses all others.
PIXEL_OPTIONS = ("resize", "transpose", "pixel_range")
SPIKE_OPTIONS = ("window_ms", "time_unit", "columns", "shape")
LABEL_OPTIONS = ("label_column", "group_column", "split_column", "test_split")
ARRAY_OPTIONS = (*LABEL_OPTIONS, "shape", "channels", "data_array")
FOLDER_OPTIONS = (*LABEL_OPTIONS, "class_level", "label_file")


def _sides(value: object) -> object:
    """Lets users write 32x32 for 32,32, and one number for a single side."""
    if isinstance(value, str):
        return re.split(r"\s*[x×,]\s*", value)
    return (value,) if isinstance(value, int) else value


def _size(value: object) -> object:
    return (value, value) if isinstance(value, int) else _sides(value)


@dataclass(frozen=True, kw_only=True)
class WindowOption:
    """The one option of the public data sets of spikes."""

    window_ms: Annotated[
        Annotated[float, Gt(0)] | None, "The length of a sample. Later spikes are left out."
    ] = None


@dataclass(frozen=True, kw_only=True)
class ReadOptions(WindowOption):
    """The options for users' own data. Most data needs none of them."""

    label_column: Annotated[
        str | int | None,
        "The column or array that holds the labels: its name, or a column's number from 1.",
    ] = None
    group_column: Annotated[
        str | int | None,
        "The column or array that says what each sample comes from, such as its speaker.",
    ] = None
    split_column: Annotated[
        str | int | None, "The column of a table that says which split each sample belongs to."
    ] = None
    data_array: Annotated[str | None, "The array of an .npz file that holds the samples."] = None
    label_file: Annotated[
        str | None, "The table of file names and labels, as a path inside the data's folder."
    ] = None
    class_level: Annotated[
        int | None, "Which of several nested folders names the class. The outermost is 1."
    ] = None
    test_split: Annotated[
        Literal["test", "validation", "none"],
        "The split to test on. With none, a part of the training split is held out.",
    ] = "test"
    shape: Annotated[
        tuple[int, ...] | None,
        BeforeValidator(_sides),
        "The shape of one stored image, such as 32,32,3, or of the sensor that gave the spikes.",
    ] = None
    channels: Annotated[
        Literal["first", "last"] | None, "Which axis of a stored image holds its channels."
    ] = None
    transpose: Annotated[
        bool | None, "Whether images are stored column by column, as EMNIST's are."
    ] = None
    pixel_range: Annotated[
        tuple[float, float] | None, "The stored values of black and white, such as -1,1."
    ] = None
    resize: Annotated[
        tuple[int, int] | None,
        BeforeValidator(_size),
        "The height and width to stretch every image to, such as 32,32.",
    ] = None
    background: Annotated[
        Literal["black", "white"], "The colour that shows through transparent pictures."
    ] = "black"
    time_unit: Annotated[TimeUnit | None, "The unit of the spike times in the files."] = None
    columns: Annotated[
        str | tuple[str, ...] | None,
        "What the columns of a plain array of events hold, such as xypt, or tx for time and input.",
    ] = None

    def __post_init__(self) -> None:
        for name in ("shape", "resize"):
            sides = getattr(self, name)
            if sides is not None and min(sides, default=0) < 1:
                raise UserError(f"The option {name} needs sides of at least 1, not {sides}.")
        if self.class_level is not None and self.class_level < 1:
            raise UserError(f"The option class_level counts from 1, not {self.class_level}.")
        if self.pixel_range and not -float("inf") < self.pixel_range[0] < self.pixel_range[1]:
            raise UserError(
                f"The option pixel_range needs the lower value first, not {self.pixel_range}."
            )

    def refuse_all_but(self, usable: Collection[str], what: str) -> None:
        """Raises `UserError` if an option was set that would have no effect on `what`."""
        for field in fields(self):
            if field.name not in usable and getattr(self, field.name) != field.default:
                raise UserError(f"The option {field.name} does not apply to {what}. Leave it out.")
