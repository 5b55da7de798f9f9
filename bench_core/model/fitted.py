"""A fitted chain, which predicts, saves and loads."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from bench_core.data.samples import BATCH_BYTES
from bench_core.data.storage import KINDS, InputSpec, as_images
from bench_core.errors import UserError
from bench_core.identity.faults import describe
from bench_core.identity.inputs import Checker, Inputs
from bench_core.model.calls import LiveStage, Setting
from bench_core.model.snapshot import Imports, Snapshot
from bench_core.model.stage import Chain
from bench_core.sdk import Array, Data, Events, Frames, Images

_ABSENT = object()


class UnfaithfulCopyError(Exception):
    """A model that was restored from its snapshots cannot stand for the fitted one."""


@dataclass
class Fit:
    """All that is kept of a fitted chain. It is at rest: `restore` makes a model of it."""

    chain: Chain
    snapshots: list[Snapshot]
    setting: Setting
    spec: InputSpec
    label_values: Array  # the data set's own label for each class
    pixel_range: tuple[float, float]  # what stood for black and white in the user's files
    probe: Data  # a few training samples, and below what the fitted chain made of them
    probe_output: dict[str, Array] = field(default_factory=dict)
    fit_s: float = 0.0  # of all stages, and of the search
    chosen: str = ""  # the candidate that validation selected
    search: dict[str, float] = field(default_factory=dict)  # each candidate's validation accuracy
    inputs: Inputs = field(default_factory=dict)
    own_files: Inputs = field(default_factory=dict)  # that `fit` wrote and `predict` reads
    provenance: dict[str, str] = field(default_factory=dict)

    def restore(self, imports: Imports | None = None) -> "FittedModel":
        """The model as the fit left it, by default in a fresh import of its code."""
        imports = imports or Imports()
        pairs = zip(self.chain, self.snapshots, strict=True)
        return FittedModel(
            self, [each.restore(stage, self.setting, imports) for stage, each in pairs]
        )

    def verified_copy(self, imports: Imports | None = None) -> "FittedModel":
        """A restored copy that has repeated the fit's predictions, or `UnfaithfulCopyError`."""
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
        """Whether the model makes of the probe what the freshly fitted chain did."""
        expected, found = self.probe_output, model.run(self.probe, with_scores=True).arrays
        same_labels = np.array_equal(expected["predictions"], found["predictions"])
        if "scores" not in expected or "scores" not in found:
            return same_labels
        tolerance = 1e-4 * np.abs(np.nan_to_num(expected["scores"], posinf=0, neginf=0)).max()
        close = np.allclose(expected["scores"], found["scores"], 0, tolerance, equal_nan=True)
        return same_labels and close


@dataclass
class Output:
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
        What a sample is: its `kind`, its `shape`, and for spikes its `window_ms`.
    classes
        The data set's own label for each class, in the order of the model's outputs.
    provenance
        The versions, the machine and the time of the fit.

    Examples
    --------
    >>> model = bench_core.load_model("table1", model="csnn", train="basic", size=1000, seed=0)
    >>> model.predict(images)
    array([7, 2, 1])
    """

    def __init__(self, fit: Fit, stages: list[LiveStage]) -> None:
        self.fit, self.stages = fit, stages
        self.spec, self.classes, self.provenance = fit.spec, fit.label_values, fit.provenance
        self._as_fitted: dict[tuple[int, str], Any] = {}  # what test-time parameters replaced

    def predict(self, samples: Any) -> Array:
        """Gives the data set's own label for each sample.

        Parameters
        ----------
        samples
            Images with a sample a row, in the scale of the files that the model was trained on,
            or as floats from 0 to 1. For spike data, `Events` or `Frames`, or an array of counts
            as (samples, steps, ...).
        """
        data = self._as_data(samples)
        size = (
            1000
            if isinstance(data, Events)
            else max(BATCH_BYTES // (4 * data[:1].flat.size or 1), 1)
        )
        found = [self.run(batch).arrays["predictions"] for _, batch in data.batches(size)]
        return self.classes[np.concatenate(found) if found else []]

    def save(self, path: str | Path) -> None:
        """Writes the model to an .npz file that holds no code. `FittedModel.load` reads it."""
        from bench_core.model.storing import write_fit

        write_fit(self.fit, Path(path).expanduser())

    @classmethod
    def load(cls, path: str | Path, device: str = "cpu") -> "FittedModel":
        """Reads a model that `save` or a run has written, and checks it on a few samples.

        Built-in stages load on any machine. Your own stages load where you have run them, since
        their code is taken from your cache and never from the file.
        """
        from bench_core.model.storing import load_fitted_model

        return load_fitted_model(Path(path).expanduser(), device)

    def set_at_test(self, values: Sequence[dict[str, Any]]) -> Self:
        """Sets each stage's test-time parameters. Any others go back to what the fit had."""
        for (index, name), value in self._as_fitted.items():
            if value is not _ABSENT:
                setattr(self.stages[index].model, name, value)
        for index, own in enumerate(values):
            model, parameters = self.stages[index].model, self.fit.chain[index].signature.parameters
            for name, value in own.items():
                if not parameters[name].opaque and repr(value) == repr(parameters[name].default):
                    continue  # the fit had this value, and may have put a learned one in its place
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
        """Passes one batch through the chain."""
        stage_inputs, total = [], 0.0
        for stage in self.stages:
            stage_inputs += [] if kept_rows is None else [data[kept_rows]]
            if stage is not self.stages[-1]:
                output, seconds = stage.transform(data)
                data, total = after_stage(data, output), total + seconds
        arrays, seconds = self.stages[-1].predict(data, with_scores)
        return Output(arrays, total + seconds, stage_inputs)

    def _as_data(self, samples: Any) -> Data:
        spec = self.spec
        if isinstance(samples, KINDS[spec.kind]) and samples.shape == spec.shape:  # type: ignore[attr-defined]
            return samples  # type: ignore[return-value]
        if spec.kind == "events" or isinstance(samples, Data):
            raise UserError(
                f"This model takes {spec}, as bench_core.sdk.{KINDS[spec.kind].__name__}."
            )
        values, shape = np.asarray(samples), spec.array_shape
        if spec.kind == "images" and values.shape[1:] == (*shape[1:], shape[0]) != shape:
            values = np.moveaxis(values, -1, 1)
        if values.shape[1:] not in (shape, (np.prod(shape),), shape[1:] if shape[0] == 1 else None):
            raise UserError(
                f"This model takes {spec}, a sample a row, and got shape {values.shape}."
            )
        values = values.reshape(len(values), *shape)
        if spec.window_ms is not None:
            return Frames(values, spec.window_ms)
        return Images(_pixels(values, *self.fit.pixel_range))


def _pixels(values: Array, black: float, white: float) -> Array:
    """Scales the values as the reader scaled the training images."""
    low, high, slack = values.min(initial=black), values.max(initial=black), (white - black) / 1e5
    if values.dtype.kind == "f" and black == 0 <= low and high <= 1:
        return values
    if black - slack <= low and high <= white + slack:
        return np.clip((values.astype(np.float32) - black) / np.float32(white - black), 0, 1)
    if values.dtype == np.uint8:
        return as_images(values).values
    raise UserError(f"Pixels must lie from {black:g} to {white:g}, as in the training data.")
