"""Keeps one network's randomness and settings apart from the rest of the process."""

import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch

from bench_core.sdk import UserError
from bench_plugins.surrogate.frameworks import ADAPTERS


@contextmanager
def isolated(seed: int, device: str) -> Iterator[None]:
    """Seeds the global generators and makes cuDNN repeatable. Afterwards it restores both."""
    if device.startswith("cuda") and not torch.cuda.is_available():
        raise UserError(f"Device {device!r} needs a GPU and a CUDA build of torch. Use 'cpu'.")
    with ExitStack() as stack:
        stack.callback(set_random_state, random_state(device), device)
        stack.enter_context(setting(torch.backends.cudnn, "deterministic", True))
        stack.enter_context(setting(torch.backends.cudnn, "benchmark", False))
        for adapter in ADAPTERS:
            stack.enter_context(adapter.isolated())
        seed_generators(seed)
        yield


@contextmanager
def setting(owner: object, name: str, value: object) -> Iterator[None]:
    """Changes one attribute until the end of the block.

    `torch.backends.cudnn.flags` cannot replace this. It reads every flag, and raises an error if
    the user's code has set a precision through `fp32_precision`.
    """
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


def seed_generators(seed: int) -> None:
    """Seeds the global generators of Python, NumPy and torch."""
    random.seed(seed)
    np.random.seed(seed % 2**32)
    torch.manual_seed(seed)


def random_state(device: str) -> dict[str, Any]:
    """Returns the state of the global generators, as plain data that can be compared and saved."""
    name, key, *position = np.random.get_state(legacy=True)
    state = {
        "python": random.getstate(),
        "numpy": (name, np.asarray(key).tolist(), *position),
        "torch": torch.get_rng_state().tolist(),
    }
    if device.startswith("cuda"):
        state["cuda"] = torch.cuda.get_rng_state(device).tolist()
    return state


def set_random_state(state: dict[str, Any], device: str) -> None:
    """Restores what `random_state` returned."""
    random.setstate(state["python"])
    np.random.set_state(state["numpy"])
    torch.set_rng_state(torch.tensor(state["torch"], dtype=torch.uint8))
    if "cuda" in state:
        torch.cuda.set_rng_state(torch.tensor(state["cuda"], dtype=torch.uint8), device)
