"""Lays out the model × training set × size × seed × test set grid, and keys each cell."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache

from bench_core.data.base import Base, dataset_names
from bench_core.data.names import Library, Recipe
from bench_core.data.subsets import training_order
from bench_core.errors import UserError
from bench_core.files import digest
from bench_core.plan.sweeps import Competitor, competitors
from bench_core.plan.tasks import Evaluation, Task
from bench_core.sdk import Features
from bench_core.store.results import RunInfo, SetInfo
from bench_core.store.runs import PlannedCell, Run
from bench_core.suite.load import NamedSuite
from bench_core.suite.request import Request
from bench_core.suite.schema import Slurm

METHOD = "1"  # raise it when the harness itself changes what a cell computes
MAX_CELLS = 1_000_000


@dataclass(frozen=True)
class Plan:
    """Every cell of a run, and the tasks that would fill them all."""

    run: Run
    tasks: list[Task]
    bases: dict[str, Base]  # by key
    slurm: Slurm


def make_plan(request: Request) -> Plan:
    named, catalog = request.open()
    suite = named.suite
    models = competitors(suite, request, catalog)
    library = Library(catalog, suite.data, request.download)
    trains, tests = (
        list({recipe.name: recipe for recipe in map(library.recipe, names)}.values())
        for names in (suite.train, suite.test or suite.train)
    )
    for train in trains:
        if train.damage:
            raise UserError(f"{train.damage[0].name} acts on spikes, and is for test sets only.")
    if suite.pairs == "matched":
        tests = trains
    count = suite.seeds * len(trains) * len(tests) * len(suite.sizes) * len(models)
    if count > MAX_CELLS:
        raise UserError(f"This grid has {count:,} cells. The limit is {MAX_CELLS:,}.")
    grid = _Grid(named, request, library)
    for model in models:
        for train in trains:
            grid.add(model, train, [train] if suite.pairs == "matched" else tests)
    sets = {recipe.name: _set_info(recipe, library) for recipe in (*trains, *tests)}
    info = RunInfo(
        suite=named.name,
        title=suite.title or named.name,
        layout=suite.report,
        models=[model.info for model in models],
        sets=list(sets.values()),
        citation=named.citation,
    )
    sources = {
        model.info.label: {
            path: stage.code.digests[module]
            for stage in next(iter(model.candidates.values()))
            for module, path in stage.code.paths.items()
        }
        for model in models
    }
    bases = {base.key: base for base in library.bases.values()}
    return Plan(Run(info=info, cells=grid.cells, sources=sources), grid.tasks, bases, suite.slurm)


def _set_info(recipe: Recipe, library: Library) -> SetInfo:
    base = library.base_of[recipe.name]
    variants = [library.variant(step) for step in recipe.steps]
    graded = len(recipe.shares) == len(variants) == 1 and recipe.steps[0].level is not None
    caveats = [variant.caveat for variant in variants if variant.caveat]
    return SetInfo(
        name=recipe.name,
        base=base.name,
        short=recipe.short,
        stands_for=base.stands_for,
        variant=variants[0].name if graded else recipe.short,
        level=recipe.steps[0].level if graded else None,
        level_name=variants[0].level_name if graded else "",
        classes=list(base.classes),
        notes=list(dict.fromkeys([*base.notes, *caveats])),
        citation=base.citation,
    )


class _Grid:
    def __init__(self, named: NamedSuite, request: Request, library: Library) -> None:
        self.suite, self.request, self.library = named.suite, request, library
        self.cells: list[PlannedCell] = []
        self.tasks: list[Task] = []
        self.forced_run = uuid.uuid4().hex if request.force else ""
        self.order = lru_cache(maxsize=64)(
            lambda base, seed: training_order(base.labels["train"], seed)
        )
        self.subset_digest = cache(self._subset_digest)

    def add(self, model: Competitor, train: Recipe, tests: list[Recipe]) -> None:
        base, request = self.library.base_of[train.name], self.request
        fixed = {"harness method": METHOD, **train.ingredients("training")}
        for index, chain in enumerate(model.candidates.values()):
            prefix = f"candidate {index + 1}: " if index else ""
            fixed[f"{prefix}chain"] = " → ".join(stage.name for stage in chain)
            for stage in chain:
                fixed |= {prefix + k: v for k, v in stage.ingredients(request.device).items()}
        scored = [(t, self._test_ingredients(t), self._mismatch(model, base, t)) for t in tests]
        seeds = min(self.suite.seeds, model.spec.max_seeds or self.suite.seeds)
        for size, refusal in self._sizes(model, base):
            for seed in range(request.first_seed, request.first_seed + seeds):
                images = "" if refusal else self.subset_digest(base, size, seed)
                evaluations = []
                for test, about, mismatch in scored:
                    what = fixed | about | {"training images": images, "seed": str(seed)}
                    key = "" if refusal or mismatch else digest(what)
                    place = (model.info.label, train.name, test.name, size, seed)
                    self.cells.append(PlannedCell(*place, key, refusal or mismatch))
                    evaluations += [Evaluation(key, test, what)] if key else []
                if evaluations:
                    fit_key = digest(METHOD, images, train.ingredients(""), seed)
                    fit = (model.info.label, model.candidates, train, size, seed, request.device)
                    self.tasks.append(Task(*fit, fit_key, self.forced_run, tuple(evaluations)))

    def _sizes(self, model: Competitor, base: Base) -> Iterator[tuple[int, str]]:
        """Each size, with the reason to skip it if there is one."""
        have, classes = len(base.labels["train"]), int(base.labels["train"].max()) + 1
        asked = self.suite.sizes if self.request.sizes else model.spec.sizes or self.suite.sizes
        sizes = [have if size == "all" else size for size in asked]
        if self.suite.shrink or "sizes" not in self.suite.model_fields_set:
            sizes = [min(size, have) for size in sizes]
        for size in dict.fromkeys(sizes):
            if size > have:
                yield size, f"{base.name} has {have:,} training images{self._remedy(base)}"
            elif size < classes:
                yield size, f"{base.name} has {classes} classes, and each needs an image"
            else:
                yield size, ""

    def _remedy(self, base: Base) -> str:
        missing, catalog = self.library.missing, self.library.catalog
        if missing:
            return f"; `bench data fetch {missing[0]}` gets the full set"
        partial = base.stands_for not in ("", base.name) and base.name in dataset_names(catalog)
        return f"; `--data {base.stands_for} --download` uses the full set" if partial else ""

    def _subset_digest(self, base: Base, size: int, seed: int) -> str:
        rows = self.order(base, seed)[:size]
        return digest(rows, base.images["train"][rows], base.labels["train"][rows])

    def _test_ingredients(self, test: Recipe) -> dict[str, str]:
        images = self.library.base_of[test.name].digests["test"]
        return test.ingredients("test") | {"test images": images}

    def _mismatch(self, model: Competitor, base: Base, test: Recipe) -> str:
        other = self.library.base_of[test.name]
        if (base.image_shape, base.classes) != (other.image_shape, other.classes):
            return f"{base.name} and {other.name} differ in image size or classes"
        chain = next(iter(model.candidates.values()))
        if test.damage and all(issubclass(s.signature.gives, Features) for s in chain[:-1]):
            return f"{model.info.name} has no encoder stage whose spikes could be damaged"
        return ""
