"""Counts the costs of a user's model that has its own `fit` and `predict` around torch."""

from collections.abc import Callable

from torch import nn

from bench_core.sdk import Costs, Data
from bench_plugins.surrogate.counting.counter import OF_SYNAPSES, summary, unknown, watch
from bench_plugins.surrogate.holdings import computes_elsewhere, holdings, is_matrix


def measure(stage: object, call: Callable[[Data], object], data: Data) -> Costs | None:
    """Returns the costs of torch's work in `call`, or `None` if there is none to count."""
    watcher = watch(call, data)
    if not watcher.connections and not watcher.populations:
        return None
    parts = [stage, *holdings(stage)]
    # A module that the stage holds but does not run, such as a teacher, costs nothing.
    held = [part for part in parts if isinstance(part, nn.Module)]
    running = [part for part in held if any(each in watcher.called for each in part.modules())]
    modules = list(dict.fromkeys([*running, *watcher.called]))
    inner = {child for module in modules for child in module.children()}
    costs = summary(watcher, [module for module in modules if module not in inner], len(data))
    if any(is_matrix(part) or computes_elsewhere(part, "torch") for part in parts[1:]):
        return unknown(costs, (*OF_SYNAPSES, "parameters", "bytes"))
    return costs
