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
from benchmarks.timing import compare, seconds

WIDTHS, STEPS, BATCH = (140, 256, 256, 20), 100, 128
MAPS, SIDE, FRAMES, FRAME_BATCH, CLASSES = (2, 32, 64), 34, 10, 32, 10
# The share of inputs or neurons that fire in a step.
INPUT_RATE, DENSE_RATE, CONVOLUTION_RATE, BUSY_RATE = 0.15, 0.06, 0.12, 0.3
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


def fastest(what: str, steps: dict[str, Step]) -> tuple[str, float]:
    """Prints every peer's time, and gives the best."""
    times = {name: seconds(step, repeats=5) for name, step in steps.items()}
    print(f"{what}:", ", ".join(f"{name} {1000 * time:.0f} ms" for name, time in times.items()))
    return min(times.items(), key=lambda entry: entry[1])


def compare_dense(recurrent: bool) -> None:
    what = "Recurrent" if recurrent else "Feed-forward"
    spikes = random_spikes(INPUT_RATE, STEPS, BATCH, WIDTHS[0])
    labels = torch.randint(WIDTHS[-1], (BATCH,))
    steps = {"Spyx": peers.spyx_dense(WIDTHS, recurrent, spikes, labels)}
    for name, neurons in peers.TORCH_PEERS.items():
        steps[name] = training_step(peers.dense_network(neurons, WIDTHS, recurrent), spikes, labels)
    peer, peer_s = fastest(what, steps)
    for rate, target in ((DENSE_RATE, 3), (BUSY_RATE, 1)):
        ours_s = seconds(our_dense(recurrent, rate, labels), repeats=5)
        compare(f"{what} training step, {rate:.0%} firing", ours_s, peer, peer_s, target)


def compare_convolutional() -> None:
    frames = random_spikes(INPUT_RATE, FRAMES, FRAME_BATCH, SIDE, SIDE, MAPS[0])
    labels = torch.randint(CLASSES, (FRAME_BATCH,))
    steps = {"Spyx": peers.spyx_convolutional(MAPS, CLASSES, frames, labels)}
    for name, neurons in peers.TORCH_PEERS.items():
        network = peers.convolutional_network(neurons, MAPS, CLASSES)
        steps[name] = training_step(network, frames.permute(0, 1, 4, 2, 3), labels)
    peer, peer_s = fastest("Convolutional", steps)
    ours_s = seconds(our_convolutional(frames, labels), repeats=5)
    compare(f"Convolutional training step, {CONVOLUTION_RATE:.0%} firing", ours_s, peer, peer_s, 2)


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
