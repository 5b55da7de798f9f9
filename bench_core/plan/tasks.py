"""The units of work. A task holds all that a worker needs, except the samples."""

import os
from collections.abc import Container
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from bench_core.data.names import DataSpec
from bench_core.files import digest
from bench_core.identity.sources import SourceBundle
from bench_core.model.observe import Meters
from bench_core.model.stage import Chain
from bench_core.store.paths import log_path

HEAVY_LIBRARIES = ("torch", "brian2", "sklearn")


@dataclass(frozen=True)
class Evaluation:
    """One record to make: a fit on one test set."""

    key: str
    test: DataSpec
    key_parts: dict[str, str]  # the key is the digest of these
    at_test: tuple[dict[str, Any], ...] | None  # for each stage; None uses the chosen candidate's


@dataclass(frozen=True)
class Resources:
    """What a worker needs for a task."""

    device: str = "cpu"  # "cuda" only if one of the task's stages can use it
    threads: int = 1


@dataclass(frozen=True)
class Folders:
    """Where a task's files are. An executor changes this for a machine that has them elsewhere."""

    datasets: dict[str, Path]  # by key
    results: Path  # for the stored model and the output
    working: str = field(default_factory=os.getcwd)


@dataclass(frozen=True)
class Task:
    """One fit, which is made unless it is stored, and its evaluations."""

    model: str
    candidates: dict[str, Chain]  # by swept values; if there are several, validation chooses one
    train: DataSpec
    size: int  # 0 if the model was trained elsewhere
    seed: int
    resources: Resources
    samples_key: str  # of the training samples and the seed
    fit_key: str
    forced_run: str  # if set, nothing from another run may be reused
    evaluations: tuple[Evaluation, ...]
    meters: Meters
    folders: Folders
    harness: str  # the digest of the harness that planned it

    @property
    def model_name(self) -> str:
        """The model's name without its swept values."""
        return self.model.partition("[")[0]

    @property
    def keys(self) -> list[str]:
        return [evaluation.key for evaluation in self.evaluations]

    def without(self, keys: Container[str]) -> Self:
        """Returns the task without the evaluations that have these keys."""
        kept = tuple(each for each in self.evaluations if each.key not in keys)
        return self if len(kept) == len(self.evaluations) else replace(self, evaluations=kept)

    @property
    def dataset_keys(self) -> set[str]:
        return {self.train.dataset_key, *(each.test.dataset_key for each in self.evaluations)}

    @cached_property
    def bundles(self) -> list[SourceBundle]:
        """The code of its stages."""
        stages = (stage for chain in self.candidates.values() for stage in chain)
        return list({stage.bundle.key: stage.bundle for stage in stages}.values())

    @cached_property
    def libraries(self) -> dict[str, str]:
        """The versions of the libraries that its stages import."""
        bundles = (each for bundle in self.bundles for each in bundle.with_wrapper)
        return {name: version for each in bundles for name, version in each.libraries.items()}

    @cached_property
    def user_code_digest(self) -> str:
        """A digest of its stages' code that is not Spikegrid's own, or "" if there is none."""
        keys = sorted(bundle.key for bundle in self.bundles if not bundle.is_built_in)
        return digest(keys) if keys else ""

    @cached_property
    def worker_group(self) -> tuple[str, ...]:
        """The group of tasks that may share a worker with this one.

        A user's code may change a library's global settings, and a heavy library would count
        towards the memory of a model that does not use it.
        """
        heavy = (name for name in HEAVY_LIBRARIES if name in self.libraries)
        return self.user_code_digest, repr(self.resources), *heavy

    @property
    def log(self) -> Path:
        return log_path(self.folders.results, self.model, self.size, self.seed, self.fit_key)

    def __str__(self) -> str:
        if not self.size:
            return f"{self.model} on {self.train.name}"
        return f"{self.model} on {self.size:,} of {self.train.name}, seed {self.seed}"
