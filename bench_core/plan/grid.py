"""Lays out the grid of models, training sets, sizes, seeds and test sets as cells and tasks."""

from dataclasses import replace
from functools import cache, cached_property, lru_cache

import numpy as np

from bench_core.data.dataset import Dataset
from bench_core.data.names import DatasetResolver, DataSpec
from bench_core.data.subsets import training_order
from bench_core.files import digest
from bench_core.identity.keys import harness_digest
from bench_core.identity.targets import resolve
from bench_core.model.observe import Meters
from bench_core.plan import keys, skipping
from bench_core.plan.sweeps import Competitor
from bench_core.plan.tasks import Evaluation, Folders, Resources, Task
from bench_core.sdk import Array
from bench_core.store.runs import PlannedCell
from bench_core.suite.request import Request
from bench_core.suite.schema import Suite


class Grid:
    """Collects the `cells` and `tasks` of a run. Models that share a fit share a task."""

    def __init__(
        self, suite: Suite, request: Request, resolver: DatasetResolver, folders: Folders
    ) -> None:
        self.suite, self.request, self.resolver, self.folders = suite, request, resolver, folders
        self.cells: list[PlannedCell] = []
        self.tasks: dict[str, Task] = {}  # by fit key
        self._keys: set[str] = set()  # of the evaluations in those tasks
        # All models get the same subsets, so these are computed once for the whole grid.
        self._order = lru_cache(maxsize=64)(_training_order)
        self._subset_parts = cache(self._find_subset_parts)
        self._overlap = cache(self._count_overlap)

    def add(self, model: Competitor, train: DataSpec, tests: list[DataSpec]) -> None:
        """Adds the model's cells for one training set, with all sizes, seeds and test sets."""
        source, resources = self.resolver.source_of[train.name], self._resources(model)
        counts_itself = all("costs" in stage.signature.methods for stage in model.chain)
        meters = () if counts_itself else self._meters
        at_test = None if model.is_search else tuple(stage.at_test for stage in model.chain)
        training_parts = keys.training_parts(train, source.dataset, resources.threads)
        model_parts = keys.model_parts(model, resources.device)
        test_parts = {
            test.name: keys.evaluation_parts(model, test, self._dataset(test), meters)
            for test in tests
        }
        for size in self._sizes(model, source.dataset):
            reasons = {test.name: self._reason_to_skip(model, train, test, size) for test in tests}
            for seed in self._seeds(model):
                sample_parts = training_parts | self._subset_parts(source.dataset, size, seed)
                fit_parts = sample_parts | model_parts
                evaluations = []
                for test in tests:
                    key, (reason, has_overlap) = "", reasons[test.name]
                    if not reason:
                        parts = fit_parts | test_parts[test.name]
                        key = digest(parts)
                        if key not in self._keys:  # two models may be the same in all but name
                            self._keys.add(key)
                            evaluations.append(Evaluation(key, test, parts, at_test))
                    overlap = None
                    if has_overlap:
                        overlap = self._overlap(source.dataset, size, seed, self._dataset(test))
                    position = (model.info.label, train.name, test.name, size, seed)
                    self.cells.append(PlannedCell(*position, key, reason, overlap))
                if evaluations:
                    task = Task(
                        model=model.info.label,
                        candidates=model.candidates,
                        train=train,
                        size=size,
                        seed=seed,
                        resources=resources,
                        samples_key=digest(sample_parts),
                        fit_key=digest(fit_parts),
                        forced_run=self.resolver.readers.forced_run,
                        evaluations=tuple(evaluations),
                        meters=meters,
                        folders=self.folders,
                        harness=harness_digest(),
                    )
                    self._add_task(task)

    def _add_task(self, task: Task) -> None:
        if earlier := self.tasks.get(task.fit_key):
            task = replace(earlier, evaluations=earlier.evaluations + task.evaluations)
        self.tasks[task.fit_key] = task

    def _dataset(self, spec: DataSpec) -> Dataset:
        return self.resolver.source_of[spec.name].dataset

    def _resources(self, model: Competitor) -> Resources:
        uses_device = any(stage.uses_device for stage in model.chain)
        return Resources(self.request.device if uses_device else "cpu", self.request.threads)

    @cached_property
    def _meters(self) -> Meters:
        meters = self.resolver.catalog.items("meter")
        return tuple((meter.library, resolve(meter.target)) for meter in meters)

    def _seeds(self, model: Competitor) -> range:
        count = min(self.suite.seeds, model.spec.max_seeds or self.suite.seeds)
        if model.info.pretrained:
            count = 1
        return range(self.request.first_seed, self.request.first_seed + count)

    def _sizes(self, model: Competitor, dataset: Dataset) -> list[int]:
        """Returns the model's training sizes. A pretrained model has the single size 0."""
        if model.info.pretrained:
            return [0]
        requested = self.suite.sizes
        if model.spec.sizes and not self.request.sizes:
            requested = model.spec.sizes
        available = len(dataset.train)
        sizes = [available if size == "all" else size for size in requested]
        if self.suite.shrink or "sizes" not in self.suite.model_fields_set:
            sizes = [min(size, available) for size in sizes]
        return list(dict.fromkeys(sizes))

    def _reason_to_skip(
        self, model: Competitor, train: DataSpec, test: DataSpec, size: int
    ) -> tuple[str, bool]:
        """Returns the reason or "", and whether the cell's overlap is to be counted."""
        trained, tested = self.resolver.source_of[train.name], self.resolver.source_of[test.name]
        reason = skipping.impossible_size(size, trained, self.resolver) if size else ""
        reason = reason or skipping.mismatch(model, train, test, self.resolver)
        if reason or not size:
            return reason, False
        if self.suite.allow_overlap:
            return "", True
        # Whether a cell has a result must not depend on its seed, so the whole split counts.
        overlap = self._overlap(trained.dataset, len(trained.dataset.train), 0, tested.dataset)
        return skipping.leak(trained, tested, overlap), True

    def _find_subset_parts(self, dataset: Dataset, size: int, seed: int) -> keys.KeyParts:
        rows = self._order(dataset, seed)[: size or dataset.trained_classes]
        return keys.subset_parts(dataset, rows, seed)

    def _count_overlap(self, trained: Dataset, size: int, seed: int, tested: Dataset) -> int:
        """Counts the test samples that also occur in a training subset."""
        subset = trained.train.hashes[self._order(trained, seed)[:size]]
        return int(np.count_nonzero(np.isin(tested.test.hashes, subset)))


def _training_order(dataset: Dataset, seed: int) -> Array:
    return training_order(dataset.train.labels, seed)
