"""Two-sided paired tests between models that saw the same samples, and Holm's correction.

A difference in accuracy is uncertain for two reasons. Other seeds would give other fits, and other
test samples would give other scores. The test here counts both.
"""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple

import numpy as np

from bench_core.report.statistics.intervals import mean_and_sd
from bench_core.sdk import Array

LARGEST_Z = 8.0  # p-values below about 1e-15 are not told apart
HALVINGS = 24


class Score(NamedTuple):
    """One seed's result on a test set. Reference results have no arrays."""

    accuracy: float
    n_test: int
    labels: Array | None = None
    predictions: Array | None = None
    pretrained: bool = False  # nothing was trained, so no other seed would give another fit


Scores = Mapping[int, Score]  # by seed
Pair = tuple[Score, Score]  # two models with one seed


class Difference(NamedTuple):
    """One model's accuracy minus another's, over the seeds that both have."""

    mean: float
    p: float | None  # None where no test is possible


def difference(ours: Scores, theirs: Scores) -> Difference | None:
    """The mean difference and its p-value, or `None` if the models share no seed.

    With one seed of a trained model there is no p-value, because the spread over seeds is unknown.
    """
    pairs = [(ours[seed], theirs[seed]) for seed in ours if seed in theirs]
    if not pairs:
        return None
    mean, sd = mean_and_sd([a.accuracy - b.accuracy for a, b in pairs])
    if sd is None and not all(score.pretrained for score in pairs[0]):
        return Difference(mean, None)
    samples = min(score.n_test for score in pairs[0])
    seed_variance = (sd or 0.0) ** 2 / len(pairs)
    sample_variance = _sample_variance(pairs) / samples
    # Accuracy moves in steps of one sample. This is the usual correction for continuity.
    gap = max(abs(mean) - 1 / samples, 0.0)
    return Difference(mean, p_value(gap, seed_variance, len(pairs), sample_variance))


def _sample_variance(pairs: Sequence[Pair]) -> float:
    """The variance over test samples of the difference in correctness, averaged over seeds.

    It is taken around zero, which is the mean if the models are equal.
    """
    if all(_same_samples(a, b) for a, b in pairs):
        total = np.zeros(pairs[0][0].n_test)
        for a, b in pairs:
            total += a.predictions == a.labels
            total -= b.predictions == b.labels
        return float(total @ total) / len(total) / len(pairs) ** 2
    # Without predictions, assume the worst: the two models never err on the same sample.
    errors = fmean(2 - a.accuracy - b.accuracy for a, b in pairs)
    return min(errors, 2 - errors)


def _same_samples(a: Score, b: Score) -> bool:
    return a.labels is not None and b.labels is not None and np.array_equal(a.labels, b.labels)


def p_value(gap: float, seed_variance: float, seeds: int, sample_variance: float) -> float:
    """Finds the smallest significance level at which `gap` is significant, by bisection.

    The seeds' variance is estimated from few values, so it takes Student's quantile t. The samples'
    variance is estimated from many, so it takes the normal quantile z. A gap is significant if
    gap² > t² × seed_variance + z² × sample_variance. With no sample variance this is the paired
    t-test, and with no seed variance it is McNemar's test.
    """
    if gap == 0:
        return 1.0
    low, high = 0.0, LARGEST_Z
    for _ in range(HALVINGS):
        z = (low + high) / 2
        t = _student_quantile(seeds, z) if seed_variance else 0.0
        if gap > math.sqrt(t**2 * seed_variance + z**2 * sample_variance):
            low = z
        else:
            high = z
    return 2 * _upper_tail(low)


def _upper_tail(z: float) -> float:
    """The probability that a standard normal value is above z."""
    return math.erfc(z / math.sqrt(2)) / 2


@lru_cache(maxsize=2**14)
def _student_quantile(seeds: int, z: float) -> float:
    """The value of Student's t that is exceeded as rarely as z is in the normal distribution."""
    # SciPy takes long to import, and many reports need no test.
    from scipy.special import stdtrit

    return -float(stdtrit(seeds - 1, _upper_tail(z)))


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values with Holm's correction for their number, in the same order."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    ascending = sorted(range(len(p_values)), key=lambda index: p_values[index])
    for place, index in enumerate(ascending):
        highest = max(highest, (len(p_values) - place) * p_values[index])
        adjusted[index] = min(1.0, highest)
    return adjusted


def against(baseline: Scores, others: Sequence[Scores]) -> list[Difference | None]:
    """Each of the others minus a baseline that was chosen beforehand, with Holm's correction."""
    differences = [difference(other, baseline) for other in others]
    tested = {
        index: (found.mean, found.p)
        for index, found in enumerate(differences)
        if found and found.p is not None
    }
    adjusted = holm([p for _, p in tested.values()])
    for (index, (mean, _)), p in zip(tested.items(), adjusted, strict=True):
        differences[index] = Difference(mean, p)
    return differences
