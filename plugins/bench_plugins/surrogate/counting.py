"""Counts a torch module's costs through hooks, by NeuroBench's definitions.

Unlike there, weights that no hook can follow make the counts unknown, neuron state is no part of
the footprint, and a layer's operations are all ACs or all MACs, whatever the batch.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import torch
from snntorch import SpikingNeuron
from torch import Tensor, nn

from bench_core.sdk import Costs

CONNECTIONS = (nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d)
ACTIVATIONS = (SpikingNeuron, nn.ReLU, nn.LeakyReLU, nn.ELU, nn.GELU, nn.SiLU, nn.Sigmoid, nn.Tanh)


def _pairs(layer: Any, inputs: Tensor, weights: Tensor) -> float:
    """How often a true input meets a true weight in this layer."""
    inputs, weights = inputs.float(), weights.float()
    if isinstance(layer, nn.Linear):
        met = inputs @ weights.sum(dim=0)
    else:
        met = layer._conv_forward(inputs, weights, None)
    return float(met.round().sum(dtype=torch.float64))


def count(module: nn.Module, run: Callable[[], object], samples: int) -> Costs:
    """The costs of `module`, given a `run` that shows it `samples` inputs, one at a time."""
    layers = [part for part in module.modules() if isinstance(part, CONNECTIONS)]
    units = [part for part in module.modules() if isinstance(part, ACTIVATIONS)]
    work: dict[nn.Module, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    totals: Counter[str] = Counter()
    neurons: dict[nn.Module, int] = {}

    def on_layer(layer: Any, arguments: tuple[Tensor, ...]) -> None:
        inputs, weights = arguments[0], layer.weight
        work[layer]["dense"] += _pairs(layer, torch.ones_like(inputs), torch.ones_like(weights))
        work[layer]["effective"] += _pairs(layer, inputs != 0, weights != 0)
        work[layer]["analogue"] += bool(inputs.frac().any())

    def on_unit(unit: nn.Module, _: object, result: Tensor | tuple[Tensor, ...]) -> None:
        output = result[0] if isinstance(result, tuple) else result
        active = int(output.count_nonzero())
        totals.update(outputs=output.numel(), zero_outputs=output.numel() - active)
        if isinstance(unit, SpikingNeuron):
            neurons[unit] = output[0].numel()
            totals.update(spikes=active)

    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(layer.register_forward_pre_hook(on_layer))
        for unit in units:
            hooks.enter_context(unit.register_forward_hook(on_unit))
        run()

    size = sum(tensor.nbytes for tensor in module.state_dict().values())
    followed = {id(tensor) for part in (*work, *units) for tensor in part.parameters(recurse=False)}
    if any(tensor.ndim > 1 and id(tensor) not in followed for tensor in module.parameters()):
        return Costs(bytes=size)
    operations: dict[str, float] = defaultdict(float)
    for done in work.values():
        kind = "acs" if neurons and not done["analogue"] else "macs"
        operations[kind] += done["effective"] / samples
        operations[f"dense_{kind}"] += done["dense"] / samples
    return Costs.only(
        neurons=sum(neurons.values()),
        dendrites=sum(neurons.values()),
        synapses=sum(layer.weight.numel() for layer in layers),
        zero_synapses=sum(int((layer.weight == 0).sum()) for layer in layers),
        bytes=size,
        spikes=totals["spikes"] / samples,
        outputs=totals["outputs"] / samples if units else None,
        zero_outputs=totals["zero_outputs"] / samples if units else None,
        **operations,
    )
