"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option
from typer.models import OptionInfo


def option(name: str, metavar: str, text: str) -> OptionInfo:
    """Declares an option that takes a value. `metavar` stands for the value in the help."""
    return Option(name, metavar=metavar, help=text)


Texts = list[str] | None
ResultsFolder = Annotated[Path, option("--results", "DIR", "The results folder.")]
ReportsFolder = Annotated[Path, option("--reports", "DIR", "The reports folder.")]
Plugins = Annotated[
    list[Path] | None, option("--plugin", "FILE.py", "Load a plugin from a file. Repeatable.")
]
Settings = Annotated[
    Texts,
    option(
        "--set",
        "NAME=VALUE",
        "Set the parameter [model.][stage.]parameter. Several values with commas between them "
        "make a sweep. Repeatable.",
    ),
]
ReadOptions = Annotated[
    Texts,
    option(
        "--read",
        "NAME=VALUE",
        "Give an option to the data's reader, such as label_column=digit. Repeatable.",
    ),
]
