"""Seeds a piece of work, and measures its time and memory."""

import random
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


def seed_globals(seed: int) -> None:
    """Seeds the global generators, so that a model does not depend on what ran before it."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def timed(seed: int, work: Callable[[], T]) -> tuple[T, float]:
    """Runs the work with seeded generators, and returns its result and its seconds.

    The time that numba spends compiling is not counted.
    """
    seed_globals(seed)
    compiling: list[float] = []
    events = sys.modules.get("numba.core.event")
    with events.install_timer("numba:compiler_lock", compiling.append) if events else nullcontext():
        start = time.perf_counter()
        result = work()
        seconds = time.perf_counter() - start
    return result, max(seconds - sum(compiling), 0.0)


def reset_peak_memory() -> None:
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_bytes(b"5")
    if gpu := _gpu():
        gpu.reset_peak_memory_stats()


def peak_memory() -> int | None:
    """Returns the largest resident size of this process since the reset, in bytes."""
    return memory_figure("VmHWM")


def memory_figure(name: str) -> int | None:
    """Returns a line of /proc/self/status in bytes, or `None` on systems other than Linux."""
    with suppress(OSError, IndexError):
        after_name = Path("/proc/self/status").read_bytes().partition(f"{name}:".encode())[2]
        return int(after_name.split(maxsplit=1)[0]) * 1024
    return None


def peak_gpu_memory() -> int | None:
    """Returns the most bytes that torch has held on the GPU since the reset, if it uses a GPU."""
    gpu = _gpu()
    return gpu.max_memory_allocated() if gpu else None


def _gpu() -> Any:
    torch = sys.modules.get("torch")
    return torch.cuda if torch and torch.cuda.is_initialized() else None
