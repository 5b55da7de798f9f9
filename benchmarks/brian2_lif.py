"""Measures how well `csnn-brian2` agrees with `csnn` at each time step, its speed and its memory.

Usage: python -m benchmarks.brian2_lif [TEST_IMAGES [TRAINING_IMAGES]]

It uses MNIST if that is on the machine, and otherwise the embedded digits.
"""

import argparse
import gc
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any

import brian2
import numpy as np
from brian2 import ms

from bench_core.folders import data_dir
from bench_core.sdk import Array, Events, Images, Latencies, MissingDataError, Spikes, as_events
from bench_plugins.datasets.public import Mnist
from bench_plugins.encoders.encoders import Latency
from bench_plugins.models.brian.lif import EQUATIONS, RESET, BrianLif
from bench_plugins.models.csnn import plugin
from bench_plugins.models.csnn.channels import Channels
from bench_plugins.models.csnn.cnn import Cnn
from bench_plugins.models.csnn.tempotron import Tempotron
from benchmarks.digits import digits
from benchmarks.memory import print_memory
from benchmarks.timing import seconds

STEPS_MS = (2.0, 1.0, 0.5, 0.25, 0.1, 0.05)
LOOP_IMAGES = 20


class RestoreAndRun:
    """The usual way: one network with Brian2's own synapses, restored and run for each sample."""

    def __init__(self, model: BrianLif):
        brian2.prefs.codegen.target = "numpy"
        self.model, clock = model, brian2.Clock(model.dt_ms * ms)
        afferents, size = model.weights_.shape
        self.source = brian2.SpikeGeneratorGroup(afferents, [], [] * ms, clock=clock, when="start")
        constants = {"tau_m": model.tau_m_ms * ms, "tau_s": model.tau_s_ms * ms, "v_reset": 0}
        layer = brian2.NeuronGroup(
            size,
            EQUATIONS,
            threshold="v >= 1",
            reset=RESET,
            refractory=model.refractory_ms * ms,
            method="exact",
            namespace=constants,
            clock=clock,
        )
        synapses = brian2.Synapses(self.source, layer, "w : 1", on_pre="I += w", clock=clock)
        synapses.pre.when = "before_groups"
        synapses.connect()
        synapses.w = model.weights_.ravel() * model.current_gain
        self.monitor = brian2.SpikeMonitor(layer, record=False)
        self.network = brian2.Network(self.source, layer, synapses, self.monitor)
        self.network.store()

    def counts(self, data: Spikes) -> Array:
        """Spike counts as (samples, neurons)."""
        counts = []
        for row in range(len(data)):
            sample: Events = as_events(data[row : row + 1])
            self.network.restore()
            self.source.set_spikes(sample.afferents, sample.times_ms.astype(float) * ms)
            self.network.run(self.model.duration_ms(data.window_ms) * ms, namespace={})
            counts.append(np.array(self.monitor.count))
        return np.array(counts)


def time_loop(model: BrianLif, data: Spikes) -> tuple[float, float]:
    """Seconds per image, as usual and after `gc.freeze`.

    Brian2 collects garbage before each run, which takes longer the more a process has imported.
    So call this in a fresh one.
    """
    loop = partial(RestoreAndRun(model).counts, data)
    usual = seconds(loop, repeats=1)
    gc.freeze()
    return usual / len(data), seconds(loop, repeats=1) / len(data)


def settings(stage: str) -> dict[str, Any]:
    """What the model `csnn` sets for one of its stages."""
    params = next(model for model in plugin.bench_models() if model.name == "csnn").params
    return {key.split(".")[1]: params[key] for key in params if key.startswith(f"{stage}.")}


def spikes(training: int, testing: int) -> tuple[Latencies, Array, Latencies, Array]:
    """CSNN's spike code and the labels, for training and for testing."""
    try:
        mnist = Mnist().load(data_dir() / "mnist")
        train, labels = Images(mnist.train_images[:training] / 255), mnist.train_labels[:training]
        test, truth = Images(mnist.test_images[:testing] / 255), mnist.test_labels[:testing]
        print(f"MNIST: {len(train)} training and {len(test)} test images")
    except MissingDataError:
        images, every = digits(5000)
        train, labels = images[:4000][:training], every[:4000][:training]
        test, truth = images[4000:][:testing], every[4000:][:testing]
        print(f"Embedded digits: {len(train)} training and {len(test)} test images")
    labels = labels.astype(np.int64)
    cnn = Cnn(**settings("cnn")).fit(train, labels)
    channels, latency = Channels(**settings("channels")), Latency(**settings("latency"))
    codes = [latency.transform(channels.transform(cnn.transform(part))) for part in (train, test)]
    return codes[0], labels, codes[1], truth


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test_images", type=int, nargs="?", default=10_000)
    parser.add_argument("training_images", type=int, nargs="?", default=1000)
    arguments = parser.parse_args()
    train, labels, test, truth = spikes(arguments.training_images, arguments.test_images)
    exact = Tempotron(**settings("tempotron")).fit(train, labels)
    model = BrianLif(**settings("tempotron")).fit(train, labels)

    exact_counts, exact_peaks = exact.respond(test)
    expected = exact.decide(test, exact_counts, exact_peaks).labels
    print(f"csnn: accuracy {np.mean(expected == truth):.2%}")
    for step_ms in STEPS_MS:
        model.dt_ms = step_ms
        counts, peaks = model.respond(test)
        found = model.decide(test, counts, peaks).labels
        print(
            f"csnn-brian2 at {model.dt_ms:g} ms: accuracy {np.mean(found == truth):.2%}, "
            f"same label {np.mean(found == expected):.2%} ({np.sum(found != expected)} differ), "
            f"same spike count {np.mean(counts == exact_counts):.3%}",
            flush=True,
        )

    model.dt_ms, few = BrianLif.dt_ms, test[:LOOP_IMAGES]
    ours = seconds(partial(model.predict, test), repeats=2, warm_up=False) / len(test)
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        loop, frozen = fresh.submit(time_loop, model, few).result()
    print(f"Brian2 inference on one image at {model.dt_ms:g} ms: ours {ours:.3g} s")
    print(f"  restore and run, without garbage collection: {frozen:.3g} s, {frozen / ours:.1f}x")
    print(f"  the same with it: {loop:.3g} s, {loop / ours:.1f}x")
    print_memory("brian2-lif", lambda: BrianLif().fit(train[:100], labels[:100]).predict(few))


if __name__ == "__main__":
    main()
