"""How often an exported network gives the model's own label, here and in other frameworks.

Run it as ``python -m benchmarks.nir_agreement [CLASSIFIER ...]``. It needs nirtorch, Norse and
Sinabs. Each model is fitted with seed 0 on 1,000 samples, and compared on 1,000 others.
"""

import contextlib
import io
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import nir
import norse.torch
import numpy as np
import sinabs
import torch
from snntorch.import_nir import import_from_nir

from bench_core.sdk import Array, Data, Features, as_frames, concatenate
from bench_plugins.datasets.events.randman import Randman
from bench_plugins.encoders.encoders import Latency
from bench_plugins.models.baselines.logistic import Logistic
from bench_plugins.models.converted.classifier import Converted
from bench_plugins.models.s4nn.classifier import S4nn
from bench_plugins.models.temporal.delays import Delays
from bench_plugins.models.temporal.lif_rnn import LifRnn
from bench_plugins.surrogate.classifiers import SpikingMLP, SpikingReadout
from bench_plugins.surrogate.nir.builder import Builder
from bench_plugins.surrogate.nir.classifier import classifier_for, read_out
from bench_plugins.surrogate.nir.settings import Settings
from bench_plugins.surrogate.nir.writers import WRITERS
from benchmarks.digits import digits

SAMPLES = 1000
MODELS = {
    "logistic": Logistic,
    "snntorch-mlp": SpikingMLP,
    "snntorch-readout": SpikingReadout,
    "converted": Converted,
    "s4nn": S4nn,
    "lif-rnn": partial(LifRnn, epochs=10),
    "delays": partial(Delays, epochs=10),
}
PEERS = {"snntorch": import_from_nir, "Norse": lambda graph: norse.torch.from_nir(graph, dt=1e-4)}


def fit(name: str) -> tuple[Any, Data, Builder]:
    """Returns the fitted classifier, its test samples, and its graph."""
    data: Data
    if name in ("lif-rnn", "delays"):
        batches = list(Randman().load(Path()).test or ())
        data = concatenate([batch.data for batch in batches])
        labels = np.concatenate([batch.labels for batch in batches])
    else:
        data, labels = digits(2 * SAMPLES)
    if name in ("s4nn", "snntorch-readout"):
        data = Latency().transform(data)
    order = np.random.default_rng(0).permutation(len(data))
    train, test = order[:SAMPLES], order[SAMPLES : 2 * SAMPLES]
    stage = MODELS[name]()
    stage.fit(data[train], labels[train])
    write = WRITERS[type(stage).__name__]
    return stage, data[test], write(stage, getattr(data, "window_ms", None))


@torch.no_grad()
def labels_of(network: torch.nn.Module, shape: Array, test: Data, settings: Settings) -> Array:
    """Runs a peer's network. Among equal scores, the first class wins."""
    labels = []
    for _, batch in test.batches(100):
        if isinstance(batch, Features):
            frames = [batch.values] * settings.image_steps
        else:
            steps = round(batch.window_ms / settings.bin_ms)
            frames = list(as_frames(batch, steps).values.swapaxes(0, 1))
        for module in network.modules():
            getattr(module, "reset_mem", lambda: None)()  # snntorch's neurons keep their state
        state, outputs = None, []
        for frame in frames[: len(frames) + settings.tail_steps]:
            output, state = network(torch.tensor(frame).reshape(-1, *shape), state)
            outputs.append(output.numpy())
        votes = np.stack(outputs)
        labels.append(read_out(votes, votes, settings.readout)[0].argmax(axis=1))
    return np.concatenate(labels)


@torch.no_grad()
def labels_in_sinabs(graph: nir.NIRGraph, test: Features, steps: int) -> Array:
    """Runs a graph on images in Sinabs, which takes the samples and their steps in one axis."""
    labels = []
    for _, batch in test.batches(20):
        network = sinabs.from_nir(graph, num_timesteps=steps)
        outputs, _ = network(torch.tensor(batch.values).repeat_interleave(steps, dim=0))
        labels.append(outputs.unflatten(0, (-1, steps)).sum(dim=1).argmax(dim=1).numpy())
    return np.concatenate(labels)


def compare(name: str, folder: Path) -> str:
    stage, test, builder = fit(name)
    path = folder / "net.nir"
    nir.write(path, builder.graph())
    own, graph = stage.predict(test), classifier_for(path)()
    found = [f"tied or silent {np.mean(own.tied | own.silent):.1%}"]
    found.append(f"Spikegrid {np.mean(graph.predict(test).labels == own.labels):.1%}")
    for peer, load in PEERS.items():
        stored = nir.read(path)
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                labels = labels_of(load(stored), stored.input_type["input"], test, graph.settings)
            found.append(f"{peer} {np.mean(labels == own.labels):.1%}")
        except Exception as error:
            found.append(f"{peer} fails with {type(error).__name__}")
    if name == "converted":  # Sinabs does not load the CubaLIF nodes of the other spiking models
        labels = labels_in_sinabs(nir.read(path), test, graph.settings.image_steps)
        found.append(f"Sinabs {np.mean(labels == own.labels):.1%}")
    return f"{name}: {', '.join(found)}"


if __name__ == "__main__":
    torch.set_num_threads(1)
    for name in sys.argv[1:] or MODELS:
        with tempfile.TemporaryDirectory() as folder:
            print(compare(name, Path(folder)), flush=True)
