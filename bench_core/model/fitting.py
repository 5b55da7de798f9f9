"""Fits a chain, and chooses among candidate chains on validation samples."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bench_core import cache
from bench_core.data.samples import BATCH_BYTES, IN_MEMORY_BYTES, Samples
from bench_core.data.subsets import held_out
from bench_core.errors import UnsupportedError
from bench_core.files import digest
from bench_core.folders import cache_dir
from bench_core.identity.inputs import Checker
from bench_core.identity.recording import Recording
from bench_core.identity.reuse import reused_or_made
from bench_core.identity.watcher import watcher
from bench_core.model import measure
from bench_core.model.calls import LiveStage, Setting
from bench_core.model.checkpoints import checkpoint_of
from bench_core.model.fitted import Fit, FittedModel
from bench_core.model.snapshot import Imports, Snapshot, data_digest
from bench_core.model.stage import Chain, Stage
from bench_core.sdk import Array, Data, Events, concatenate
from bench_core.sdk.reporting import Listener, listening

VALIDATION_SHARE = 0.2
PROBE_SAMPLES, PROBE_BYTES = 32, 1 << 20
TRAIN_SCORED = 10_000  # training accuracy is measured on at most this many samples


@dataclass
class Fitter:
    """Fits chains for one seed.

    `announce` is called with the name of each step, and `progress` with its finished share. With a
    `checker`, an interrupted fit can continue, and the stages before the classifier are shared with
    other models through the cache. A shared stage still counts with the time of its original fit.
    """

    setting: Setting
    checker: Checker | None = None
    forced_run: str = ""
    announce: Callable[[str], None] = lambda step: None
    progress: Callable[[float], None] = lambda share: None
    classifier_input: Data | None = None  # what the last classifier was fitted on, if it is small

    def fit_best(self, candidates: dict[str, Chain], samples: Samples, key: str) -> FittedModel:
        """Chooses a candidate on validation samples, and fits it on all of `samples`.

        The validation samples are held out of `samples`. If candidates are equally accurate, the
        first wins. `key` identifies the samples and the seed.
        """
        if len(candidates) == 1:
            return self.fit(next(iter(candidates.values())), samples, key)
        clusters = samples.dataset.train.clusters[samples.rows]
        out = held_out(samples.labels, VALIDATION_SHARE, clusters)
        if not out.any():
            raise UnsupportedError("selection needs two independent training samples of a class")
        search, seconds = {}, 0.0
        fitted_key = ""  # neighbouring candidates that differ only at test time share a fit
        for name, chain in candidates.items():
            chain_key = digest([stage.key_parts(self.setting.device) for stage in chain])
            if chain_key != fitted_key:
                model = self.fit(chain, samples[~out], digest(key, "selection"))
                fitted_key = chain_key
                seconds += model.fit.fit_s
            model.set_at_test([stage.at_test for stage in chain])
            outputs = [model.run(each.data(), each.after_stage) for each in samples[out].batches()]
            predictions = np.concatenate([output.arrays["predictions"] for output in outputs])
            search[name] = float(np.mean(predictions == samples.labels[out]))
            seconds += sum(output.seconds for output in outputs)
        chosen = max(search, key=search.__getitem__)
        best = self.fit(candidates[chosen], samples, key)
        best.fit.chosen, best.fit.search = chosen, search
        best.fit.fit_s += seconds
        return best

    def fit(self, chain: Chain, samples: Samples, key: str) -> FittedModel:
        """Fits each stage on the output of the one before it. The result has not predicted yet."""
        spec, imports = samples.dataset.spec, Imports()
        stages, costs, total_s = [], [], 0.0
        data = samples.data()
        for stage in chain:
            self.announce(f"fitting {stage.name}")
            key = digest(key, stage.key_parts(self.setting.device))
            shape = spec.shape if spec.kind == "images" else data.shape
            is_shared = self.checker and stage is not chain[-1] and "fit" in stage.signature.methods
            fit_stage = self._shared_stage if is_shared else self._new_stage
            live, cost = fit_stage(stage, imports, data, samples.labels, shape, key)
            stages.append(live)
            costs.append(cost)
            total_s += cost.fit_s
            if stage is not chain[-1]:
                data, seconds = _transform_all(live, data, samples)
                total_s += seconds
        small = len(data) <= TRAIN_SCORED and len(next(samples.batches())) == len(samples)
        self.classifier_input = data if small else None
        del data
        fit = Fit(
            chain,
            [cost.of(live) for cost, live in zip(costs, stages, strict=True)],
            self.setting,
            spec,
            samples.dataset.label_values,
            samples.dataset.pixel_range,
            _probe(samples),
            fit_s=total_s,
        )
        return FittedModel(fit, stages)

    def _new_stage(
        self, stage: Stage, imports: Imports, data: Data, labels: Array, shape: Any, key: str
    ) -> tuple[LiveStage, Snapshot]:
        """Returns the fitted stage, and a snapshot that holds only its time, memory and curves."""
        watcher.note(Recording.look_for_names, stage.bundle, list(stage.values.values()))
        measure.reset_peak_memory()
        with checkpoint_of(key, start_anew=bool(self.forced_run)) as checkpoint:
            listener = Listener(
                self.progress, find_checkpoint=checkpoint.path if self.checker else None
            )
            with listening(listener):
                live, seconds = imports.new_stage(stage, self.setting, shape)
                seconds += live.fit(data, labels)
        return live, Snapshot(
            tuple(shape),
            fit_s=seconds + checkpoint.earlier_s,
            peak_bytes=measure.peak_memory(),
            gpu_bytes=measure.peak_gpu_memory(),
            curves=listener.curves,
        )

    def _shared_stage(
        self, stage: Stage, imports: Imports, data: Data, labels: Array, shape: Any, key: str
    ) -> tuple[LiveStage, Snapshot]:
        """Takes the fitted stage from the cache, or fits it and puts it there.

        A user's stage is shared only if a restored copy gives the same output for a few samples.
        """
        made: list[LiveStage] = []

        def probed(live: LiveStage) -> str:
            if stage.bundle.is_built_in:
                return ""
            output, _ = live.transform(data[:PROBE_SAMPLES])
            return data_digest(output)

        def make() -> tuple[Snapshot, str]:
            live, cost = self._new_stage(stage, imports, data, labels, shape, key)
            made.append(live)
            return cost.of(live), probed(live)

        def is_faithful(entry: tuple[Snapshot, str]) -> bool:
            snapshot, expected = entry
            if stage.bundle.is_built_in or snapshot.fault:
                return not snapshot.fault
            try:
                return probed(snapshot.restore(stage, self.setting, Imports())) == expected
            except Exception:
                return False

        assert self.checker
        entry = reused_or_made(
            "stages", key, make, self.checker, usable=is_faithful, forced_run=self.forced_run
        ).value
        snapshot, _ = entry
        if made and (stage.bundle.is_built_in or not is_faithful(entry)):
            return made[0], snapshot
        return snapshot.restore(stage, self.setting, imports), snapshot


def _probe(samples: Samples) -> Data:
    """Returns the first few samples. They are stored with the fit, so large ones are fewer."""
    count = max(PROBE_BYTES // samples.sample_bytes, 2)
    return samples[: min(count, PROBE_SAMPLES)].data()


def _transform_all(stage: LiveStage, data: Data, samples: Samples) -> tuple[Data, float]:
    """Returns a stage's output for the training subset, and the seconds that it took.

    The stage works on one batch at a time, and a large output is kept on disk.
    """
    parts, total_s, values = [], 0.0, None
    size = max(min(BATCH_BYTES // samples.sample_bytes, len(data)), 1)
    for rows, batch in data.batches(size):
        output, seconds = stage.transform(batch)
        output = samples[rows].after_stage(batch, output)
        total_s += seconds
        if isinstance(output, Events) or size == len(data):
            parts.append(output)
            continue
        if values is None:
            values, first = _room_for(len(data), output.values[0]), output[:1]
        values[rows] = output.values
    whole = concatenate(parts) if values is None else replace(first, values=values)
    return whole, total_s


def _room_for(count: int, sample: Array) -> Array:
    """Returns an empty array for `count` such samples. A large one lies in a temporary file."""
    shape = (count, *sample.shape)
    if count * sample.nbytes <= IN_MEMORY_BYTES:
        return np.empty(shape, np.float32)
    cache.prepare()
    with tempfile.TemporaryFile(dir=cache_dir()) as file:
        return np.memmap(file, np.float32, "w+", shape=shape)
