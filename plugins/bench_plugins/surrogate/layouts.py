"""Finds the order of axes in which a module wants its input.

A layout names the axes: N is the samples, T the time steps, F all inputs as one row, and CHW the
sample's own shape. A module may state it as its attribute `layout`. Otherwise it follows from the
module's layers, from what its code does, and from what reaches the first of its layers.
"""

import dis
import math
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import torch
from torch import Tensor, nn

from bench_plugins.surrogate.frameworks import Layer, adapt
from bench_plugins.surrogate.user_code import forward_code

Layout: TypeAlias = Literal["NCHW", "NF", "TNCHW", "TNF", "NTCHW", "NTF", "NCHWT", "NFT", "(NT)CHW"]
LAYOUTS: tuple[str, ...] = get_args(Layout)
RESHAPING = {"flatten", "view", "reshape", "rearrange"}
SWAPPING = {"transpose", "permute"}


def arranged(inputs: Tensor, layout: str, timed: bool) -> Tensor:
    """Returns the inputs in this layout.

    They come as (samples, steps, *shape) if they are `timed`, and otherwise as (samples, *shape).
    """
    if "F" in layout:
        inputs = inputs.flatten(2 if timed else 1)
    if layout.startswith("T"):
        inputs = inputs.transpose(0, 1)
    elif layout.endswith("T"):
        inputs = inputs.movedim(1, -1)
    elif layout == "(NT)CHW":
        inputs = inputs.flatten(0, 1)
    # The module gets a copy, because it may change its input in place.
    return inputs.clone() if inputs.is_contiguous() else inputs.contiguous()


class _Call(NamedTuple):
    """A layer that the module called, and the input that the layer got."""

    layer: Layer
    signal: Tensor


