"""Makes a classifier of a NIR file. Nothing is trained: output i votes for class i."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import field, fields, make_dataclass, replace
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor

from bench_core.sdk import (
    Array,
    Costs,
    Data,
    Decision,
    Events,
    Features,
    Frames,
    Latencies,
    Rates,
    UnsupportedError,
    UserError,
    as_events,
    as_frames,
    progress,
    sample_seeds,
    winner_take_all,
)
from bench_plugins.surrogate.architecture import describe
from bench_plugins.surrogate.counting import count
from bench_plugins.surrogate.nir.graph import Graph, read_graph
from bench_plugins.surrogate.nir.network import Network
from bench_plugins.surrogate.nir.settings import (
    MAX_STEPS,
    Readout,
    Settings,
    default_settings,
    effective_parameters,
)
from bench_plugins.surrogate.runner import filled_up

MAX_BATCH = 64
MAX_BATCH_VALUES = 2**25  # of a batch's input over all steps, which is 128 MB


def classifier_for(path: Path) -> type:
    """Returns a classifier class that runs the graph in a NIR file.

    Its parameters are those fields of `Settings` that make a difference to the graph. Their
    defaults are inferred from the file.

    Parameters
    ----------
    path
        The NIR file.

    Examples
    --------
    >>> nir.write("net.nir", nir.NIRGraph.from_list(nir.Linear(np.eye(4))))
    >>> images, labels = Images(np.eye(4).reshape(4, 1, 2, 2)), np.arange(4)
    >>> print(classifier_for(Path("net.nir"))().fit(images, labels).predict(images).labels)
    [0 1 2 3]
    """
    graph = read_graph(path)
    defaults = default_settings(graph)
    parameters: list[Any] = [
        (each.name, each.type, field(default=getattr(defaults, each.name)))
        for each in fields(Settings)
        if each.name in effective_parameters(graph)
    ]
    namespace = {"graph": graph, "defaults": defaults, "__module__": __name__}
    return make_dataclass(
        "NirGraph", [*parameters, ("seed", int, 0)], bases=(GraphClassifier,), namespace=namespace
    )


class GraphClassifier:
    """The base class of the classes that `classifier_for` makes."""

    takes: ClassVar = (Features, Frames, Events, Latencies, Rates)
    pretrained: ClassVar = True
    graph: ClassVar[Graph]
    defaults: ClassVar[Settings]
    seed: int

    @property
    def settings(self) -> Settings:
        given = {name: getattr(self, name) for name in effective_parameters(self.graph)}
        return replace(self.defaults, **given)

    def fit(self, data: Data, labels: Array) -> Self:
        """Checks that the graph fits the data."""
        self._steps(data)
        outputs = math.prod(Network(self.graph, self.settings).output_shapes[self.graph.output])
        classes, pool = int(labels.max()) + 1, self.settings.pool
        if outputs != classes * pool:
            message = (
                f"The graph has {outputs} outputs, but the data's {classes} classes need "
                f"{classes * pool}."
            )
            if outputs % classes == 0:
                message += f" If each class has {outputs // classes} outputs, set `pool` to that."
            raise UserError(message)
        return self

    @torch.no_grad()
    def predict(self, data: Data) -> Decision:
        """Chooses the class with the highest score. The potentials settle ties."""
        network = Network(self.graph, self.settings)
        size = int(np.clip(MAX_BATCH_VALUES // (self._steps(data) * data.width), 1, MAX_BATCH))
        scores, potentials, seeds = [], [], []
        for rows, batch in data.batches(size):
            batch_scores, batch_potentials = self._respond(network, filled_up(batch, size))
            scores.append(batch_scores[: len(batch)])
            potentials.append(batch_potentials[: len(batch)])
            seeds.append(sample_seeds(batch, self.seed))
            progress(rows.stop, len(data))
        all_scores = np.concatenate(scores)
        if not np.isfinite(all_scores).all():
            raise UserError("The graph's outputs grew without limit. Try a shorter dt_ms.")
        return winner_take_all(all_scores, np.concatenate(seeds), np.concatenate(potentials))

    @torch.no_grad()
    def costs(self, data: Data) -> Costs:
        network = Network(self.graph, self.settings)
        return count(network, lambda batch: list(network.run(self._inputs(batch))), data)

    def architecture(self) -> str:
        network = Network(self.graph, self.settings)
        loops = {weights: neurons for neurons, weights in network.delayed}
        layers = [layer for name, layer in network.layers.items() if name not in loops]
        for weights, neurons in loops.items():
            if neurons not in loops:  # `describe` expects recurrent weights after their neurons
                layers.insert(layers.index(network.layers[neurons]) + 1, network.layers[weights])
        width = math.prod(network.output_shapes[self.graph.input])
        return describe(layers, width, feedback=[network.layers[name] for name in loops])

    def _respond(self, network: Network, batch: Data) -> tuple[Array, Array]:
        """Returns the scores, and the potentials that settle ties, as (samples, classes)."""
        outputs, potentials = [], []
        for output in network.run(self._inputs(batch)):
            outputs.append(output)
            potential = network.output_potentials()
            potentials.append(torch.zeros_like(output) if potential is None else potential)
        pools = (len(outputs), len(batch), -1, self.settings.pool)
        votes = torch.stack(outputs).double().reshape(pools).sum(dim=3).numpy()
        volts = torch.stack(potentials).double().reshape(pools).sum(dim=3).numpy()
        return read_out(votes, volts, self.settings.readout)

    def _inputs(self, batch: Data) -> Iterator[Tensor]:
        """Yields the input of each step, which is the image or that step's spike counts."""
        steps = self._steps(batch)
        frames: Iterable[Tensor]
        if isinstance(batch, Features):
            frames = repeat(torch.tensor(batch.flat), steps)
        else:
            if not isinstance(batch, Frames):
                window_ms = steps * self.settings.bin_ms
                batch = replace(as_events(batch, self.seed), window_ms=window_ms)
            frames = torch.tensor(as_frames(batch, steps).values).unbind(1)
        silence = repeat(torch.zeros(len(batch), batch.width))
        return islice(chain(frames, silence), max(steps + self.settings.tail_steps, 1))

    def _steps(self, data: Data) -> int:
        """Returns the steps per sample. Raises an error if the graph cannot take these samples."""
        self._check_shape(data.shape)
        settings, still = self.settings, isinstance(data, Features)
        for unused in ("bin_ms", "split_frames") if still else ("image_steps",):
            if getattr(settings, unused) != getattr(self.defaults, unused):
                kind = "images" if still else "spike trains"
                raise UserError(f"{unused} has no effect on {kind}.")
        if isinstance(data, Features):
            return settings.image_steps
        steps = max(math.ceil(round(data.window_ms / settings.bin_ms, 4)), 1)
        if isinstance(data, Frames) and not settings.split_frames:
            return min(steps, data.steps)
        if steps > MAX_STEPS:
            raise UserError(
                f"Samples of {data.window_ms:g} ms would take {steps:,} steps of "
                f"bin_ms={settings.bin_ms:g}, and the limit is {MAX_STEPS:,}."
            )
        return steps

    def _check_shape(self, given: tuple[int, ...]) -> None:
        """The shapes must be equal, unless one of them is flat and has the other's size."""
        wanted = tuple(map(int, self.graph.nodes[self.graph.input].input_type["input"]))
        given_sides = [side for side in given if side != 1]
        wanted_sides = [side for side in wanted if side != 1]
        either_is_flat = len(given_sides) <= 1 or len(wanted_sides) <= 1
        same_size = math.prod(given) == math.prod(wanted)
        if given_sides != wanted_sides and not (either_is_flat and same_size):
            raise UnsupportedError(f"the graph takes inputs of shape {wanted}, not {given}")


def read_out(votes: Array, volts: Array, readout: Readout) -> tuple[Array, Array]:
    """Reduces the outputs and potentials from (steps, samples, classes) to (samples, classes)."""
    if readout == "first":
        fired = votes > 0
        steps = len(votes)
        first = np.where(fired.any(axis=0), fired.argmax(axis=0), steps)
        at_first = np.take_along_axis(volts, np.minimum(first, steps - 1)[None], axis=0)
        return (steps - first).astype(float), at_first[0]
    if readout == "last":
        return votes[-1], volts[-1]
    if readout == "max":
        return votes.max(axis=0), volts.max(axis=0)
    return votes.sum(axis=0), volts.sum(axis=0)
