"""Turns a request into a plan. It resolves all names, checks all parameters and keys each cell."""

import logging
import os
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from bench_core.data.names import DatasetResolver, DataSpec
from bench_core.data.readers import NamedDataset, Readers
from bench_core.data.storage import KINDS
from bench_core.errors import UserError
from bench_core.identity.inputs import Checker, Inputs
from bench_core.identity.keys import harness_digest
from bench_core.identity.sources import SourceBundle
from bench_core.model.storing import keep_code
from bench_core.plan.grid import Grid
from bench_core.plan.sweeps import competitors, definitions
from bench_core.plan.tasks import Folders, Task
from bench_core.registry.catalog import Catalog
from bench_core.store.folder import Store
from bench_core.store.results import RunInfo, SetInfo
from bench_core.store.runs import Run
from bench_core.suite.request import Request
from bench_core.suite.schema import Slurm

MAX_CELLS = 1_000_000
log = logging.getLogger("spikegrid")


@dataclass(frozen=True)
class Plan:
    """Every cell of a run, and the tasks that would compute them all."""

    run: Run
    tasks: list[Task]
    datasets: list[NamedDataset]
    slurm: Slurm
    catalog: Catalog
    checker: Checker


def make_plan(request: Request, store: Store) -> Plan:
    """Plans the run. Bad input raises `UserError` here, before any model is fitted."""
    named, catalog = request.open()
    suite = named.suite
    defined = definitions(suite, request, catalog)
    forced_run = uuid.uuid4().hex if request.force else ""
    readers = Readers(catalog, suite.read, request.download, forced_run)
    resolver = DatasetResolver(readers, [request.data] if request.holds_data else [*suite.data])
    trains = _distinct(map(resolver.spec, suite.train))
    is_matched = suite.pairs == "matched"
    if is_matched and suite.test:
        log.warning('The suite\'s `test` has no effect, because it has pairs = "matched".')
    tests = _distinct(map(resolver.spec, suite.test)) if suite.test and not is_matched else trains
    readers.refuse_unused_options()
    kind = KINDS[resolver.source_of[trains[0].name].dataset.spec.kind]
    models = competitors(defined, suite, request, catalog, kind)
    count = suite.seeds * len(trains) * len(tests) * len(suite.sizes) * len(models)
    if count > MAX_CELLS:
        raise UserError(f"This grid has {count:,} cells. The limit is {MAX_CELLS:,}.")

    datasets = list(resolver.opened.values())
    dataset_folders = {source.dataset.key: source.dataset.folder for source in datasets}
    grid = Grid(suite, request, resolver, Folders(dataset_folders, store.folder.absolute()))
    for model in models:
        for train in trains:
            grid.add(model, train, [train] if is_matched else tests)

    info = RunInfo(
        suite=store.suite_name(named.name, named.file),
        file=store.relative(named.file) if named.file else "",
        title=suite.title or named.name,
        layout=suite.report,
        models=[model.info for model in models],
        sets=[_set_info(spec, resolver) for spec in _distinct([*trains, *tests])],
        citation=named.citation,
    )
    chains = {model.info.name: model.chain for model in models}
    for chain in chains.values():
        for stage in chain:
            keep_code(stage)
    variants = [variant.bundle for spec in (*trains, *tests) for variant in spec.variants]
    run = Run(
        info=info,
        cells=grid.cells,
        folder=store.relative(Path()),
        code_inputs={
            model: _code_inputs([stage.bundle for stage in chain], catalog.checker)
            for model, chain in chains.items()
        },
        data_inputs=_code_inputs(variants, catalog.checker) | _data_files(datasets),
    )
    return Plan(run, list(grid.tasks.values()), datasets, suite.slurm, catalog, catalog.checker)


def _distinct(specs: Iterable[DataSpec]) -> list[DataSpec]:
    return list({spec.name: spec for spec in specs}.values())


def _code_inputs(bundles: list[SourceBundle], checker: Checker) -> Inputs:
    """Returns the code of these bundles as inputs, which `status` and `report` can check."""
    inputs = {"harness": harness_digest()}
    for bundle in (each for outer in bundles for each in outer.with_wrapper):
        for module, value in bundle.digests.items():
            if module in bundle.shipped:
                inputs[f"source {os.path.relpath(bundle.paths[module])}"] = value
            else:
                inputs[f"module {module}"] = value
        if bundle.file:
            inputs[f"file {os.path.relpath(bundle.file)}"] = checker.value(f"file {bundle.file}")
    return inputs


def _data_files(datasets: list[NamedDataset]) -> Inputs:
    return {
        name: value
        for source in datasets
        for name, value in source.inputs.items()
        if name.startswith(("tree ", "file "))
    }


def _set_info(spec: DataSpec, resolver: DatasetResolver) -> SetInfo:
    source = resolver.source_of[spec.name]
    variants = [resolver.catalog.find(each.name, "variant").item for each in spec.variants]
    is_graded = len(spec.mixture) == len(variants) == 1 and spec.variants[0].level is not None
    caveats = [variant.caveat for variant in variants if variant.caveat]
    return SetInfo(
        name=spec.name,
        base=source.name,
        short=spec.short,
        stands_for=source.about.stands_for,
        variant=variants[0].name if is_graded else spec.short,
        level=spec.variants[0].level if is_graded else None,
        level_name=variants[0].level_name if is_graded else "",
        neutral_level=variants[0].neutral_level if is_graded else 0.0,
        kind=source.dataset.spec.kind,
        classes=list(source.dataset.classes),
        notes=list(dict.fromkeys([*source.about.notes, *caveats])),
        citation=source.citation,
    )
