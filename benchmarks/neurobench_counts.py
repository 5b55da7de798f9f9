"""Checks the costs of snntorch networks against NeuroBench 2.3. Exits with 1 on a mismatch."""

import math
import sys

import numpy as np
import snntorch
import torch
from neurobench.benchmarks import Benchmark
from neurobench.metrics.static import ConnectionSparsity, Footprint
from neurobench.metrics.workload import ActivationSparsity, SynapticOperations
from neurobench.models import SNNTorchModel
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from bench_core.sdk import Images
from bench_plugins.surrogate.classifiers import SpikingConv
from bench_plugins.surrogate.trainer import TorchClassifier
from benchmarks.digits import digits


class Tutorial(TorchClassifier):
    """A network in the style of snntorch's tutorials, which NeuroBench steps through itself."""

    def build(self, image_shape: tuple[int, ...], classes: int) -> nn.Module:
        return nn.Sequential(
            nn.Conv2d(1, 8, 5, padding=2),
            nn.MaxPool2d(2),
            snntorch.Leaky(beta=0.9, init_hidden=True),
            nn.Flatten(),
            nn.Linear(8 * 14 * 14, classes),
            snntorch.Leaky(beta=0.9, init_hidden=True, output=True),
        )


def ours(model: TorchClassifier, images: Images) -> dict[str, float]:
    """Returns our counts in NeuroBench's convention, which counts a still image at each call."""
    costs = model.costs(images)
    calls = model.steps if isinstance(model, Tutorial) else 1
    return {
        "Footprint": costs.bytes,
        "ConnectionSparsity": round(costs.zero_synapses / costs.synapses, 4),  # as NeuroBench does
        "ActivationSparsity": costs.zero_outputs / costs.outputs,
        "Effective_MACs": calls * costs.macs,
        "Effective_ACs": costs.acs,
        "Dense": calls * costs.dense_macs + costs.dense_acs,
    }


def theirs(model: TorchClassifier, images: Images) -> dict[str, float]:
    network = model.build(model.shape_, model.classes_)
    network.load_state_dict({name: torch.tensor(value) for name, value in model.state_.items()})
    inputs = torch.tensor(images.values)
    if isinstance(model, Tutorial):
        inputs = inputs[:, None].expand(-1, model.steps, -1, -1, -1)
        wrapped = SNNTorchModel(network)
    else:
        network.register_forward_hook(lambda _, __, outputs: outputs[0])  # the spikes alone
        wrapped = SNNTorchModel(network, custom_forward=True)
    loader = DataLoader(TensorDataset(inputs, torch.zeros(len(inputs))), batch_size=1)
    metrics = [[Footprint, ConnectionSparsity], [ActivationSparsity, SynapticOperations]]
    with torch.no_grad():
        results = Benchmark(wrapped, loader, [], [], metrics).run(quiet=True)
    return results | results["SynapticOperations"]


def main() -> int:
    images, labels = digits(320)
    mismatches = 0
    for model in (Tutorial(steps=5, min_updates=0), SpikingConv(min_updates=0)):
        model.fit(images[:300], labels[:300])
        for weights in model.state_.values():
            if weights.ndim > 1:  # pruned, so that zero weights are put to the test
                weights[abs(weights) < np.quantile(abs(weights), 0.3)] = 0
        expected = theirs(model, images[300:])
        for name, value in ours(model, images[300:]).items():
            same = value > 0 and math.isclose(value, expected[name], rel_tol=1e-6)
            mismatches += not same
            print(
                f"{type(model).__name__} {name}: ours {value:.8g}, "
                f"NeuroBench {expected[name]:.8g}{'' if same else ', MISMATCH'}"
            )
    return int(mismatches > 0)


if __name__ == "__main__":
    sys.exit(main())