class LayoutFinder:
    """Finds the likely layout of one module.

    Parameters
    ----------
    module
        The network.
    inputs
        A small batch with the samples first. Its size must differ from its steps.
    timed
        Whether the inputs are spike counts with an axis for the steps.
    """

    def __init__(self, module: nn.Module, inputs: Tensor, timed: bool):
        self.module, self.inputs, self.timed = module, inputs, timed
        self.frame = inputs[:, 0].contiguous() if timed else inputs
        self.layers = [adapt(part) for part in module.modules()]
        kinds = {type(layer.module) for layer in self.layers if not layer.role}
        self.code = [code for kind in kinds for code in forward_code(kind)]
        self.names = {name for code in self.code for name in code.co_names}
        self.sample = "F" if self._wants_rows() else "CHW"

    def find(self, always_timed: bool) -> str:
        """Returns the layout. With `always_timed`, the spikes are never added up over time."""
        # A sequential layer takes all steps in one call.
        sequential = [layer for layer in self.layers if layer.time_axis is not None]
        if not self.timed:
            sequential = [layer for layer in sequential if not isinstance(layer.module, nn.RNNBase)]
            if not sequential or self._makes_its_own_time(sequential):
                return f"N{self.sample}"
        elif self.frame.ndim == 2 and self._reads_time_as_length():
            return "NFT"
        if not sequential:
            return self._for_single_steps(always_timed)
        if sequential[0].folds_time and not self.names & RESHAPING:
            return "(NT)CHW"
        layout, other = f"TN{self.sample}", f"NT{self.sample}"
        if sequential[0].time_axis == 1:
            layout, other = other, layout
        return other if self.timed and self._swaps_time(sequential, layout) else layout

    def _swaps_time(self, sequential: list[Layer], layout: str) -> bool:
        """Whether the module's code puts the samples where a layer expects the steps."""
        if not self.names & SWAPPING:
            return False
        reached = self._first_reached(sequential, arranged(self.inputs, layout, timed=True))
        if reached is None:
            return False
        layer, signal = reached
        samples, steps = self.inputs.shape[:2]
        swapped = (samples, steps) if layer.time_axis == 0 else (steps, samples)
        return signal.shape[:2] == swapped

    def _cuts_last_axis(self, layers: list[Layer]) -> bool:
        """Whether the first of these layers gets the first step, if time is the last axis."""
        probe = torch.arange(self.inputs.numel()).reshape(self.inputs.shape).to(self.inputs)
        with suppress(Exception):  # most modules fail on this layout
            reached = self._first_reached(layers, arranged(probe, f"N{self.sample}T", timed=True))
            if reached is not None:
                return torch.equal(reached.signal.flatten(), probe[:, 0].flatten())
        return False

    def _wants_rows(self) -> bool:
        """Whether the module has weights for all inputs at once, and does not flatten them."""
        for layer in self.layers:
            flattens = isinstance(layer.module, nn.Flatten) and layer.module.start_dim != 0
            if flattens or isinstance(layer.module, nn.modules.conv._ConvNd):
                return self.frame.ndim == 2
        if self.frame.ndim > 2 and self.names & RESHAPING:
            return False
        width = math.prod(self.frame.shape[1:])
        weights = list(self.module.parameters())
        return any(nn.parameter.is_lazy(each) or width in each.shape for each in weights)

    def _reads_time_as_length(self) -> bool:
        """Whether its first weights are a 1-D convolution with a channel for each input."""
        weighted = (part for part in self.module.modules() if list(part.parameters(recurse=False)))
        first = next(weighted, None)
        takes_inputs = isinstance(first, nn.Conv1d) and first.in_channels == self.frame.shape[1]
        return takes_inputs and not self.names & SWAPPING

    def _makes_its_own_time(self, sequential: list[Layer]) -> bool:
        """Whether the module adds an axis of time to an image before its sequential layers."""
        reached = self._first_reached(sequential, self._still())
        if reached is None:
            return True
        layer, signal = reached
        if layer.folds_time:
            return len(signal) > len(self.frame)
        if layer.time_axis == 0:
            return signal.ndim > 2 and signal.shape[1] == len(self.frame)
        return signal.ndim in (3, 5) and signal.shape[1] > 1

    def _for_single_steps(self, always_timed: bool) -> str:
        """Returns the layout of spike data for a module in which no layer takes all steps."""
        neurons = [layer for layer in self.layers if layer.role]
        all_steps, one_step = f"TN{self.sample}", f"N{self.sample}"
        instructions = (each for code in self.code for each in dis.get_instructions(code))
        if not any(instruction.opname == "FOR_ITER" for instruction in instructions):
            return all_steps if always_timed and not neurons else one_step

        # The module has a loop. What reaches its first layer shows whether that runs over time.
        leaves = [layer for layer in self.layers if not list(layer.module.children())]
        if self._cuts_last_axis(leaves + neurons):
            return f"N{self.sample}T"
        sequence = arranged(self.inputs, all_steps, timed=True)
        reached = self._first_reached(leaves + neurons, sequence)
        if reached is not None and reached.signal.numel() < sequence.numel():
            cuts_first_axis = reached.signal.shape[:1] != sequence.shape[:1]
            return all_steps if cuts_first_axis else f"NT{self.sample}"
        if "range" in self.names or (always_timed and not neurons):
            return all_steps
        reached = self._first_reached(neurons, self._still())
        if reached is None:
            return one_step
        gets_all_samples = reached.signal.ndim > 1 and len(reached.signal) == len(self.frame)
        return one_step if gets_all_samples else all_steps

    def _still(self) -> Tensor:
        return arranged(self.frame, f"N{self.sample}", timed=False)

    def _first_reached(self, layers: list[Layer], inputs: Tensor) -> _Call | None:
        """Runs the module until it calls one of these layers. Returns that call."""
        reached: list[_Call] = []

        def stop_at(layer: Layer) -> Callable[[nn.Module, Any], None]:
            def hook(_: nn.Module, arguments: Any) -> None:
                if arguments and isinstance(arguments[0], Tensor):
                    reached.append(_Call(layer, arguments[0]))
                    raise _Reached

            return hook

        inner = [layer for layer in layers if layer.role or layer.module is not self.module]
        with ExitStack() as hooks, suppress(_Reached):
            for layer in inner:
                hooks.enter_context(layer.module.register_forward_pre_hook(stop_at(layer)))
            self.module(inputs)
        return reached[0] if reached else None


class _Reached(BaseException):
    """Ends a trial run early. No `except Exception` in a user's module catches it."""
