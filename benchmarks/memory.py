"""Shows whether repeated work leaks memory."""

from collections.abc import Callable

import psutil


def print_memory(what: str, work: Callable[[], object]) -> None:
    """Prints the resident memory over 50 calls."""
    megabytes = []
    for _ in range(50):
        work()
        megabytes.append(psutil.Process().memory_info().rss / 1e6)
    readings = ", ".join(f"{megabytes[fit - 1]:.0f} MB after {fit}" for fit in (1, 10, 25, 50))
    print(f"{what}, memory over fits and predictions: {readings}", flush=True)
