"""Timing and printing that the benchmarks share."""

import math
import time
from collections.abc import Callable


def seconds(work: Callable[[], object], repeats: int = 3, warm_up: bool = True) -> float:
    """The best wall time of several calls, after one that absorbs compilation."""
    if warm_up:
        work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def in_turns(works: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """The best wall time of each call. They take turns, so a slow minute affects them all."""
    for work in works.values():
        work()
    best = dict.fromkeys(works, math.inf)
    for _ in range(rounds):
        for name, work in works.items():
            best[name] = min(best[name], seconds(work, repeats=2, warm_up=False))
    return best


def compare(what: str, ours_s: float, peer: str, peer_s: float, target: float) -> None:
    """Prints one comparison of times for the same work."""
    ratio = peer_s / ours_s
    verdict = "met" if ratio >= target else "MISSED"
    print(
        f"{what}: ours {ours_s:.3g} s, {peer} {peer_s:.3g} s, "
        f"{ratio:.1f}x (target {target:g}x, {verdict})",
        flush=True,
    )
