"""Does one task: fits a chain, and scores it on each test set."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from bench_core.cache import remember
from bench_core.data.base import Base
from bench_core.data.generate import apply, images_of
from bench_core.data.names import Step
from bench_core.data.subsets import held_out, training_order
from bench_core.errors import UnsupportedError
from bench_core.execute import observe
from bench_core.execute.events import Failed, Recorded
from bench_core.execute.inputs import Inputs
from bench_core.execute.stages import Fitted, build, seed_globals
from bench_core.files import digest, file_digest
from bench_core.plan.tasks import Chain, Evaluation, Task
from bench_core.registry.loader import describe, imported, verify
from bench_core.sdk import Array, Data, Features, Images
from bench_core.store.records import Failure, Record, encode

VALIDATION_SHARE = 0.2
TRAIN_SCORED = 10_000  # training accuracy is measured on at most this many images


@dataclass
class Pipeline:
    """A fitted chain."""

    stages: list[Fitted]
    fit_s: float

    def predict(
        self, data: Data, damage: tuple[Step, ...] = ()
    ) -> tuple[dict[str, Array], float, list[Data]]:
        """The output, its seconds, and a few samples as each stage received them."""
        rows = observe.cost_rows(len(data))
        samples, total = [data[rows]], 0.0
        for stage in self.stages[:-1]:
            data, seconds = stage.transform(data)
            if damage and not isinstance(data, Features):
                for position, step in enumerate(damage):
                    data = apply(step, data, position)
                damage = ()
            samples.append(data[rows])
            total += seconds
        arrays, seconds = self.stages[-1].predict(data)
        return arrays, total + seconds, samples


class Job:
    """A task in a worker. `announce` hears of each step."""

    def __init__(
        self, task: Task, bases: dict[str, Base], inputs: Inputs, announce: Callable[[str], None]
    ) -> None:
        self.task, self.bases, self.inputs, self.announce = task, bases, inputs, announce
        self.codes = task.codes
        self.targets: dict[str, Any] = {}
        self.files: dict[str, str] = {}  # that its cached fits had read

    def run(self) -> Iterator[Recorded | Failed]:
        with ExitStack() as stack:
            try:
                self._load(stack)
                observe.reset_peak_memory()
                pipeline, chosen, correct = self._train()
            except BaseException as error:
                yield from (self._mishap(each, error) for each in self.task.evaluations)
                return
            for evaluation in self.task.evaluations:
                outcome: Recorded | Failed
                try:
                    outcome = self._score(evaluation, pipeline, chosen, correct)
                except BaseException as error:
                    outcome = self._mishap(evaluation, error)
                yield outcome

    def _load(self, stack: ExitStack) -> None:
        self._verify()
        self.inputs.start(self.task)
        for key, code in self.codes.items():
            if "torch" in code.libraries:  # even if `fit` imports it, so that it can be seeded
                import_module("torch")
            seed_globals(self.task.seed)
            self.targets[key] = stack.enter_context(imported(code))
        self._verify()

    def _verify(self) -> None:
        for code in self.codes.values():
            verify(code)

    def _train(self) -> tuple[Pipeline, str, Array]:
        task, base = self.task, self.bases[self.task.train.base]
        rows = training_order(base.labels["train"], task.seed)[: task.size]
        make_images = partial(images_of, task.train, base, "train", rows)
        labels = base.labels["train"][rows]
        chosen, search_s = "", 0.0
        if len(task.candidates) > 1:
            chosen, search_s = self._select(make_images(), labels)
        chain = task.candidates.get(chosen) or next(iter(task.candidates.values()))
        # No name here holds the images, so their memory is free once the first stage has read them.
        pipeline, inputs = self._fit(chain, make_images(), labels, task.fit_key)
        pipeline.fit_s += search_s
        self.announce("scoring the training images")
        output, _ = pipeline.stages[-1].predict(inputs[:TRAIN_SCORED])
        return pipeline, chosen, output["predictions"] == labels[:TRAIN_SCORED]

    def _select(self, images: Images, labels: Array) -> tuple[str, float]:
        """The candidate that does best on images held out of the training subset; of equals,
        the first."""
        out = held_out(labels, VALIDATION_SHARE)
        if not out.any():
            raise UnsupportedError("selection needs two training images of a class")
        key, scores, seconds = digest(self.task.fit_key, "selection"), {}, 0.0
        kept, validation = images[~out], images[out]
        for name, chain in self.task.candidates.items():
            pipeline = self._fit(chain, kept, labels[~out], key)[0]
            output, predict_s, _ = pipeline.predict(validation)
            scores[name] = np.count_nonzero(output["predictions"] == labels[out])
            seconds += pipeline.fit_s + predict_s
        return max(scores, key=scores.__getitem__), seconds

    def _fit(self, chain: Chain, data: Data, labels: Array, key: str) -> tuple[Pipeline, Data]:
        """Fits each stage, or takes it from the cache at its recorded cost. Also returns the
        classifier's input."""
        task, pipeline = self.task, Pipeline([], 0.0)
        shape = self.bases[task.train.base].image_shape
        for stage in chain:
            self.announce(f"fitting {stage.name}")
            last = stage is chain[-1]
            make = partial(
                build, stage, self.targets[stage.code.key], task.seed, task.device, shape
            )
            fit = partial(Fitted.fit, stage.name, make, data, labels, task.seed)
            shared = "fit" in stage.signature.methods and (not last or bool(stage.at_test))
            fitted = self._once(
                digest(key, stage.ingredients(task.device, fit_only=True)), fit, shared
            )
            for name, value in stage.at_test.items():
                setattr(fitted.model, name, value)
            pipeline.stages.append(fitted)
            pipeline.fit_s += fitted.fit_s
            if not last:
                data, seconds = fitted.transform(data)
                pipeline.fit_s += seconds
                key = digest(key, stage.ingredients(task.device))
        return pipeline, data

    def _once(self, key: str, fit: Callable[[], Fitted], shared: bool) -> Fitted:
        def make() -> tuple[Fitted, dict[str, str], str]:
            return fit(), self.files | self.inputs.files(), self.task.forced_run

        def usable(kept: tuple[Fitted, dict[str, str], str]) -> bool:
            _, files, run = kept
            unchanged = all(file_digest(Path(path)) == value for path, value in files.items())
            return unchanged and self.task.forced_run in ("", run)

        fitted, files, _ = remember("fits", key, make, shared, usable)
        self.files |= files
        return fitted

    def _score(
        self, asked: Evaluation, pipeline: Pipeline, chosen: str, correct: Array
    ) -> Recorded:
        self.announce(f"testing on {asked.test.short}")
        base = self.bases[asked.test.base]
        images = images_of(asked.test, base, "test")
        arrays, predict_s, samples = pipeline.predict(images, asked.test.damage)
        arrays["labels"] = base.labels["test"].astype(np.min_scalar_type(len(base.classes)))
        arrays["train_correct"] = correct
        peak_bytes = observe.peak_memory()
        costs = {s.name: observe.costs(s, x) for s, x in zip(pipeline.stages, samples, strict=True)}
        self.inputs.check_modules()
        return self._recorded(
            asked,
            chosen=chosen,
            fit_s=pipeline.fit_s,
            predict_s=predict_s,
            peak_bytes=peak_bytes,
            costs=costs,
            arrays=arrays | observe.figure_arrays(pipeline.stages, samples),
        )

    def _recorded(self, asked: Evaluation, **fields: Any) -> Recorded:
        self._verify()
        libraries = {k: v for code in self.codes.values() for k, v in code.libraries.items()}
        provenance = observe.provenance(libraries, self.task.device)
        files = self.files | self.inputs.files()
        record = Record(asked.key, asked.ingredients, files=files, provenance=provenance, **fields)
        return Recorded(asked.key, encode(record))

    def _mishap(self, asked: Evaluation, error: BaseException) -> Recorded | Failed:
        if isinstance(error, UnsupportedError):
            return self._recorded(asked, skipped=str(error) or "the model cannot serve this data")
        details = "".join(traceback.format_exception(error))
        return Failed(asked.key, Failure(describe(error), details))
