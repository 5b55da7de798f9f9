"""Which of several rivals is the best, and whether its lead is significant."""

import math
from collections.abc import Mapping, Sequence

from bench_core.report.statistics.paired import Scores, difference

Values = Mapping[int, float]  # by seed
ROUNDING = 1e-9


def _gap(ours: Values, theirs: Values) -> float:
    """Our mean minus theirs on the seeds that both have, or NaN if there are none."""
    gaps = [value - theirs[seed] for seed, value in ours.items() if seed in theirs]
    return math.fsum(gaps) / len(gaps) if gaps else math.nan


def best(rivals: Sequence[Values]) -> list[int]:
    """The indices of the rivals with the highest mean. Several indices mean a tie.

    Two rivals are compared on the seeds that both have, so a missing seed gives no advantage. The
    list is empty if no rival is at least as good as each of the others.
    """
    leader = rivals[0]
    for rival in rivals[1:]:
        if _gap(rival, leader) > ROUNDING:
            leader = rival
    gaps = [_gap(leader, rival) for rival in rivals]
    if not all(gap >= -ROUNDING for gap in gaps):
        return []
    return [index for index, gap in enumerate(gaps) if gap <= ROUNDING]


def leads(winner: Scores, others: Sequence[Scores], alpha: float) -> bool:
    """Whether the winner is significantly above each of the others.

    Every one of these two-sided tests must succeed, so they need no correction for their number.
    """
    for other in others:
        found = difference(winner, other)
        if found is None or found.p is None or found.mean <= 0 or found.p > alpha:
            return False
    return True
