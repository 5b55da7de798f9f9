"""Runs a network under a `Watcher`, and adds up its `Costs`."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from torch import Tensor, nn, strided

from bench_core.sdk import Costs, Data, Features
from bench_plugins.surrogate.counting.activity import Population
from bench_plugins.surrogate.counting.watcher import Watcher
from bench_plugins.surrogate.frameworks import adapt, learned_state

# Watching slows down every call, so the harness's 100 samples run as batches of 1 and 99.
BATCH = 99
OPERATIONS = ("dense_macs", "dense_acs", "macs", "acs")
OF_SYNAPSES = ("synapses", "zero_synapses", *OPERATIONS)
OF_NEURONS = ("neurons", "dendrites", "spikes", "updates", "units", "outputs", "zero_outputs")


def count(network: nn.Module, run: Callable[[Any], object], data: Data) -> Costs:
    """Counts the work of a network per sample, as a mean over `data`.

    Parameters
    ----------
    network
        The module, which gives the layers their names and the sizes in bytes.
    run
        Resets the neurons and runs the network on one batch of `data`. It must make the input
        tensors from NumPy arrays, because that is how the counter tells them from weights.
    data
        The samples.

    Examples
    --------
    >>> net, images = nn.Linear(4, 3), Images(np.full((5, 1, 2, 2), 0.5))
    >>> count(net, lambda batch: net(torch.tensor(batch.flat)), images).macs
    12.0
    """
    return summary(watch(run, data), [network], len(data))


def watch(run: Callable[[Any], object], data: Data) -> Watcher:
    """Runs all samples under a watcher. The first runs alone, to show the size of each layer."""
    watcher = Watcher(input_is_spikes=not isinstance(data, Features))
    others = [batch for _, batch in data[1:].batches(BATCH)]
    for batch in [data[:1], *others]:
        with watcher.watching():
            run(batch)
    return watcher


def summary(watcher: Watcher, networks: list[nn.Module], samples: int) -> Costs:
    """Returns the costs that the watcher saw. What it could not follow is unknown."""
    totals: dict[str, float] = defaultdict(float)
    for connection in watcher.connections.values():
        totals["synapses"] += connection.synapses
        totals["zero_synapses"] += connection.zero_synapses
        for name, operations in connection.operations().items():
            totals[name] += operations / samples
    costs = Costs.only(
        **totals, **_sizes(watcher, networks), **_activity(watcher, networks, samples)
    )
    hidden_weights = _has_hidden_weights(watcher, networks)
    if hidden_weights or watcher.unknown_operations or not watcher.connections:
        costs = unknown(costs, OF_SYNAPSES)
        if not costs.parameters:  # its weights lie outside torch's parameters
            costs = unknown(costs, ("parameters", "bytes"))
    if watcher.unknown_neurons or (costs.synapses is None and not watcher.populations):
        costs = unknown(costs, OF_NEURONS)
    return costs


def unknown(costs: Costs, names: Iterable[str]) -> Costs:
    """Returns the same costs, with these counts unknown."""
    changes: dict[str, Any] = dict.fromkeys(names)
    return replace(costs, **changes)


def _sizes(watcher: Watcher, networks: list[nn.Module]) -> dict[str, float]:
    """Counts the learned values, and the bytes of everything that inference needs."""
    learned: dict[int, Tensor] = {}
    stored: dict[int, Tensor] = {}  # by address, so that shared weights count once
    for network in networks:
        for module in network.modules():
            for values in module.parameters(recurse=False):
                if values.requires_grad or not adapt(module).role:  # not a neuron's constant
                    learned[id(values)] = values
        tensors = [each for each in learned_state(network).values() if isinstance(each, Tensor)]
        stored |= {_address(tensor): tensor for tensor in tensors}
    for key in watcher.in_products:  # weights may also be buffers, or tensors outside any module
        matrix = watcher.origins.matrices[key]
        learned[key] = matrix
        stored.setdefault(_address(matrix), matrix)
    return {
        "parameters": sum(tensor.numel() for tensor in learned.values()),
        "bytes": sum(tensor.numel() * tensor.element_size() for tensor in stored.values()),
    }


def _address(tensor: Tensor) -> int:
    return tensor.data_ptr() if tensor.layout == strided else id(tensor)


def _activity(watcher: Watcher, networks: list[nn.Module], samples: int) -> dict[str, Any]:
    """Counts the neurons and the units, and their outputs per sample."""
    populations = [population.as_used() for population in watcher.populations.values()]
    spiking = [population for population in populations if population.spiking]
    steps = max((population.steps for population in populations), default=None)
    units = sum(population.size for population in populations if not population.spiking)
    outputs = sum(population.outputs for population in populations) / samples
    zero_outputs = sum(population.zero_outputs for population in populations) / samples
    for activation in watcher.activations.values():
        size = activation.units(steps or 1)
        counted = activation.outputs / samples if activation.varies or not steps else size
        units += size
        outputs += counted
        zero_outputs += counted * activation.zero_outputs / activation.outputs

    neurons = sum(population.size for population in spiking)
    return {
        "neurons": neurons,
        "dendrites": neurons,
        "spikes": sum(population.spikes for population in spiking) / samples,
        "updates": sum(population.outputs for population in spiking) / samples,
        "units": units,
        "outputs": outputs or None,
        "zero_outputs": zero_outputs if outputs else None,
        "steps": steps,
        "firing_rates": _firing_rates(spiking, networks),
    }


def _firing_rates(populations: list[Population], networks: list[nn.Module]) -> dict[str, float]:
    """Returns the mean spikes per neuron and step, under each layer's name in its network."""
    names = {part: name for network in networks for name, part in network.named_modules()}
    rates: dict[str, float] = {}
    for population in populations:
        name = names.get(population.module) or type(population.module).__name__
        name = name.replace("_orig_mod.", "")  # torch.compile adds this
        if name in rates:
            name = f"{name} ({len(rates) + 1})"
        rates[name] = population.spikes / population.outputs
    return rates


def _has_hidden_weights(watcher: Watcher, networks: list[nn.Module]) -> bool:
    """Whether a learned matrix may have done work where the watcher cannot see, as in NumPy."""
    for module in (part for network in networks for part in network.modules()):
        standard = isinstance(module, nn.Linear | nn.modules.conv._ConvNd)
        for values in module.parameters(recurse=False):
            unused = standard and values not in watcher.origins
            if not unused and not watcher.origins[values].matrices <= watcher.explained:
                return True
    return False
