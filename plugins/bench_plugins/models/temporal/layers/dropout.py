"""Dropout whose mask is a hash of each value's index, so that it is cheap and is never stored.

On a CPU, torch's own dropout takes longer than the fused neurons before it.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bench_core.sdk import Array
from bench_plugins.kernels.jit import kernel
from bench_plugins.models.temporal.layers.forms import as_array, can_fuse


class Dropout(nn.Dropout):
    """`torch.nn.Dropout`, with other random numbers. They follow from torch's seed."""

    def forward(self, inputs: Tensor) -> Tensor:
        if self.training and self.p > 0 and can_fuse(inputs):
            return _Fused.apply(inputs, self.p, int(torch.randint(2**32, ())))
        return super().forward(inputs)


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, share: float, key: int) -> Tensor:
        ctx.share, ctx.key = share, key
        return torch.from_numpy(_drop(as_array(inputs), share, key))

    @staticmethod
    def backward(ctx: Any, of_outputs: Tensor) -> tuple[Tensor, None, None]:
        return torch.from_numpy(_drop(as_array(of_outputs), ctx.share, ctx.key)), None, None


@kernel()
def _drop(inputs: Array, share: float, key: int) -> Array:
    values = inputs.ravel()
    kept = np.empty_like(values)
    limit, scale = np.uint32(share * 2**32), np.float32(1 / (1 - share))
    for i in range(len(values)):
        # The mixing step of MurmurHash3, in 32 bits so that it fills the vector registers.
        bits = np.uint32(i + key)
        bits = np.uint32((bits ^ (bits >> np.uint32(16))) * np.uint32(0x85EBCA6B))
        bits = np.uint32((bits ^ (bits >> np.uint32(13))) * np.uint32(0xC2B2AE35))
        kept[i] = values[i] * (scale if bits >= limit else np.float32(0))
    return kept.reshape(inputs.shape)
