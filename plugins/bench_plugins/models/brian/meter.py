"""Counts the costs of a user's own Brian2 network, by watching each object take its steps."""

from collections import Counter
from collections.abc import Callable
from typing import Any
from unittest.mock import patch

import brian2
import numpy as np
from brian2.groups.neurongroup import StateUpdater, Thresholder
from brian2.synapses.synapses import SummedVariableUpdater, SynapticPathway

from bench_core.sdk import Array, Costs, Data
from bench_plugins.surrogate.holdings import computes_elsewhere, holdings, is_matrix

WEIGHT_NAMES = ("w", "weight", "weights")
UNCOUNTED = (SummedVariableUpdater, brian2.PoissonInput)  # they give input without any spike


class Watcher:
    """What the groups and synapses did in one call, by their names."""

    def __init__(self) -> None:
        self.neurons: dict[str, int] = {}
        self.units: dict[str, int] = {}
        self.steps: Counter[str] = Counter()
        self.updates: Counter[str] = Counter()
        self.spikes: Counter[str] = Counter()
        self.weights: dict[str, Array] = {}
        self.acs = 0
        self.saw_uncounted = False
        self._fan_outs: dict[SynapticPathway, Array] = {}

    def watch(self, call: Callable[[Data], object], data: Data) -> "Watcher":
        take_step = brian2.BrianObject.run

        def watched_step(runner: brian2.BrianObject) -> None:
            take_step(runner)
            self._after_step(runner)

        with patch.object(brian2.BrianObject, "run", watched_step):
            call(data)
        return self

    def _after_step(self, runner: brian2.BrianObject) -> None:
        if isinstance(runner, UNCOUNTED):
            self.saw_uncounted = True
        elif isinstance(runner, SynapticPathway) and runner.prepost == "pre":
            space = runner.source.variables[runner.eventspace_name].get_value()
            fired = space[: space[-1]]  # Brian2 keeps the number of spikes in the last entry
            self.acs += int(self._fan_out(runner, len(space))[fired].sum())
        elif isinstance(runner, StateUpdater) and "spike" not in runner.group.events:
            self.units[runner.group.name] = len(runner.group)
        elif isinstance(runner, Thresholder) and runner.event == "spike":
            group = runner.group
            if isinstance(group, brian2.NeuronGroup):  # a PoissonGroup is the input
                self.neurons[group.name] = len(group)
                self.steps[group.name] += 1
                self.updates[group.name] += len(group)
                self.spikes[group.name] += len(group.spikes)

    def _fan_out(self, pathway: SynapticPathway, sources: int) -> Array:
        """How many synapses with a non-zero weight a spike of each source reaches."""
        if pathway not in self._fan_outs:
            variables, origins = pathway.synapses.variables, pathway.synapse_sources.get_value()
            weights = np.ones(len(origins))
            for name in set(WEIGHT_NAMES) & set(pathway.synapses.equations.names):
                weights = np.broadcast_to(variables[name].get_value(), origins.shape).copy()
            self.weights[pathway.synapses.name] = weights
            self._fan_outs[pathway] = np.bincount(origins[weights != 0], minlength=sources)
        return self._fan_outs[pathway]


def measure(stage: object, call: Callable[[Data], object], data: Data) -> Costs | None:
    """The costs of what Brian2 simulates in `call`, or `None` if it simulates nothing.

    The first sample alone shows the network's size, and all samples show its activity.
    """
    first = Watcher().watch(call, data[:1])
    if not first.neurons and not first.units:
        return None
    whole = Watcher().watch(call, data)
    counts: dict[str, Any] = {"spikes": whole.spikes.total() / len(data)}
    all_input_is_counted = not whole.saw_uncounted and not _has_other_weights(stage, first)
    if all_input_is_counted:
        counts |= {"acs": whole.acs / len(data), "macs": 0, "dense_macs": 0}

    # Some models simulate a fixed number of copies of their network, even for one sample. Then
    # the first sample does not show the size of one copy, and that size stays unknown.
    updates = whole.updates.total() / len(data)
    if updates < first.updates.total() / 2:
        return Costs(**counts)
    counts["neurons"] = counts["dendrites"] = sum(first.neurons.values())
    counts["units"] = sum(first.units.values())
    counts["updates"] = counts["outputs"] = updates
    counts["zero_outputs"] = updates - counts["spikes"]
    counts["steps"] = max(first.steps.values(), default=None)
    named_alike = [name for name in first.neurons if name in whole.updates]
    counts["firing_rates"] = {
        name: whole.spikes[name] / whole.updates[name] for name in named_alike
    }
    if all_input_is_counted:
        weights = first.weights.values()
        counts["synapses"] = counts["parameters"] = sum(each.size for each in weights)
        counts["zero_synapses"] = sum(int((each == 0).sum()) for each in weights)
        counts["bytes"] = sum(each.nbytes for each in weights)
    return Costs(**counts)


def _has_other_weights(stage: object, seen: Watcher) -> bool:
    """Whether the model holds a matrix or an estimator besides its Brian2 synapses."""
    sizes = {weights.size for weights in seen.weights.values()}
    for part in holdings(stage):
        if computes_elsewhere(part, "brian2"):
            return True
        if is_matrix(part) and sizes.isdisjoint({part.size, np.count_nonzero(part)}):
            return True
    return False
