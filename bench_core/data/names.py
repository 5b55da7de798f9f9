"""Reads data set names such as ``mnist+rot+bg``, ``./digits.csv+noise@0.2`` or ``basic,bg``."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bench_core.data.base import Base, dataset_names, load_base
from bench_core.errors import MissingDataError, UserError, unknown
from bench_core.hooks import Variant
from bench_core.registry.catalog import Catalog
from bench_core.registry.sources import Code
from bench_core.registry.targets import resolve

BASIC = "basic"


@dataclass(frozen=True)
class Step:
    """One variant at one level."""

    name: str
    level: float | None
    code: Code

    def __str__(self) -> str:
        return self.name if self.level is None else f"{self.name}@{self.level!r}"


@dataclass(frozen=True)
class Recipe:
    """How to make a named set from a base."""

    name: str
    short: str  # the name without the base
    base: str  # Base.key
    shares: tuple[tuple[Step, ...], ...]  # equal parts of a mixture, each a series of variants
    damage: tuple[Step, ...]  # variants that act on spikes

    @cached_property
    def steps(self) -> list[Step]:
        return [step for share in (*self.shares, self.damage) for step in share]

    def ingredients(self, role: str) -> dict[str, str]:
        """Its part of a result's key, but for the images."""
        series = ",".join("+".join(map(str, share)) for share in (*self.shares, self.damage))
        made_by = {k: v for step in self.steps for k, v in step.code.ingredients.items()}
        return {f"{role} variant": series, **made_by}


class Library:
    """Resolves the names of one run, loading each base once.

    `defaults` are the candidates for the base of a bare variant: the first that is on the machine.
    """

    def __init__(self, catalog: Catalog, defaults: list[str], download: bool = False) -> None:
        self.catalog, self.defaults, self.download = catalog, defaults, download
        self.bases: dict[str, Base] = {}  # by name
        self.base_of: dict[str, Base] = {}  # by recipe name
        self.missing: list[str] = []  # the preferred bases that are not on the machine

    def recipe(self, text: str) -> Recipe:
        base_name, variants = self._split(text.strip())
        parsed = [
            [self._step(word.strip()) for word in share.split("+") if word.strip() != BASIC]
            for share in variants.split(",")
        ]
        shares = [tuple(s for s in share if not self.variant(s).spikes) for share in parsed]
        damage = tuple(step for share in parsed for step in share if self.variant(step).spikes)
        if damage and len(shares) > 1:
            raise UserError(f"{damage[0].name} acts on spikes, and cannot be mixed as in {text!r}.")
        base = self._load(base_name) if base_name else self._default
        short = "".join(variants.split()).removeprefix(f"{BASIC}+")
        name = base.name if short == BASIC else f"{base.name}+{short}"
        self.base_of[name] = base
        return Recipe(name, short, base.key, tuple(shares), damage)

    def variant(self, step: Step) -> Variant:
        return self.catalog.find(step.name, "variant").item

    def _split(self, text: str) -> tuple[str, str]:
        """The base, if the text names one, and its variants. A path may itself hold a plus."""
        bases, variants = dataset_names(self.catalog), [BASIC, *self.catalog.names("variant")]
        head, _, tail = text.partition("+")
        if head in bases:
            return head, tail or BASIC
        if not head or head.split(",")[0].split("@")[0].strip() in variants:
            return "", text.removeprefix("+") or BASIC
        words = text.split("+")
        for cut in range(len(words), 0, -1):
            if Path(path := "+".join(words[:cut])).expanduser().exists():
                return path, "+".join(words[cut:]) or BASIC
        hint = f"There is no such file or folder either. {self.catalog.hint()}"
        raise unknown("data set or variant", head, bases + variants, hint)

    def _step(self, word: str) -> Step:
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
        return Step(name, level, resolve(variant.target))

    def _load(self, name: str) -> Base:
        if name not in self.bases:
            self.bases[name] = load_base(name, self.catalog, self.download)
        return self.bases[name]

    @cached_property
    def _default(self) -> Base:
        for name in self.defaults[:-1]:
            try:
                return self._load(name)
            except MissingDataError:
                self.missing.append(name)
        return self._load(self.defaults[-1])
