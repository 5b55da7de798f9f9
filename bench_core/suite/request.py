"""A suite together with the changes that a user asks for."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, time
from pathlib import Path
from typing import Any

import numpy as np

from bench_core.errors import UserError
from bench_core.registry.catalog import Catalog
from bench_core.suite.load import NamedSuite, load_suite
from bench_core.suite.validation import validated_suite


@dataclass(frozen=True, kw_only=True)
class Request:
    """What to run. `bench_core.run` documents the fields."""

    suite: str | Path | None = None
    models: Sequence[Any] = ()
    add_models: Sequence[Any] = ()
    data: Any = None  # a name, a path, or the data itself
    read: Mapping[str, Any] = field(default_factory=dict)
    allow_overlap: bool = False
    train: Sequence[str] = ()
    test: Sequence[str] = ()
    sizes: Sequence[int | str] = ()
    seeds: int | None = None
    first_seed: int = 0
    set: Mapping[str, Any] = field(default_factory=dict)
    select: bool = False
    plugins: Sequence[str | Path] = ()
    slurm: Mapping[str, Any] = field(default_factory=dict)
    device: str = "cpu"
    threads: int = 1
    download: bool = False
    force: bool = False

    def __post_init__(self) -> None:
        for name in ("models", "add_models", "train", "test", "sizes", "plugins"):
            value = getattr(self, name)
            is_sequence = isinstance(value, list | tuple | range | np.ndarray)
            object.__setattr__(self, name, list(value) if is_sequence else [value])
        for name in ("set", "read"):
            values = {key: _plain(key, value) for key, value in getattr(self, name).items()}
            object.__setattr__(self, name, values)

    @property
    def holds_data(self) -> bool:
        """Whether `data` holds the samples themselves, and is not a name or a path."""
        return not isinstance(self.data, str | Path | None)

    def open(self) -> tuple[NamedSuite, Catalog]:
        """Returns the suite with the requested changes, and the catalog of its plugins."""
        if not 0 <= self.first_seed < 2**31:
            raise UserError(f"The first seed must be from 0 to 2^31 - 1, not {self.first_seed}.")
        if self.threads < 1:
            raise UserError(f"--threads must be at least 1, not {self.threads}.")
        catalog = Catalog(self.plugins)
        named = load_suite(None if self.suite is None else str(self.suite), catalog)
        if named.suite.plugins:
            catalog = Catalog([*self.plugins, *named.suite.plugins])
        changes: dict[str, Any] = {
            "data": str(self.data) if isinstance(self.data, str | Path) else None,
            "read": named.suite.read | dict(self.read),
            "allow_overlap": self.allow_overlap or None,
            "train": list(self.train),
            "test": list(self.test),
            "pairs": "all" if self.test else None,
            "sizes": _plain("sizes", list(self.sizes)),
            "seeds": _plain("seeds", self.seeds),
            "select": self.select or None,
            "slurm": named.suite.slurm.model_dump() | dict(self.slurm),
        }
        changes = {
            key: value for key, value in changes.items() if value is not None and value != []
        }
        valid = validated_suite(changes, "Options")
        suite = named.suite.model_copy(update={key: getattr(valid, key) for key in changes})
        return replace(named, suite=suite), catalog


def _plain(name: str, value: Any) -> Any:
    """Returns a setting in Python's own types, so that it can be hashed and shown in a table."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, tuple):
        return tuple(_plain(name, each) for each in value)
    if isinstance(value, list | range):
        return [_plain(name, each) for each in value]
    if isinstance(value, dict):
        return {key: _plain(name, each) for key, each in value.items()}
    if isinstance(value, Path):
        return str(value)
    if value is None or isinstance(value, int | float | str):
        return value
    raise UserError(
        f"{name} cannot be set to a {type(value).__name__}: settings are numbers, text and lists. "
        "Pass a model object that was made with it."
    )


def parse_settings(texts: Sequence[str]) -> dict[str, list[Any]]:
    """Reads texts such as `name=1,2,3`. A value that is not valid TOML is taken as text."""
    settings: dict[str, list[Any]] = {}
    for text in texts:
        name, _, values = (part.strip() for part in text.partition("="))
        if not name or not values.strip(", "):
            raise UserError(f"Write {text!r} as NAME=VALUE, such as csnn.tempotron.epochs=20.")
        parsed = _toml(values) or [_word(word) for word in values.split(",") if word.strip()]
        if settings.setdefault(name, parsed) != parsed:
            raise UserError(f"{name} is set twice. For a sweep, write its values as one list: 1,2.")
    return settings


def parse_options(texts: Sequence[str]) -> dict[str, Any]:
    """Reads texts such as `name=value`. Several values with commas between them give one list."""
    settings = parse_settings(texts).items()
    return {name: values[0] if len(values) == 1 else values for name, values in settings}


def _toml(values: str) -> list[Any]:
    """Returns the items of a TOML list without its brackets, or none if it is not valid."""
    try:
        items = tomllib.loads(f"values = [{values}]")["values"]
    except tomllib.TOMLDecodeError:
        return []
    # 2024-05-01 is the name of a folder more often than a date, and settings cannot hold dates.
    return [] if any(isinstance(item, date | time) for item in items) else items


def _word(text: str) -> Any:
    word = text.strip()
    if parsed := _toml(word):
        return parsed[0]
    try:
        return float(word)  # such as .5
    except ValueError:
        return {"None": None, "True": True, "False": False}.get(word, word)
