"""Reads data set names such as ``mnist+rot+bg``, ``./digits.csv+noise@0.2`` or ``basic,bg``."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bench_core.data.readers import NamedDataset, Readers, dataset_names
from bench_core.errors import MissingDataError, UserError, unknown
from bench_core.identity.sources import SourceBundle
from bench_core.identity.targets import resolve

BASIC = "basic"


@dataclass(frozen=True)
class AppliedVariant:
    """One variant at one level."""

    name: str
    level: float | None
    bundle: SourceBundle
    spikes: bool  # it changes spikes, and not images

    def __str__(self) -> str:
        return self.name if self.level is None else f"{self.name}@{self.level!r}"


@dataclass(frozen=True)
class DataSpec:
    """Describes how a training set or a test set is made from a data set.

    `mixture` has one series of variants for each equal share of the samples. For example,
    ``basic,rot+bg`` leaves one half unchanged, and applies `rot` and then `bg` to the other half.
    """

    name: str
    short: str  # the name without that of the data set
    dataset_key: str
    mixture: tuple[tuple[AppliedVariant, ...], ...]

    @cached_property
    def variants(self) -> list[AppliedVariant]:
        return [variant for share in self.mixture for variant in share]

    def key_parts(self, role: str) -> dict[str, str]:
        """Returns the parts of a result's key that describe the variants."""
        shares = ["+".join(map(str, share)) for share in self.mixture]
        parts = {f"{role} variant": ",".join(shares)}
        for variant in self.variants:
            bundle = variant.bundle
            parts[f"function of {variant.name}"] = f"{bundle.module}:{bundle.attribute}"
            for name, value in bundle.key_parts.items():
                parts[f"{name} in {variant.name}"] = value
        return parts


class DatasetResolver:
    """Resolves the data set names of one run, and opens each data set once.

    A variant without a data set, such as `bg`, applies to the default data set. That is the first
    of `defaults` that is on this machine. Each of them is a name, a path or an object with the
    data.
    """

    def __init__(self, readers: Readers, defaults: list[object]) -> None:
        self.readers, self.catalog, self.defaults = readers, readers.catalog, defaults
        self.opened: dict[str, NamedDataset] = {}  # by their own names
        self.source_of: dict[str, NamedDataset] = {}  # by DataSpec.name
        self.missing: list[str] = []  # the preferred data sets that are not on the machine

    def spec(self, text: str) -> DataSpec:
        """Returns the training set or test set that the text names."""
        dataset_name, variants = self._split(text.strip())
        mixture = tuple(self._series(share) for share in variants.split(","))
        source = self._open(dataset_name) if dataset_name else self._default
        short = "".join(variants.split()).removeprefix(f"{BASIC}+")
        name = source.name if short == BASIC else f"{source.name}+{short}"
        spec = DataSpec(name, short, source.dataset.key, mixture)
        for variant in spec.variants:
            if not variant.spikes and source.dataset.spec.kind != "images":
                raise UserError(
                    f"The variant {variant.name} changes images, and {source.name} holds spikes. "
                    "Choose other sets with --train and --test."
                )
        self.source_of[name] = source
        return spec

    def _split(self, text: str) -> tuple[str, str]:
        """Splits the text into a data set, or "", and its variants. A path may contain a plus."""
        names, variants = dataset_names(self.catalog), [BASIC, *self.catalog.names("variant")]
        head, _, tail = text.partition("+")
        if head in names:
            return head, tail or BASIC
        if not head or head.split(",")[0].split("@")[0].strip() in variants:
            return "", text.removeprefix("+") or BASIC
        words = text.split("+")
        for cut in range(len(words), 0, -1):
            if Path(path := "+".join(words[:cut])).expanduser().exists():
                return path, "+".join(words[cut:]) or BASIC
        hint = f"There is no such file or folder either. {self.catalog.hint()}"
        raise unknown("data set or variant", head, names + variants, hint)

    def _series(self, text: str) -> tuple[AppliedVariant, ...]:
        words = [word.strip() for word in text.split("+")]
        return tuple(self._variant(word) for word in words if word != BASIC)

    def _variant(self, word: str) -> AppliedVariant:
        name, at, number = word.partition("@")
        variant = self.catalog.find(name, "variant").item
        level = variant.level
        if at and level is None:
            raise UserError(f"The variant {name} takes no level, so {word!r} means nothing.")
        if at:
            try:
                level = float(number)
            except ValueError:
                level = math.nan
            if not (0 <= level <= variant.max_level and math.isfinite(level)):
                raise UserError(
                    f"The level in {word!r} must be a number from 0 to {variant.max_level:g}."
                )
        return AppliedVariant(name, level, resolve(variant.target), variant.spikes)

    def _open(self, data: object) -> NamedDataset:
        if isinstance(data, str) and data in self.opened:
            return self.opened[data]
        source = self.readers.open(data) if isinstance(data, str) else self.readers.take(data)
        self.opened[source.name] = source
        return source

    @cached_property
    def _default(self) -> NamedDataset:
        for name in self.defaults[:-1]:
            try:
                return self._open(name)
            except MissingDataError:
                self.missing.append(str(name))
        return self._open(self.defaults[-1])
