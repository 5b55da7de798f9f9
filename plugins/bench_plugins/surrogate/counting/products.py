"""Counts the synaptic operations in matrix products and convolutions."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from bench_plugins.surrogate.counting.origins import Origin

aten: Any = torch.ops.aten

# Every dense product in torch ends in one of these. The value is the index of its first factor.
PRODUCTS = {
    aten.mm: 0,
    aten.bmm: 0,
    aten.mv: 0,
    aten.dot: 0,
    aten.convolution: 0,
    aten._convolution: 0,
    aten.addmm: 1,
    aten.addmm_: 1,
    aten.addmv: 1,
    aten.baddbmm: 1,
    aten.addbmm: 1,
}
CONVOLUTIONS = (aten.convolution, aten._convolution)

# Such a function adds up the products of all inputs and weights that meet.
Pairs = Callable[[Tensor, Tensor], float]


def matrix_pairs(inputs: Tensor, weights: Tensor) -> float:
    """Takes inputs as (..., rows, width) and weights as (..., outputs, width)."""
    sums = [factor.sum(dim=-2, dtype=torch.float64) for factor in (inputs, weights)]
    return float((sums[0] * sums[1]).sum())


def convolution_pairs(arguments: tuple[Any, ...]) -> Pairs:
    """Returns the function for the convolution with these arguments. Padding is not counted."""
    stride, padding, dilation, transposed, output_padding, groups = arguments[3:9]

    def pairs(inputs: Tensor, weights: Tensor) -> float:
        # A convolution is linear, so the samples and the filters can be added up first.
        inputs = inputs.sum(dim=0, keepdim=True, dtype=torch.float64)
        if transposed:
            filters = weights.sum(dim=1, keepdim=True, dtype=torch.float64)
        else:
            filters = weights.unflatten(0, (groups, -1)).sum(dim=1, dtype=torch.float64)
        options = (stride, padding, dilation, transposed, output_padding, groups)
        return float(aten.convolution(inputs, filters, None, *options).sum().round())

    return pairs


def is_spikes(values: Tensor, origin: Origin) -> bool:
    """Whether these are spikes: zeros and ones, or whole numbers that count neurons' spikes."""
    if values.is_floating_point() and values.frac().any():
        return False
    return origin.spikes or bool(values.float().abs().le(1).all())


def without_repeats(weights: Tensor) -> Tensor:
    """Returns the tensor without the copies that broadcasting has made."""
    return weights[tuple(slice(None) if step else slice(1) for step in weights.stride())]


@dataclass
class Connection:
    """One set of weights, or one product of two signals, with its work over all samples."""

    layer: int  # its number, in the order of first use
    synapses: int = 0
    zero_synapses: int = 0
    dense: float = 0  # pairs of an input and a weight
    nonzero: float = 0  # pairs of a non-zero input and a non-zero weight
    by_spike: float = 0  # the same, with an input of n spikes counted n times
    got_spikes: bool = False
    got_analogue: bool = False
    copies: int = 0  # how often each still input is repeated; 0 before the first batch has ended
    rows: Counter[int] = field(default_factory=Counter)  # how often this batch had each input

    def add(self, inputs: Tensor, origin: Origin, weights: Tensor, pairs: Pairs, axes: int) -> None:
        """Counts one product. The last `axes` axes of `inputs` are one sample's input."""
        active, used = inputs != 0, weights != 0
        self.dense += pairs(torch.ones_like(active), torch.ones_like(used))
        self.nonzero += pairs(active, used)
        if not is_spikes(inputs, origin):
            self.got_analogue = True
        elif not self.got_analogue:
            self.got_spikes |= origin.spikes or bool(active.any())
            self.by_spike += pairs(inputs.float().abs(), used)

        if origin.varies:
            self.copies = 1
        elif self.copies != 1:
            rows = inputs.detach().reshape(-1, math.prod(inputs.shape[-axes:]))
            self.rows.update(hash(row.tobytes()) for row in rows.float().cpu().numpy())

    def end_batch(self) -> None:
        """Notes how often the inputs were repeated, in a loop or along an axis of time.

        If the input is the same at each of T steps, every row occurs a multiple of T times.
        """
        self.copies = math.gcd(self.copies, *self.rows.values())
        self.rows.clear()

    def operations(self) -> dict[str, float]:
        """Returns the totals under their names in `Costs`. Work on a still input counts once."""
        copies = max(self.copies, 1)
        if self.got_spikes and not self.got_analogue:
            return {"dense_acs": self.dense / copies, "acs": self.by_spike / copies}
        return {"dense_macs": self.dense / copies, "macs": self.nonzero / copies}
