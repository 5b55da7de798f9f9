"""Times training by `LayerByLayer`, beside the loop over time that snntorch's tutorials teach.

Both sides have the same layers, initial weights, batches, loss and optimiser. Batch normalisation
takes its training statistics over all steps in ours, and over each step in the loop. The memory of
this process is then followed over 50 fits.
"""

from functools import partial

import numpy as np
import torch
from snntorch import SpikingNeuron, surrogate
from torch import Tensor, nn

from bench_plugins.surrogate.classifiers import SpikingClassifier, SpikingConv, SpikingMLP
from benchmarks.digits import digits
from benchmarks.memory import print_memory
from benchmarks.timing import compare, seconds

TUTORIAL_STEPS = 25


class StepByStep(nn.Module):
    """Runs the whole network once per step, with snntorch's autograd and the default layout."""

    def __init__(self, layers: nn.ModuleList, steps: int):
        super().__init__()
        self.layers, self.steps = layers, steps
        for layer in layers:
            if isinstance(layer, nn.Conv2d):
                layer.to(memory_format=torch.contiguous_format)
            if isinstance(layer, SpikingNeuron):
                layer.spike_grad = surrogate.atan()

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        for layer in self.layers:
            if isinstance(layer, SpikingNeuron):
                layer.reset_mem()
        spikes, volts = [], []
        for _ in range(self.steps):
            signal = image
            for layer in self.layers:
                if isinstance(layer, SpikingNeuron):
                    signal, *state = layer(signal)
                else:
                    signal = layer(signal)
            spikes.append(signal)
            volts.append(state[-1])
        return torch.stack(spikes), torch.stack(volts)


def looped(kind: type[SpikingClassifier]) -> type[SpikingClassifier]:
    """Returns the same classifier, but run step by step."""

    class Looped(kind):
        def build(self, image_shape: tuple[int, ...], classes: int) -> nn.Module:
            return StepByStep(super().build(image_shape, classes).layers, self.steps)

    return Looped


def main() -> None:
    images, labels = digits(2000)
    train, test = (images[:1024], labels[:1024]), (images[1024:], labels[1024:])
    for name, kind in (("snntorch-mlp", SpikingMLP), ("snntorch-conv", SpikingConv)):
        for steps, repeats in ((kind.steps, 3), (TUTORIAL_STEPS, 1)):
            times, accuracies = [], []
            for side in (kind, looped(kind)):
                side(steps=steps, epochs=1, min_updates=0).fit(images[:128], labels[:128])
                model = side(steps=steps, min_updates=60)
                times.append(seconds(partial(model.fit, *train), repeats, warm_up=False))
                accuracies.append(np.mean(model.predict(test[0]).labels == test[1]))
            compare(f"{name} training, {steps} steps", times[0], "step by step", times[1], 2)
            print(f"  accuracy: ours {accuracies[0]:.1%}, step by step {accuracies[1]:.1%}")
    few, brief = images[:128], partial(SpikingConv, epochs=1, min_updates=0)
    print_memory("snntorch-conv", lambda: brief().fit(few, labels[:128]).predict(few))


if __name__ == "__main__":
    main()
