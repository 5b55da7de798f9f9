"""One training step of our fused layers, beside Spyx, compiled Norse, SpikingJelly and snntorch.

All run on one core, with networks of the same size and LIF neurons. A step is the forward pass,
the backward pass and Adam's update. Our time depends on the firing rates, so each layer's bias is
set to give the rate that is named. The lower rates are the means of trained hidden layers:
those of `adlif` on Braille and `delays` on spoken digits, and the maps of `lif-conv` on N-MNIST.
We and the peers all run with the settings of the memory allocator that a worker has.
"""

import os
import sys
from itertools import pairwise

import torch
from torch import Tensor, nn

from bench_core.execute.process import KEEP_MEMORY
from bench_plugins.models.temporal.layers.convolution import PooledConvolution
from bench_plugins.models.temporal.layers.lif import Lif, Surrogate
from bench_plugins.models.temporal.layers.normalization import Normalization
from bench_plugins.models.temporal.layers.synapses import Synapses
from benchmarks import spiking_frameworks as peers
from benchmarks.spiking_frameworks import BETA, Step, training_step
from benchmarks.timing import compare, in_turns

WIDTHS, STEPS, BATCH = (140, 256, 256, 20), 100, 128
MAPS, SIDE, FRAMES, FRAME_BATCH, CLASSES = (2, 32, 64), 34, 10, 32, 10
# The share of inputs or neurons that fire in a step.
INPUT_RATE, DENSE_RATE, CONVOLUTION_RATE, BUSY_RATE = 0.15, 0.06, 0.12, 0.3
# How many times as fast as the fastest peer we aim to be, at each of our firing rates.
TARGETS = {DENSE_RATE: 3, CONVOLUTION_RATE: 2, BUSY_RATE: 1}
ROUNDS = 10
SURROGATE = Surrogate.arctangent(2)


def random_spikes(rate: float, *shape: int) -> Tensor:
    return (torch.rand(shape) < rate).float()


@torch.no_grad()
def set_firing_rates(network: nn.Sequential, signal: Tensor, rate: float) -> None:
    """Finds by bisection the bias at which each layer of neurons fires at this rate."""
    for before, layer in pairwise(network):
        if isinstance(layer, Lif):
            low, high = -3.0, 3.0
            for _ in range(12):
                middle = (low + high) / 2
                before.bias.fill_(middle)
                too_many = layer(before(signal)).mean() > rate
                low, high = (low, middle) if too_many else (middle, high)
            before.bias.fill_(high)
        signal = before(signal)


def our_dense(recurrent: bool, rate: float, labels: Tensor) -> Step:
    layers: list[nn.Module] = []
    for inputs, width in pairwise(WIDTHS[:-1]):
        weights = torch.randn(width, width) / width if recurrent else None
        layers += [Synapses(inputs, width, bias=True), Lif(0, BETA, SURROGATE, weights)]
    network = nn.Sequential(*layers, Synapses(*WIDTHS[-2:], bias=True))
    spikes = random_spikes(max(rate, INPUT_RATE), STEPS, BATCH, WIDTHS[0])
    set_firing_rates(network, spikes, rate)
    return training_step(network, spikes, labels)


def our_convolutional(frames: Tensor, labels: Tensor) -> Step:
    layers: list[nn.Module] = []
    for inputs, maps in pairwise(MAPS):
        layers += [PooledConvolution(inputs, maps, 5), Normalization(maps), Lif(0, BETA, SURROGATE)]
    network = nn.Sequential(*layers, nn.Flatten(2), Synapses(25 * MAPS[-1], CLASSES, bias=True))
    set_firing_rates(network, frames, CONVOLUTION_RATE)
    return training_step(network, frames, labels)


def race(what: str, ours: dict[float, Step], theirs: dict[str, Step]) -> None:
    """Prints every peer's time, and compares our time at each firing rate with the best."""
    times = in_turns(theirs | {f"{rate:.0%}": step for rate, step in ours.items()}, ROUNDS)
    print(f"{what}:", ", ".join(f"{name} {1000 * times[name]:.0f} ms" for name in theirs))
    peer = min(theirs, key=lambda name: times[name])
    for rate in ours:
        title = f"{what} training step, {rate:.0%} firing"
        compare(title, times[f"{rate:.0%}"], peer, times[peer], TARGETS[rate])


def compare_dense(recurrent: bool) -> None:
    spikes = random_spikes(INPUT_RATE, STEPS, BATCH, WIDTHS[0])
    labels = torch.randint(WIDTHS[-1], (BATCH,))
    steps = {"Spyx": peers.spyx_dense(WIDTHS, recurrent, spikes, labels)}
    for name, neurons in peers.TORCH_PEERS.items():
        steps[name] = training_step(peers.dense_network(neurons, WIDTHS, recurrent), spikes, labels)
    ours = {rate: our_dense(recurrent, rate, labels) for rate in (DENSE_RATE, BUSY_RATE)}
    race("Recurrent" if recurrent else "Feed-forward", ours, steps)


def compare_convolutional() -> None:
    frames = random_spikes(INPUT_RATE, FRAMES, FRAME_BATCH, SIDE, SIDE, MAPS[0])
    labels = torch.randint(CLASSES, (FRAME_BATCH,))
    steps = {"Spyx": peers.spyx_convolutional(MAPS, CLASSES, frames, labels)}
    for name, neurons in peers.TORCH_PEERS.items():
        network = peers.convolutional_network(neurons, MAPS, CLASSES)
        steps[name] = training_step(network, frames.permute(0, 1, 4, 2, 3), labels)
    race("Convolutional", {CONVOLUTION_RATE: our_convolutional(frames, labels)}, steps)


def main() -> None:
    if not KEEP_MEMORY.keys() <= os.environ.keys():  # glibc reads them only when a program starts.
        os.execve(sys.executable, sys.orig_argv, os.environ | KEEP_MEMORY)
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # JAX has no limit on its threads
    torch.set_num_threads(1)
    torch.manual_seed(0)
    torch._dynamo.config.recompile_limit = 64  # else Norse would fall back to its slower form
    compare_dense(recurrent=False)
    compare_dense(recurrent=True)
    compare_convolutional()


if __name__ == "__main__":
    main()
