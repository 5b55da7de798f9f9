"""Follows where the values in each tensor come from, operator by operator."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from weakref import WeakKeyDictionary

from torch import Tensor, UntypedStorage, strided


@dataclass(frozen=True)
class Origin:
    """What a tensor was computed from. One that is neither signal nor weights is a constant."""

    signal: bool = False  # it depends on the sample
    matrices: frozenset[int] = frozenset()  # the network's matrices in it, if it is not a signal
    layer: int = 0  # the number of the last product that it passed, or 0 before the first
    spikes: bool = False  # spikes have reached it since that product
    varies: bool = False  # it may change from step to step, because it depends on spikes
    parts: tuple[tuple[int, "Origin"], ...] = ()  # width and origin, if joined along the last axis


def combined(origins: Iterable[Origin]) -> Origin:
    """Returns the origin of what an operator computes from tensors with these origins."""
    origins = list(origins)
    signals = [origin for origin in origins if origin.signal]
    if len(signals) == 1 and not signals[0].parts:
        return signals[0]
    if not signals:
        return Origin(matrices=frozenset().union(*(origin.matrices for origin in origins)))
    return Origin(
        signal=True,
        layer=max(origin.layer for origin in signals),
        spikes=any(origin.spikes for origin in signals),
        varies=any(origin.varies for origin in signals),
    )


class Origins:
    """The origin of each tensor. Views share their memory, and so they share their origin.

    A tensor that no watched operator has made belongs to the network. If it has two or more axes
    it may be a matrix of weights, and `matrices` lists it under its id.
    """

    def __init__(self) -> None:
        self._known: WeakKeyDictionary[UntypedStorage, Origin] = WeakKeyDictionary()
        self.matrices: dict[int, Tensor] = {}

    def __getitem__(self, tensor: Tensor) -> Origin:
        memory = _memory(tensor)
        if memory not in self._known:
            self._known[memory] = Origin()
            if tensor.ndim > 1:
                self.matrices[id(tensor)] = tensor
                self._known[memory] = Origin(matrices=frozenset([id(tensor)]))
        return self._known[memory]

    def __setitem__(self, tensor: Tensor, origin: Origin) -> None:
        self._known[_memory(tensor)] = origin

    def __contains__(self, tensor: Tensor) -> bool:
        return _memory(tensor) in self._known


def pieces(inputs: Tensor, origin: Origin) -> list[tuple[slice, Origin]]:
    """Returns the columns and the origin of each tensor that `cat` joined into these inputs."""
    widths = [width for width, _ in origin.parts]
    if sum(widths) != inputs.shape[-1] or inputs.stride(-1) != 1:
        return [(slice(None), origin)]
    ends = accumulate(widths)
    return [
        (slice(end - width, end), part)
        for end, (width, part) in zip(ends, origin.parts, strict=True)
    ]


def _memory(tensor: Tensor) -> UntypedStorage:
    if tensor.layout != strided:  # a sparse tensor keeps its values in a dense one
        tensor = tensor._values() if tensor.is_sparse else tensor.values()
    return tensor.untyped_storage()
