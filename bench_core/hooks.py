"""The hooks that a plugin implements, and the descriptors that they return.

Hooks only register. A descriptor names its code as ``"module:Name"``, which is imported when a
run needs it, so listing every plugin imports nothing heavy.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pluggy

hookspec = pluggy.HookspecMarker("spikegrid")
hookimpl = pluggy.HookimplMarker("spikegrid")


@dataclass(frozen=True)
class Citation:
    """A publication, with what a BibTeX entry needs."""

    key: str
    authors: tuple[str, ...]  # each "Family, Given"
    title: str
    venue: str
    year: int
    journal: bool = False  # else conference proceedings

    def __str__(self) -> str:
        names = [author.split(",")[0] for author in self.authors]
        who = f"{names[0]} et al." if len(names) > 2 else " and ".join(names)
        return f"{who} {self.year}"


@dataclass(frozen=True)
class Component:
    """A data set, encoder, extractor or classifier. `target` is a class, or names one.

    A data set's class has ``load(location: Path) -> Splits`` and, if it can be downloaded,
    ``fetch(location: Path)``. The other kinds follow the protocols of `bench_core.sdk`.
    """

    name: str
    summary: str
    target: str | type
    citation: Citation | None = None


@dataclass(frozen=True)
class Variant:
    """A change to a data set: a function ``(data, rng)``, or ``(data, rng, level)``.

    It maps a batch of `Images` to `Images` of the same shape, with randomness from `rng` alone.
    With `spikes` it maps the first spike code in a model's chain instead, in test sets only.
    """

    name: str
    summary: str
    target: Any
    citation: Citation | None = None
    level: float | None = None  # the default, if it takes one; users write NAME@LEVEL
    level_name: str = ""  # what the level measures, as an axis label: "Spike jitter (ms)"
    max_level: float = float("inf")
    spikes: bool = False
    caveat: str = ""  # how it differs from the published data of that name


@dataclass(frozen=True)
class Model:
    """A chain of registered components that ends in a classifier.

    `params` maps ``"stage.parameter"`` to a value that replaces the component's default.
    """

    name: str
    summary: str
    chain: tuple[str, ...]
    params: Mapping[str, Any] = field(default_factory=dict)
    citation: Citation | None = None


@dataclass(frozen=True)
class SuiteFile:
    """A suite, as a TOML file."""

    name: str
    summary: str
    path: Path
    citation: Citation | None = None


class Hooks:
    """Every hook. A plugin implements any of them as functions marked with `hookimpl`."""

    @hookspec
    def bench_datasets(self) -> Iterable[Component]:
        """Base data sets."""
        return ()

    @hookspec
    def bench_variants(self) -> Iterable[Variant]:
        """Changes that apply to any image data set, as in ``mnist+bg``."""
        return ()

    @hookspec
    def bench_extractors(self) -> Iterable[Component]:
        """Stages that turn images or features into features."""
        return ()

    @hookspec
    def bench_encoders(self) -> Iterable[Component]:
        """Stages that turn features into spikes."""
        return ()

    @hookspec
    def bench_classifiers(self) -> Iterable[Component]:
        """Stages that give labels."""
        return ()

    @hookspec
    def bench_models(self) -> Iterable[Model]:
        """Named chains of stages."""
        return ()

    @hookspec
    def bench_suites(self) -> Iterable[SuiteFile]:
        """Grids of models and data, with their reports' layout and published figures."""
        return ()
