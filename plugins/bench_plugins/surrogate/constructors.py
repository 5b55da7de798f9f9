"""Finds the sizes that a user's module asks for or holds, by their usual names."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any, get_type_hints

from torch import nn

from bench_plugins.surrogate.user_code import own_methods

# The names under which constructors ask for the sizes of the data. The first two groups can mean
# nothing else, so they are filled even where they have a default.
CLASSES = {"num_classes", "num_class", "n_classes", "n_class", "nb_classes", "classes"}
CHANNELS = {"in_channels", "input_channels", "in_chans"}
OUTPUTS = {
    *("num_outputs", "nb_outputs", "n_outputs", "n_output", "n_out"),
    *("out_features", "output_features", "output_size", "output_dim", "out_dim"),
}
INPUTS = {
    *("num_inputs", "nb_inputs", "n_inputs", "n_input", "n_in"),
    *("in_features", "input_features", "input_size", "input_dim", "in_dim"),
}
SHAPES = {"image_shape", "input_shape"}
STEPS = (
    *("steps", "T", "num_steps", "nb_steps", "n_steps"),
    *("time_steps", "timesteps", "num_timesteps", "time_window", "seq_length"),
)
SIZES = CLASSES | CHANNELS | OUTPUTS | INPUTS | SHAPES | set(STEPS)
NOT_PASSED_ON = {"weights", "layout", "optimizer", "schedule"}  # only the trainer gets these


def constructor_arguments(make: Callable[..., nn.Module]) -> dict[str, inspect.Parameter]:
    """Returns the named arguments of a class or a function, with their annotations evaluated."""
    function = make if inspect.isfunction(make) else make.__init__
    listed = list(inspect.signature(function).parameters.values())
    if function is not make:
        del listed[0]  # self
    hints = {}
    with suppress(NameError):  # a name may be imported only for the type checker
        hints = get_type_hints(function, include_extras=True)
    arguments = {}
    for argument in listed:
        named = argument.kind in (argument.POSITIONAL_OR_KEYWORD, argument.KEYWORD_ONLY)
        if named and argument.name not in NOT_PASSED_ON:
            annotation = hints.get(argument.name, argument.empty)
            arguments[argument.name] = argument.replace(annotation=annotation)
    return arguments


def own_steps(module: nn.Module) -> int | None:
    """Returns the number of steps that the module, or a layer in it, holds under a usual name."""
    for part in module.modules():
        attributes = {name: getattr(part, name, None) for name in STEPS}
        for values in (attributes, _read_by_forward(part)):
            for name in STEPS:
                value = values.get(name)
                if isinstance(value, int) and value > 0:
                    return value
    return None


def _read_by_forward(module: nn.Module) -> dict[str, Any]:
    """Returns the globals that a module's `forward` names, and the defaults of its arguments."""
    forward = own_methods(type(module)).get("forward")
    if forward is None:
        return {}
    arguments = inspect.signature(forward).parameters
    named = {name: forward.__globals__.get(name) for name in forward.__code__.co_names}
    return named | {name: argument.default for name, argument in arguments.items()}


def batch_size_holders(module: nn.Module) -> list[dict[str, Any]]:
    """Returns the dicts of attributes or globals from which the user's code reads `batch_size`."""
    holders: dict[int, dict[str, Any]] = {}
    for part in module.modules():
        for method in own_methods(type(part)).values():
            if "batch_size" in method.__code__.co_names:
                holders |= {id(each): each for each in (vars(part), method.__globals__)}
    return [each for each in holders.values() if isinstance(each.get("batch_size"), int)]
