"""Chooses between a layer's fused form and its plain form, and passes tensors to kernels."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor

from bench_core.sdk import Array

_plain_only = ContextVar("plain_only", default=False)


@contextmanager
def plain_forms() -> Iterator[None]:
    """Inside this context, every layer uses torch's own operators, as it does on a GPU."""
    token = _plain_only.set(True)
    try:
        yield
    finally:
        _plain_only.reset(token)


def can_fuse(inputs: Tensor) -> bool:
    """Whether the numba kernels can take this input."""
    return inputs.is_cpu and inputs.dtype == torch.float32 and not _plain_only.get()


def as_array(tensor: Tensor) -> Array:
    """The tensor's values in C order. They are copied only if they lie in another order."""
    return tensor.detach().contiguous().numpy()


def spike(excess: Tensor, slope: Tensor) -> Tensor:
    """Returns 1 where `excess` is above 0, and 0 elsewhere, with `slope` as the derivative."""
    fired = (excess > 0).to(excess.dtype)
    return fired + (excess - excess.detach()) * slope.detach()
