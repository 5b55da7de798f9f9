"""The units of work. They carry all that a worker needs but the base images."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from bench_core.data.names import Recipe
from bench_core.files import digest
from bench_core.registry.signature import Signature
from bench_core.registry.sources import OURS, Code


@dataclass(frozen=True)
class Stage:
    """A component with its parameters."""

    name: str
    role: str  # extractor, encoder or classifier
    code: Code
    signature: Signature
    given: dict[str, Any]  # the parameters that replace defaults

    @cached_property
    def values(self) -> dict[str, Any]:
        return {name: p.default for name, p in self.signature.parameters.items()} | self.given

    @cached_property
    def at_test(self) -> dict[str, Any]:
        """The values to set on the fitted stage. A default that is an object is already there."""
        return {
            name: self.values[name]
            for name, p in self.signature.parameters.items()
            if p.at_test and (name in self.given or not p.opaque)
        }

    def ingredients(self, device: str, fit_only: bool = False) -> dict[str, str]:
        """All that decides its output, or only all that decides its fit."""
        values = {k: v for k, v in self.values.items() if not (fit_only and k in self.at_test)}
        for name, parameter in self.signature.parameters.items():
            if parameter.opaque and name in self.given and values.get(name, "") is None:
                values[name] = "set to None"  # a plain None stands for its default
        if "device" in self.signature.supplied:
            values["device"] = device
        return {
            f"class of {self.name}": f"{self.code.module}:{self.code.attribute}",
            **{f"{self.name}.{name}": repr(value) for name, value in values.items()},
            **self.code.ingredients,
        }


Chain = tuple[Stage, ...]


@dataclass(frozen=True)
class Evaluation:
    """One record to make."""

    key: str
    test: Recipe
    ingredients: dict[str, str]  # what the key is the digest of


@dataclass(frozen=True)
class Task:
    """One fit, and its evaluations."""

    model: str
    candidates: dict[str, Chain]  # by their swept values; of several, validation chooses one
    train: Recipe
    size: int
    seed: int
    device: str
    fit_key: str  # of the training images
    forced_run: str  # if set, no fit of another run may be reused
    evaluations: tuple[Evaluation, ...]
    folder: str = field(default_factory=os.getcwd)  # the working folder of the run

    @property
    def keys(self) -> list[str]:
        return [evaluation.key for evaluation in self.evaluations]

    @property
    def bases(self) -> set[str]:
        return {self.train.base, *(evaluation.test.base for evaluation in self.evaluations)}

    @cached_property
    def codes(self) -> dict[str, Code]:
        return {stage.code.key: stage.code for chain in self.candidates.values() for stage in chain}

    @cached_property
    def guest(self) -> str:
        """A digest of its code that is not Spikegrid's own, or "" if there is none."""
        sources = (item for code in self.codes.values() for item in code.digests.items())
        theirs = sorted({item for item in sources if not item[0].startswith(OURS)})
        return digest(theirs) if theirs else ""

    def __str__(self) -> str:
        return f"{self.model} on {self.size:,} of {self.train.name}, seed {self.seed}"
