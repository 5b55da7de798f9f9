"""The tempotron beside SpikingJelly 2.0's, on csnn-smooth's features of digits, one thread each.

Both sides get the same spikes, time constants and duration. For inference they get the same trained
weights, and ours also simulates reset and refractory period. For training both make one pass from
small random weights: ours learns after every image, and the peer after every batch, by autograd on
Eq. 6. The peer runs at its fastest batch size, on events prepared outside the timing. Our time
includes sorting the spikes.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from spikingjelly.timing_based import neuron
from torch import Tensor

from bench_core.sdk import Array, Latencies, as_events
from bench_plugins.encoders.encoders import Latency
from bench_plugins.models.csnn.channels import Channels
from bench_plugins.models.csnn.cnn import Cnn
from bench_plugins.models.csnn.tempotron import Tempotron
from benchmarks.digits import digits
from benchmarks.timing import compare, seconds

IMAGES = 256
BATCH_SIZES = (4, 16, 64)
TARGET = 200

Batch = tuple[tuple[Tensor, ...], Tensor]


def peer_like(ours: Tempotron, weights: Array, window_ms: float) -> neuron.Tempotron:
    duration = ours.duration_ms(window_ms)
    peer = neuron.Tempotron(*weights.shape, duration, ours.tau_m_ms, ours.tau_s_ms)
    peer.weight.data = torch.tensor(weights.T.copy(), dtype=torch.float32)
    return peer


def batches(code: Latencies, targets: Array, size: int) -> list[Batch]:
    made = []
    for start in range(0, len(code), size):
        events = as_events(code[start : start + size])
        arrays = (events.times_ms, events.afferents.astype(np.int64), events.starts)
        made.append((tuple(map(torch.tensor, arrays)), torch.tensor(targets[start : start + size])))
    return made


@torch.no_grad()
def peer_peaks(peer: neuron.Tempotron, data: list[Batch]) -> Array:
    return torch.cat([peer(*inputs)[0] for inputs, _ in data]).numpy()


def peer_epoch(peer: neuron.Tempotron, rate: float, data: list[Batch]) -> None:
    weight = peer.weight
    start = weight.data.clone()
    for inputs, targets in data:
        peaks = peer(*inputs)[0]
        loss = torch.where(targets, 1 - peaks, peaks - 1).relu().sum() / len(peaks)
        weight.data -= rate * torch.autograd.grad(loss, weight)[0]
    weight.data = start


def race(ours: Tempotron, code: Latencies, labels: Array) -> None:
    ours.fit(code[IMAGES:], labels[IMAGES:])
    code, labels = code[:IMAGES], labels[:IMAGES]
    width, size = ours.weights_.shape
    targets = labels[:, None] == np.arange(size) // ours.pool
    batchings = [batches(code, targets, batch) for batch in BATCH_SIZES]
    initial = np.random.default_rng(0).normal(0, ours.initial_sd, (width, size))
    trained, fresh = (peer_like(ours, w, code.window_ms) for w in (ours.weights_, initial))

    # The peer ignores inputs after a spike, so only peaks below the threshold must agree.
    peaks = ours.respond(code)[1]
    theirs = peer_peaks(trained, batchings[0])
    np.testing.assert_allclose(peaks[peaks < 0.99], theirs[peaks < 0.99], atol=1e-3)

    learner = replace(ours, epochs=1)
    for task, own_work, peer_work in (
        ("inference", partial(ours.predict, code), partial(peer_peaks, trained)),
        ("training", partial(learner.fit, code, labels), partial(peer_epoch, fresh, ours.rate)),
    ):
        peer_work(batchings[0][:1])
        peer_s = min(seconds(partial(peer_work, data), 1, warm_up=False) for data in batchings)
        what = f"tempotron {task}, {width:,} × {size}, {IMAGES} images"
        compare(what, seconds(own_work), "SpikingJelly", peer_s, TARGET)


def main() -> None:
    torch.set_num_threads(1)
    images, labels = digits(IMAGES + 1000)
    cnn = Cnn(recipe="smooth", steps=100, rate=1.0)
    maps = cnn.fit(images[IMAGES:], labels[IMAGES:]).transform(images)
    race(Tempotron(), Latency().transform(Channels("avg").transform(maps)), labels)
    race(Tempotron(rate=0.001, initial_sd=0.04), Latency().transform(maps), labels)


if __name__ == "__main__":
    main()
