"""Does one task: it loads or makes a fit, and scores it on each test set."""

import logging
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from bench_core.data.dataset import Dataset, SplitName
from bench_core.data.names import DataSpec
from bench_core.data.samples import Samples
from bench_core.data.subsets import training_order
from bench_core.errors import UnsupportedError, UserError
from bench_core.execute.events import Failed, Recorded
from bench_core.execute.provenance import provenance
from bench_core.identity.faults import describe
from bench_core.identity.inputs import Checker
from bench_core.identity.keys import harness_digest
from bench_core.identity.loader import verify
from bench_core.identity.watcher import watcher
from bench_core.model import observe
from bench_core.model.calls import Setting
from bench_core.model.fitted import Fit, FittedModel, Output, UnfaithfulCopyError
from bench_core.model.fitting import TRAIN_SCORED, Fitter
from bench_core.model.storing import NotStoredError, read_fit, write_fit
from bench_core.model.supply import ModelSupply
from bench_core.plan.tasks import Evaluation, Task
from bench_core.sdk import Array, concatenate
from bench_core.sdk.reporting import Listener, listening
from bench_core.store.paths import model_path
from bench_core.store.records import Failure, Record, encode, encode_scores

log = logging.getLogger("spikegrid")


class TaskRunner:
    """Runs one task in this process.

    `announce` is called with the name of each step, and `progress` with the share of that step that
    is done. With `debug`, a model's exception is raised and does not become a failure.
    """

    def __init__(
        self,
        task: Task,
        datasets: dict[str, Dataset],
        announce: Callable[[str], None] = lambda step: None,
        progress: Callable[[float], None] = lambda share: None,
        debug: bool = False,
    ) -> None:
        self.task, self.datasets, self.debug = task, datasets, debug
        self.announce, self.progress = announce, progress
        self.checker = Checker(known=watcher.library_values())
        self.path = model_path(task.folders.results, task.fit_key)
        self._train_correct: dict[str, Array] = {}  # by the values of test-time parameters

    def run(self) -> Iterator[Recorded | Failed]:
        """Yields the outcome of each evaluation as soon as it is known."""
        with watcher.watching(), listening(Listener(self.progress)):
            try:
                self._start()
            except BaseException as error:
                yield from (self._failure(each, error) for each in self.task.evaluations)
                return
            for evaluation in self.task.evaluations:
                outcome: Recorded | Failed
                try:
                    outcome = self._evaluate(evaluation)
                except BaseException as error:
                    outcome = self._failure(evaluation, error)
                yield outcome

    def _start(self) -> None:
        task = self.task
        if harness_digest() != task.harness:
            raise UserError("This worker has another version of Spikegrid than the run. Run again.")
        for bundle in task.bundles:
            verify(bundle)
        dataset = self._dataset(task.train)
        self.train = self._samples(task.train, "train", _subset(dataset, task.size, task.seed))
        setting = Setting(task.seed, task.resources.device, dataset.trained_classes)
        self.fitter = Fitter(setting, self.checker, task.forced_run, self.announce, self.progress)
        is_built_in = not task.user_code_digest
        if stored := self._stored_supply(is_built_in):
            self.supply = stored
            return
        self.supply = ModelSupply.of_new(self._fit, is_built_in)
        fit = self.supply.fit
        fit.inputs, fit.provenance = watcher.inputs(), self._provenance()
        if not self.supply.fault:
            self._store(fit)
            return
        self.path.unlink(missing_ok=True)
        when = "any test set that you add later"
        if self.supply.changes_when_used():
            when = "each test set, as predicting changes it"
        message = "The fit of %s is not stored: %s. It is fitted again for %s."
        log.warning(message, task.model_name, self.supply.fault, when)

    def _fit(self) -> FittedModel:
        return self.fitter.fit_best(self.task.candidates, self.train, self.task.samples_key)

    def _store(self, fit: Fit) -> None:
        try:
            write_fit(fit, self.path)
        except UserError as error:  # the results are still of use
            log.warning("A fitted model could not be stored. %s", error)

    def _stored_supply(self, is_built_in: bool) -> ModelSupply | None:
        """Returns the stored fit if its inputs are unchanged and it repeats its predictions."""
        if self.task.forced_run or not self.path.exists():
            return None
        try:
            fit = read_fit(self.path, self.task.candidates)
        except NotStoredError:
            return None
        if self.checker.changes(fit.inputs):
            return None
        self.announce("loading the stored fit")
        try:
            supply = ModelSupply.of_stored(fit, is_built_in)
        except UnfaithfulCopyError as fault:
            name = self.task.model_name
            log.warning("The stored fit of %s is not used: %s. It is fitted again.", name, fault)
            return None
        watcher.adopt(fit.inputs)
        return supply

    def _dataset(self, spec: DataSpec) -> Dataset:
        key = spec.dataset_key
        if key not in self.datasets:
            self.datasets[key] = Dataset(self.task.folders.datasets[key])
        return self.datasets[key]

    def _samples(self, spec: DataSpec, split: SplitName, rows: Array | None = None) -> Samples:
        return Samples(self._dataset(spec), spec, split, rows, self.checker, self.task.forced_run)

    def _evaluate(self, evaluation: Evaluation) -> Recorded:
        fit = self.supply.fit
        at_test = evaluation.at_test or tuple(stage.at_test for stage in fit.chain)
        arrays = {"train_correct": self._score_training(at_test)} if self.task.size else {}
        self.announce(f"testing on {evaluation.test.short}")
        test = self._samples(evaluation.test, "test")
        model = self.supply.as_fitted().set_at_test(at_test)
        outputs = _predict(model, test)
        for name in set.intersection(*(set(output.arrays) for output in outputs)):
            arrays[name] = np.concatenate([output.arrays[name] for output in outputs])
        arrays["labels"] = test.labels.astype(np.min_scalar_type(len(test.dataset.classes)))
        scores = arrays.pop("scores", None)
        self.announce("counting costs")
        batches_by_stage = zip(*(output.stage_inputs for output in outputs), strict=True)
        stage_inputs = [concatenate(batches) for batches in batches_by_stage]
        costs = {
            stage.name: observe.costs(stage, data, self.task.meters)
            for stage, data in zip(model.stages, stage_inputs, strict=True)
        }
        recorded = self._recorded(
            evaluation,
            fit_key=self.task.fit_key,
            chosen=fit.chosen,
            search=fit.search,
            fit_s=fit.fit_s,
            predict_s=sum(output.seconds for output in outputs),
            peak_bytes=_largest([snapshot.peak_bytes for snapshot in fit.snapshots]),
            gpu_bytes=_largest([snapshot.gpu_bytes for snapshot in fit.snapshots]),
            costs=costs,
            architecture=observe.architecture(model),
            has_scores=scores is not None,
            arrays=dict(sorted(arrays.items())) | observe.figure_arrays(model, stage_inputs),
        )
        return recorded if scores is None else replace(recorded, scores=encode_scores(scores))

    def _score_training(self, at_test: tuple[dict[str, Any], ...]) -> Array:
        """Returns whether the model is right on each of the first training samples."""
        if repr(at_test) not in self._train_correct:
            self.announce("scoring the training samples")
            samples, model = self.train[:TRAIN_SCORED], self.supply.probed
            model.set_at_test(at_test)
            # If the fit has kept the classifier's input, the earlier stages need not run again.
            ready, self.fitter.classifier_input = self.fitter.classifier_input, None
            if ready is not None and self.supply.is_built_in and not any(at_test[:-1]):
                found = [model.stages[-1].predict(ready)[0]]
            else:
                found = [
                    model.run(batch.data(), batch.after_stage).arrays for batch in samples.batches()
                ]
            predictions = np.concatenate([arrays["predictions"] for arrays in found])
            self._train_correct[repr(at_test)] = predictions == samples.labels
        return self._train_correct[repr(at_test)]

    def _provenance(self) -> dict[str, str]:
        return provenance(self.task.libraries, self.task.resources.device)

    def _recorded(self, evaluation: Evaluation, **fields: Any) -> Recorded:
        fields |= {"inputs": watcher.inputs(), "provenance": self._provenance()}
        record = Record(evaluation.key, evaluation.key_parts, made_at=time.time(), **fields)
        return Recorded(evaluation.key, encode(record))

    def _failure(self, evaluation: Evaluation, error: BaseException) -> Recorded | Failed:
        if isinstance(error, UnsupportedError):
            reason = str(error) or "the model does not support this data"
            return self._recorded(evaluation, skipped=reason)
        if self.debug:
            raise error
        details = "".join(traceback.format_exception(error))
        return Failed(evaluation.key, Failure(describe(error), details))


@lru_cache(maxsize=32)
def _subset(dataset: Dataset, size: int, seed: int) -> Array:
    """Returns the rows of a training subset. A pretrained model gets one row per class."""
    return training_order(dataset.train.labels, seed)[: size or dataset.trained_classes].copy()


def _predict(model: FittedModel, test: Samples) -> list[Output]:
    """Runs the model on each batch. The outputs keep the samples on which costs are counted."""
    is_counted = np.zeros(len(test), bool)
    is_counted[observe.cost_rows(len(test))] = True
    outputs = []
    for batch in test.batches():
        kept = np.flatnonzero(is_counted[batch.rows])
        outputs.append(model.run(batch.data(), batch.after_stage, kept, with_scores=True))
    return outputs


def _largest(values: list[int | None]) -> int | None:
    return max((value for value in values if value is not None), default=None)
