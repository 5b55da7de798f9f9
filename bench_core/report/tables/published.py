"""Published values, their confidence intervals, and how a measurement compares with them."""

from collections.abc import Sequence
from statistics import fmean

from bench_core.report.statistics.intervals import Verdict, verdict, wilson
from bench_core.report.tables.groups import SeedGroup
from bench_core.suite.layout import Published, Quoted

CHOSEN_ON = {
    True: "The authors chose the epoch or parameters on the test set.",
    False: "The authors did not use the test set to choose the epoch or parameters.",
    None: "",
}


def published(quoted: Quoted | None, measure: str) -> float | None:
    """The paper's figure for a measure, if it has one."""
    if quoted is None:
        return None
    figures: dict[str, float | None] = {
        "accuracy": quoted.accuracy,
        "error": 100 - quoted.accuracy,
        "train_accuracy": quoted.train_accuracy,
        "n_test": quoted.n_test,
        **quoted.counts,
    }
    return figures.get(measure)


def interval(group: SeedGroup, measure: str) -> tuple[float, float] | None:
    """The published percentage's Wilson interval, from the number of samples behind it."""
    if group.quoted is None:
        return None
    tested = group.quoted.n_test
    samples = {"accuracy": tested, "error": tested, "train_accuracy": group.size}.get(measure)
    figure = published(group.quoted, measure)
    if figure is None or not samples:
        return None
    low, high = wilson(figure / 100, samples)
    return 100 * low, 100 * high


def verdict_on(group: SeedGroup, measure: str) -> Verdict | None:
    """Whether the measured mean lies within, above or below the published interval."""
    bounds = interval(group, measure)
    stats = group.stats(measure) if bounds else None
    return verdict(stats[0], bounds) if stats and bounds else None


def mean_distance(groups: Sequence[SeedGroup], measure: str) -> float | None:
    """How many points the measured means lie from the published figures, on average."""
    distances = []
    for group in groups:
        figure = published(group.quoted, measure)
        if figure is not None and (stats := group.stats(measure)):
            distances.append(abs(stats[0] - figure))
    return fmean(distances) if distances else None


def printed_decimals(source: Published) -> int:
    """The number of decimals that a source prints, so that its 82.9 does not turn into 82.90."""
    figures = [figure.accuracy for figure in source.figures]
    figures += [figure.sd for figure in source.figures if figure.sd]
    figures += [figure.train_accuracy for figure in source.figures if figure.train_accuracy]
    return 1 if all(round(figure, 1) == figure for figure in figures) else 2
