"""The contract that makes a model's results trustworthy, as checks that anyone can run."""

import logging
import math
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, redirect_stdout
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from bench_core.data.base import Split
from bench_core.data.generate import images_of
from bench_core.data.names import Library
from bench_core.data.subsets import training_order
from bench_core.errors import UnsupportedError, UserError, unknown
from bench_core.execute.evaluate import Pipeline
from bench_core.execute.stages import Fitted, build
from bench_core.plan.chains import OWN_MODEL, is_path, make_stage
from bench_core.plan.sweeps import competitors
from bench_core.plan.tasks import Chain, Stage
from bench_core.registry.catalog import STAGES, Catalog
from bench_core.registry.loader import describe, imported, refuse_nested_run
from bench_core.sdk import Array, Data, Events, Features, Images, Latencies, Rates
from bench_core.suite.request import Request
from bench_core.suite.schema import ModelSpec, Suite

TRAIN_IMAGES, TEST_IMAGES, SEED = 300, 200, 0
COPY_FIRST = "Copy the input before changing it: write X = X - mean, not X -= mean."
log = logging.getLogger("spikegrid")


def check(
    model: Any,
    *,
    data: str | Path = "mnist-5k",
    set: Mapping[str, Any] | None = None,
    plugins: Sequence[str | Path] = (),
) -> None:
    """Raises `AssertionError`, saying what to change, unless the model or stage keeps the
    contract. `model` is a name, ``file.py:Class``, a class or an object."""
    findings = examine(model, str(data), set or {}, plugins)
    if faults := [f"{title}: {fault}" for title, fault in findings.items() if fault]:
        raise AssertionError("\n".join(faults))


def examine(
    model: Any, data: str, settings: Mapping[str, Any], plugins: Sequence[str | Path]
) -> dict[str, str]:
    """For each check, what is wrong, or "" if it passed."""
    refuse_nested_run()
    catalog = Catalog(plugins)
    chain = _chain(model, catalog, settings)
    library = Library(catalog, Suite().data)
    recipe = library.recipe(data)
    base = library.base_of[recipe.name]

    def sample(split: Split, count: int) -> tuple[Images, Array]:
        rows = training_order(base.labels[split], SEED)[:count]
        return images_of(recipe, base, split, rows), base.labels[split][rows]

    train, test = sample("train", TRAIN_IMAGES), sample("test", TEST_IMAGES)
    with ExitStack() as stack:
        stack.enter_context(redirect_stdout(sys.stderr))
        try:
            targets = [stack.enter_context(imported(stage.code)) for stage in chain]
            return _Examination(chain, targets, *train).findings(*test)
        except UnsupportedError as error:
            raise UserError(f"The model cannot serve {data}: {error}. Try other --data.") from error
        except (Exception, SystemExit) as error:
            if "read-only" in str(error) or "readonly" in str(error):
                return {"input untouched": f"{describe(error)}. {COPY_FIRST}"}
            return {"runs": describe(error)}


def _chain(model: Any, catalog: Catalog, settings: Mapping[str, Any]) -> Chain:
    """The model's chain. A lone stage gets what it needs around it."""
    named = isinstance(model, str) and not is_path(model)
    if named and model not in (known := catalog.names("model", *STAGES)):
        raise unknown("model or stage", model, known, f"{OWN_MODEL} {catalog.hint()}")
    suite, request = Suite(), Request(models=[model], set=settings)
    if not named or model not in catalog.names("model"):
        stage = make_stage(model, catalog)
        stages = [*_encoder_for(stage, catalog), model]
        stages += [] if stage.role == "classifier" else [Centroids]
        if len(stages) > 1:
            spec = ModelSpec.model_construct(chain=stages)
            suite = Suite.model_construct(model={stage.name: spec})
            request = replace(request, models=[stage.name])
    first, *others = competitors(suite, request, catalog)
    if others:
        raise UserError("Check one value of a parameter at a time.")
    if suite.model:
        log.warning("It is no whole model, so it is checked as: %s", " → ".join(first.info.chain))
    return next(iter(first.candidates.values()))


def _encoder_for(stage: Stage, catalog: Catalog) -> list[str]:
    """The first registered encoder whose output the stage takes, unless it takes images."""
    if issubclass(Images, stage.signature.takes):
        return []
    encoders = (make_stage(name, catalog) for name in catalog.names("encoder"))
    fitting = (e.name for e in encoders if issubclass(e.signature.gives, stage.signature.takes))
    return list(islice(fitting, 1))


