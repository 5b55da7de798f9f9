"""Writes a network's layers as papers do, such as "784-256-10" or "16C5-P2-32C5-P2-10"."""

from collections.abc import Collection, Sequence

from torch import nn

from bench_plugins.surrogate.frameworks import adapt
from bench_plugins.surrogate.user_code import forward_code

POOLING_FUNCTIONS = {"max_pool1d", "max_pool2d", "avg_pool1d", "avg_pool2d"}


def describe(called: Sequence[nn.Module], width: int, feedback: Collection[nn.Module] = ()) -> str:
    """Returns the network in the usual notation, in which R marks a recurrent layer.

    The text is empty where the notation would mislead: if weights lie in a layer that it has no
    name for, if the dense layers do not form a chain, or if the network pools with a function,
    whose place and size cannot be seen.

    Parameters
    ----------
    called
        The layers, in the order of their first calls.
    width
        The number of inputs.
    feedback
        The layers that feed the output of the layer before them back to it, besides those that the
        adapters know.
    """
    for kind in {type(module) for module in called}:
        if any(POOLING_FUNCTIONS.intersection(code.co_names) for code in forward_code(kind)):
            return ""
    layers = [adapt(module) for module in called]
    only_feedback = [*feedback, *(layer.feedback for layer in layers)]
    input_and_feedback = [layer.input_and_feedback for layer in layers]

    parts: list[str] = []
    previous: nn.Module | None = None
    for layer in layers:
        if isinstance(layer.module, nn.Linear) and layer.module in only_feedback:
            if parts:
                parts[-1] += "R"
        elif layer.module in input_and_feedback:
            parts.append(f"{layer.notation}R")
            previous = layer.module
        elif layer.notation:
            if _breaks_the_chain(previous, layer.module):
                return ""
            parts.append(layer.notation)
            previous = layer.module
        elif any(weights.ndim > 1 for weights in layer.module.parameters(recurse=False)):
            return ""
    if parts and not any(isinstance(each, nn.Conv1d | nn.Conv2d | nn.Conv3d) for each in called):
        parts.insert(0, str(width))
    return "-".join(parts)


def _breaks_the_chain(previous: nn.Module | None, module: nn.Module) -> bool:
    """Whether both are dense layers, and the second cannot take the output of the first."""
    if isinstance(previous, nn.Linear) and isinstance(module, nn.Linear):
        return previous.out_features != module.in_features
    return False
