"""Labels from class scores, with silence and ties counted."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from bench_core.sdk.kinds import Array


@dataclass(frozen=True, eq=False)
class Decision:
    """Labels together with how they were decided. `predict` may return this in place of labels.

    `winner_take_all` makes one from class scores. NumPy reads it as the array of labels.

    Parameters
    ----------
    labels
        The predicted label of each sample.
    silent
        For each sample, whether no output neuron responded.
    tied
        For each sample that is not silent, whether several classes shared the top score.
    scores
        The class scores as (samples, classes). They are stored for `load_predictions`.

    Examples
    --------
    >>> decision = Decision(np.array([2, 0]), silent=np.zeros(2, bool), tied=np.zeros(2, bool))
    >>> np.asarray(decision)
    array([2, 0])
    """

    labels: Array
    silent: Array
    tied: Array
    scores: Array | None = None

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.labels, dtype, copy=copy)


def winner_take_all(scores: Array, seeds: Array, tiebreak: Array | None = None) -> Decision:
    """Chooses the class with the highest score for each sample.

    Ties are settled at random, so that no class gains from its position.

    Parameters
    ----------
    scores
        The scores as (samples, classes), such as spike counts. A sample whose scores are all zero
        counts as silent.
    seeds
        One seed per sample for the random choice, from `sample_seeds`.
    tiebreak
        Second scores of the same shape, such as membrane potentials. Among tied classes the highest
        of these wins, before any random choice.

    Examples
    --------
    >>> data = Features([[0.2], [0.7]])
    >>> counts = np.array([[0, 5, 1], [3, 3, 0]])
    >>> volts = np.array([[0.1, 0.2, 0.3], [0.9, 0.4, 0.0]])
    >>> decision = winner_take_all(counts, sample_seeds(data, seed=0), tiebreak=volts)
    >>> print(decision.labels, decision.tied)
    [1 0] [False  True]
    """
    best = scores == scores.max(axis=1, keepdims=True)
    silent = np.count_nonzero(scores, axis=1) == 0
    tied = (best.sum(axis=1) > 1) & ~silent
    if tiebreak is not None:
        ranked = np.where(best, tiebreak, -np.inf)
        best &= ranked == ranked.max(axis=1, keepdims=True)
    if not best.any(axis=1).all():
        raise ValueError("the class scores hold NaN")
    pick = (seeds % best.sum(axis=1).astype(np.uint64)).astype(np.int64)
    labels = (best.cumsum(axis=1) > pick[:, None]).argmax(axis=1)  # the best class number `pick`
    return Decision(labels, silent, tied, scores)
