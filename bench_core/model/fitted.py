"""A fitted chain, which predicts, saves and loads."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from bench_core.data.samples import BATCH_BYTES
from bench_core.data.storage import InputSpec
from bench_core.identity.faults import describe
from bench_core.identity.inputs import Checker, Inputs
from bench_core.model.calls import LiveStage, Setting
from bench_core.model.new_samples import as_model_input
from bench_core.model.snapshot import Imports, Snapshot
from bench_core.model.stage import Chain
from bench_core.sdk import Array, Data, Events

RECORDINGS_PER_BATCH = 1000
_ABSENT = object()


class UnfaithfulCopyError(Exception):
    """A model that was restored from its snapshots does not behave like the fitted one."""


@dataclass
class Fit:
    """The stored form of a fitted chain. `restore` makes a working model from it."""

    chain: Chain
    snapshots: list[Snapshot]
    setting: Setting
    spec: InputSpec
    label_values: Array  # the data set's own label for each class
    pixel_range: tuple[float, float]  # the values of black and white in the user's files
    probe: Data  # a few training samples, on which restored copies are tested
    probe_output: dict[str, Array] = field(default_factory=dict)  # of the freshly fitted chain
    fit_s: float = 0.0  # the seconds of all stages, including the search among candidates
    chosen: str = ""  # the candidate that validation selected
    search: dict[str, float] = field(default_factory=dict)  # each candidate's validation accuracy
    inputs: Inputs = field(default_factory=dict)
    own_files: Inputs = field(default_factory=dict)  # files that `fit` wrote and `predict` reads
    provenance: dict[str, str] = field(default_factory=dict)

    def restore(self, imports: Imports | None = None) -> "FittedModel":
        """Returns the model as the fit left it, by default in a fresh import of its code."""
        imports = imports or Imports()
        pairs = zip(self.chain, self.snapshots, strict=True)
        stages = [snapshot.restore(stage, self.setting, imports) for stage, snapshot in pairs]
        return FittedModel(self, stages)

    def verified_copy(self, imports: Imports | None = None) -> "FittedModel":
        """Returns a restored copy, or raises `UnfaithfulCopyError` if it predicts differently."""
        if changes := Checker().changes(self.own_files):
            raise UnfaithfulCopyError(f"it reads a file that its fit wrote, and {changes[0]}")
        try:
            model = self.restore(imports)
            is_repeated = self.is_repeated_by(model)
        except Exception as error:
            raise UnfaithfulCopyError(f"a loaded copy fails with {describe(error)}") from error
        if not is_repeated:
            raise UnfaithfulCopyError("a loaded copy does not repeat its predictions")
        return model

    def is_repeated_by(self, model: "FittedModel") -> bool:
        """Returns whether the model gives the same output for the probe as the fitted chain did."""
        expected, found = self.probe_output, model.run(self.probe, with_scores=True).arrays
        same_labels = np.array_equal(expected["predictions"], found["predictions"])
        if "scores" not in expected or "scores" not in found:
            return same_labels
        tolerance = 1e-4 * np.abs(np.nan_to_num(expected["scores"], posinf=0, neginf=0)).max()
        close = np.allclose(expected["scores"], found["scores"], 0, tolerance, equal_nan=True)
        return same_labels and close


@dataclass
class Output:
    """What a chain gave for one batch."""

    arrays: dict[str, Array]  # "predictions", and perhaps "silent", "tied" and "scores"
    seconds: float
    stage_inputs: list[Data]  # the samples that were asked for, as each stage received them


class FittedModel:
    """A trained model, as `bench_core.load_model` returns it.

    Attributes
    ----------
    stages
        The stages of its chain. Each has a `name`, and its fitted object as `model`.
    spec
        The description of a sample: its `kind`, its `shape`, and for spikes its `window_ms`.
    classes
        The data set's own label for each class, in the order of the model's outputs.
    provenance
        The versions, the machine and the time of the fit.

    Examples
    --------
    >>> images = np.repeat([0, 255], 20 * 16).astype(np.uint8).reshape(40, 4, 4)
    >>> images[:, 0, 0] = np.arange(40)
    >>> labels = np.repeat(["dark", "light"], 20)
    >>> _ = bench_core.run(models=["logistic"], data=(images, labels), seeds=1, progress=False)
    >>> model = bench_core.load_model(model="logistic")
    >>> print(model.predict(images[[0, -1]]))
    ['dark' 'light']
    >>> model.save("model.npz")
    >>> print(bench_core.FittedModel.load("model.npz").classes)
    ['dark' 'light']
    """

    def __init__(self, fit: Fit, stages: list[LiveStage]) -> None:
        self.fit, self.stages = fit, stages
        self.spec, self.classes, self.provenance = fit.spec, fit.label_values, fit.provenance
        self._as_fitted: dict[tuple[int, str], Any] = {}  # what test-time parameters replaced

    def predict(self, samples: ArrayLike | Data) -> Array:
        """Returns the data set's own label for each sample.

        Parameters
        ----------
        samples
            Data of the kind and shape that the model was trained on. Images are an array whose
            first axis counts the samples. Their pixels have the scale of the training files, or are
            floats from 0 to 1. Frames are `Frames`, or an array of counts as (samples, steps, ...).
            Events are `Events`, whose spikes must lie within `spec.window_ms`.
        """
        data = as_model_input(samples, self.spec, self.fit.pixel_range)
        size = RECORDINGS_PER_BATCH
        if not isinstance(data, Events):
            size = max(BATCH_BYTES // (4 * math.prod(self.spec.array_shape)), 1)
        found = [self.run(batch).arrays["predictions"] for _, batch in data.batches(size)]
        return self.classes[np.concatenate(found) if found else []]

    def save(self, path: str | Path) -> None:
        """Writes the model to a file that holds no code. `FittedModel.load` reads it.

        Parameters
        ----------
        path
            The file to write, whose name should end in .npz.
        """
        from bench_core.model.storing import write_fit

        write_fit(self.fit, Path(path).expanduser())

    @classmethod
    def load(cls, path: str | Path, device: str = "cpu") -> "FittedModel":
        """Reads a model that `save` or a run has written, and checks it on a few samples.

        Built-in stages load on any machine. Your own stages load only where you have run them,
        because their code is taken from your cache and never from the file.

        Parameters
        ----------
        path
            The .npz file.
        device
            "cpu" or "cuda", for the stages that take a device.
        """
        from bench_core.model.storing import load_fitted_model

        return load_fitted_model(Path(path).expanduser(), device)

    def set_at_test(self, values: Sequence[dict[str, Any]]) -> Self:
        """Sets the test-time parameters of each stage. All others return to their fitted values."""
        for (index, name), value in self._as_fitted.items():
            if value is not _ABSENT:
                setattr(self.stages[index].model, name, value)
        for index, own in enumerate(values):
            model, parameters = self.stages[index].model, self.fit.chain[index].signature.parameters
            for name, value in own.items():
                if not parameters[name].opaque and repr(value) == repr(parameters[name].default):
                    continue  # the fit had this value, and may have replaced it by a learned one
                self._as_fitted.setdefault((index, name), getattr(model, name, _ABSENT))
                setattr(model, name, copy.deepcopy(value))  # the model may change it
        return self

    def run(
        self,
        data: Data,
        after_stage: Callable[[Data, Data], Data] = lambda given, output: output,
        kept_rows: Array | None = None,
        with_scores: bool = False,
    ) -> Output:
        """Passes one batch through the chain, for the harness. Users call `predict`.

        ``after_stage(input, output)`` may change each stage's output. The samples in `kept_rows`
        are returned as each stage received them.
        """
        stage_inputs, total = [], 0.0
        for stage in self.stages:
            if kept_rows is not None:
                stage_inputs.append(data[kept_rows])
            if stage is not self.stages[-1]:
                output, seconds = stage.transform(data)
                data = after_stage(data, output)
                total += seconds
        arrays, seconds = self.stages[-1].predict(data, with_scores)
        return Output(arrays, total + seconds, stage_inputs)
