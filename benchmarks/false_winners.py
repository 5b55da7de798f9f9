"""Simulates how often one of several equally good models is marked as significantly best.

Each row of a table gets new fits and new test samples, of which some are harder than others.
It takes about a minute.
"""

import numpy as np

from bench_core.report.statistics.paired import Score, Scores
from bench_core.report.statistics.ranking import best, leads

ALPHA = 0.05
# For each kind of model: the share of samples whose outcome is drawn anew for each seed, and the
# standard deviation of its expected accuracy over seeds.
KINDS = {
    "deterministic": (0.0, 0.0),
    "pretrained": (0.0, 0.0),
    "stable": (0.3, 0.003),
    "noisy": (1.0, 0.03),
    "unlike": (0.3, 0.03),  # here the first model is deterministic and the last is the noisiest
}


def equal_models(
    rng: np.random.Generator, kind: str, models: int, seeds: int, samples: int
) -> list[Scores]:
    """Models with the same expected accuracy, which err on different samples."""
    redrawn, seed_sd = KINDS[kind]
    ease = 0.1 + 0.8 * rng.beta(4, 1, samples)  # each sample's chance of a correct label
    labels = np.ones(samples, bool)
    rivals: list[Scores] = []
    for model in range(models):
        scale = model / (models - 1) if kind == "unlike" else 1.0
        shared = rng.random(samples)  # the draws that all seeds of this model have in common
        fresh = rng.random((seeds, samples)) < redrawn * scale
        draws = np.where(fresh, rng.random((seeds, samples)), shared)
        correct = draws < ease + rng.normal(0, seed_sd * scale, (seeds, 1))
        rivals.append(
            {
                seed: Score(float(row.mean()), samples, labels, row, kind == "pretrained")
                for seed, row in enumerate(correct)
            }
        )
    return rivals


def false_winner_rate(kind: str, models: int, seeds: int, trials: int, samples: int) -> float:
    """The share of simulated rows in which the best model has a significant lead."""
    rng, winners = np.random.default_rng(0), 0
    for _ in range(trials):
        rivals = equal_models(rng, kind, models, seeds, samples)
        accuracies = [{seed: score.accuracy for seed, score in rival.items()} for rival in rivals]
        top = best(accuracies)[0]
        winners += leads(rivals[top], rivals[:top] + rivals[top + 1 :], ALPHA)
    return winners / trials


if __name__ == "__main__":
    print("False winners in 4,000 rows of 2,000 test samples, at 1, 2, 3 and 10 seeds")
    for kind in KINDS:
        for models in (2, 5):
            counts = [1] if kind == "pretrained" else [1, 2, 3, 10]
            rates = [false_winner_rate(kind, models, seeds, 4000, 2000) for seeds in counts]
            print(f"{kind}, {models} models: {', '.join(f'{r:.1%}' for r in rates)}", flush=True)
