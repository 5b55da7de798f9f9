"""Writes a fitted model as a NIR file."""

import io
from pathlib import Path

import nir

from bench_core import FittedModel
from bench_core.sdk import UserError
from bench_plugins.surrogate.nir.builder import Builder
from bench_plugins.surrogate.nir.obstacles import OBSTACLES
from bench_plugins.surrogate.nir.writers import WRITERS


def write_nir(model: FittedModel, path: Path) -> str:
    """Writes a model's classifier as a NIR file, and returns a note on how to run that file.

    The stages before the classifier are not in the file, and the note names them. If NIR cannot
    express the classifier, a `UserError` names the part that NIR lacks. This is what
    `bench export` calls for a file whose name ends in `.nir`.

    Parameters
    ----------
    model
        A fitted built-in model.
    path
        The file to write.
    """
    *front, classifier = model.stages
    writer = WRITERS.get(_built_in_name(classifier.model))
    front_obstacles = _obstacles({stage.name: stage.model for stage in front})
    if writer is None:
        reasons = _obstacles({classifier.name: classifier.model}) or [
            f"{classifier.name}: only built-in classifiers can be exported. For a network of your "
            "own, use the NIR exporter of its framework."
        ]
        raise UserError(" ".join(["Nothing was written.", *reasons, *front_obstacles]))
    # Only a stage that gives spikes has a window.
    window_ms = getattr(front[-1].model if front else model.spec, "window_ms", None)
    builder = writer(classifier.model, window_ms)
    content = io.BytesIO()
    nir.write(content, builder.graph())
    path.write_bytes(content.getvalue())

    notes = [_how_to_run(builder, window_ms)]
    labels = [str(label) for label in model.classes]
    if labels != [str(index) for index in range(len(labels))]:
        notes.append(f"The outputs stand for these classes, in order: {', '.join(labels)}.")
    if front:
        left_out = ", ".join(stage.name for stage in front)
        notes.append(f"The file holds only {classifier.name}. Its input comes from: {left_out}.")
        notes += front_obstacles
    return "\n".join(notes)


def _built_in_name(stage: object) -> str:
    """Returns the name of a built-in stage's class, or "" for a user's class or subclass."""
    kind = type(stage)
    return kind.__name__ if kind.__module__.startswith(("bench_core.", "bench_plugins.")) else ""


def _obstacles(stages: dict[str, object]) -> list[str]:
    return [
        f"{name}: NIR has no node for {OBSTACLES[_built_in_name(stage)]}."
        for name, stage in stages.items()
        if _built_in_name(stage) in OBSTACLES
    ]


def _how_to_run(builder: Builder, window_ms: float | None) -> str:
    settings = builder.settings
    shape = tuple(builder.nodes["input"].input_type["input"].tolist())
    if window_ms is None and settings.image_steps == 1:
        inputs = f"Give the graph one input of shape {shape}."
    elif window_ms is None:
        inputs = f"Give the graph the same input of shape {shape} for {settings.image_steps} steps."
    else:
        inputs = f"Give the graph spike counts of shape {shape}, in bins of {settings.bin_ms:g} ms."
    decisions = {
        "sum": "The output with the highest sum is the class.",
        "max": "The output with the highest peak is the class.",
        "last": "The highest output of the last step is the class.",
        "first": "The output that fires first is the class.",
    }
    sentences = [inputs]
    if settings.tail_steps < 0:
        sentences.append("Leave out the last step.")
    if settings.tail_steps > 0:
        sentences.append(f"Then run {settings.tail_steps} more steps without input.")
    sentences.append(decisions[settings.readout])
    kinds = {type(node) for node in builder.nodes.values()}
    if nir.CubaLIF in kinds:
        sentences.append(f"Its equations need Euler steps of {settings.dt_ms:g} ms.")
    if nir.IF in kinds:
        sentences.append("Its neurons fire at most once per step, and reset by subtraction.")
        sentences.append("snntorch cannot run these IF nodes. Use Norse or Sinabs.")
    if nir.Delay in kinds:
        sentences.append("It has Delay nodes, which snntorch and Norse do not load.")
    return " ".join(sentences)