class Centroids:
    """Reads the output of a lone extractor or encoder: the nearest class mean wins."""

    takes = (Features, Latencies, Rates, Events)

    def fit(self, data: Data, labels: Array) -> None:
        rows = self._rows(data)
        self.means = np.stack([rows[labels == c].mean(axis=0) for c in range(labels.max() + 1)])

    def predict(self, data: Data) -> Array:
        return np.array(
            [((self.means - row) ** 2).sum(axis=1).argmin() for row in self._rows(data)]
        )

    @staticmethod
    def _rows(data: Data) -> Array:
        if isinstance(data, Events):
            trains = np.split(data.afferents, data.starts[1:-1])
            return np.stack([np.bincount(train, minlength=data.width) for train in trains])
        return np.minimum(data.flat, data.window_ms) if isinstance(data, Latencies) else data.flat


class _Watched:
    """Stands in for a component, and notes whether a call changed its input."""

    def __init__(self, model: Any, offences: set[str]) -> None:
        self.model, self.offences = model, offences

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.model, name)
        if name not in ("fit", "transform", "predict"):
            return found

        def call(*inputs: Any) -> Any:
            arrays = [(each, each.copy()) for each in inputs if isinstance(each, np.ndarray)]
            output = found(*inputs)
            if not all(np.array_equal(now, before) for now, before in arrays):
                self.offences.add(f"{type(self.model).__name__}.{name}")
            return output

        return call


class _Examination:
    def __init__(self, chain: Chain, targets: list[Any], images: Images, labels: Array) -> None:
        self.chain, self.targets, self.images, self.labels = chain, targets, images, labels
        self.offences: set[str] = set()

    def _make(self, stage: Stage, target: Any) -> _Watched:
        model = build(stage, target, SEED, "cpu", self.images.values.shape[1:])
        return _Watched(model, self.offences)

    def _fit(self) -> Pipeline:
        stages: list[Fitted] = []
        data: Data = self.images
        for stage, target in zip(self.chain, self.targets, strict=True):
            data = stages[-1].transform(data)[0] if stages else data
            make = partial(self._make, stage, target)
            stages.append(Fitted.fit(stage.name, make, data, self.labels, SEED))
        return Pipeline(stages, 0.0)

    def findings(self, images: Images, labels: Array) -> dict[str, str]:
        def labels_of(pipeline: Pipeline, data: Images) -> Array:
            return pipeline.predict(data)[0]["predictions"]

        def differs(other: Array, when: str, advice: str) -> str:
            count = np.count_nonzero(other != first)
            return f"{count} of {len(first)} labels changed {when}. {advice}" if count else ""

        one, two = self._fit(), self._fit()
        output = one.predict(images)[0]
        first, count = output["predictions"], len(images)
        refitted = labels_of(two, images)
        labels_of(one, Images(1 - images.values))
        later = labels_of(one, images)
        found = {
            "runs": "",
            "repeatable by seed": differs(
                refitted,
                "in a second fit with the same seed",
                "Take `seed` or `random_state` in the constructor, and draw everything from it.",
            ),
            "no learning at test time": differs(
                later,
                "after predicting other images",
                "Change no weight, statistic or generator of the model in predict or transform.",
            ),
        }
        if not found["no learning at test time"]:  # else these would fail for the same cause
            order = np.random.default_rng(SEED).permutation(count)
            shuffled = labels_of(one, images[order])[np.argsort(order)]
            batches = [rows for rows in np.split(np.arange(count), [1, 3, 10, 50]) if len(rows)]
            split = np.concatenate([labels_of(one, images[rows]) for rows in batches])
            found["invariant to order"] = differs(
                shuffled,
                "when the images were shuffled",
                "Reset the state for each image, and seed its noise with sdk.sample_seeds.",
            )
            found["invariant to batch"] = differs(
                split,
                "when the images came in smaller batches",
                "Take statistics from fit, never from the test batch; in torch, call eval().",
            )
        changed = " and ".join(sorted(self.offences))
        found["input untouched"] = changed and f"{changed} changed its input. {COPY_FIRST}"
        return found | _usefulness(output, labels)


def _usefulness(output: dict[str, Array], labels: Array) -> dict[str, str]:
    silent = float(np.mean(output.get("silent", False)))
    mute = f"{silent:.0%} of the images drew no response" if silent > 0.5 else ""
    if len(np.unique(output["predictions"])) == 1:
        mute = "every image got the same label"
    accuracy = np.mean(output["predictions"] == labels)
    chance = np.bincount(labels).max() / len(labels)
    enough = chance + 3 * math.sqrt(chance * (1 - chance) / len(labels))
    return {
        "not silent": mute and f"{mute}. Lower the threshold, or strengthen weights or input.",
        "better than chance": ""
        if accuracy >= min(enough, 1)
        else f"accuracy is {accuracy:.0%}, and chance is {chance:.0%}. Check that fit learns "
        "from y, and that it expects pixels in [0, 1].",
    }
