"""The summary table, with each model's mean accuracy, its wins and its distance from the paper."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from bench_core.report.tables import captions
from bench_core.report.tables.comparison import Comparison
from bench_core.report.tables.groups import SeedGroup, SeedGroups, grouped
from bench_core.report.tables.published import mean_distance, verdict_on
from bench_core.report.tables.table import LEAD, NONE, Entry, Footnotes, Row, Table
from bench_core.report.tables.text import one_line
from bench_core.report.tables.units import signed

Texts = dict[tuple[str, str], str]  # by the two headings of their column
MEAN, WINS, INTERVAL = "Mean accuracy (%)", "Wins", "Published interval"
DISTANCE = ("", "Distance")
COLUMNS = [
    *((MEAN, side) for side in ("matched", "cross", "gap")),
    *((WINS, kind) for kind in ("all", LEAD)),
    *((INTERVAL, verdict) for verdict in ("above", "within", "below")),
    DISTANCE,
]


def _means(figures: Sequence[tuple[SeedGroup, float]], decimals: int) -> Texts:
    sides = grouped(figures, lambda pair: "matched" if pair[0].matched else "cross")
    means = {side: fmean(figure for _, figure in pairs) for side, pairs in sides.items()}
    texts = {(MEAN, side): f"{mean:.{decimals}f}" for side, mean in means.items()}
    if len(means) == 2:
        texts[MEAN, "gap"] = signed(means["matched"] - means["cross"], decimals).lstrip("+")
    return texts


def _tallies(finished: Sequence[SeedGroup], comparison: Comparison, decimals: int) -> Texts:
    texts: Texts = {}
    if comparison.winners and finished:
        texts[WINS, "all"] = str(len(comparison.winners.intersection(finished)))
    if comparison.winners and finished and comparison.testable:
        texts[WINS, LEAD] = str(len(comparison.leaders.intersection(finished)))
    verdicts = Counter(verdict_on(group, "accuracy") for group in finished)
    if any(verdicts):
        for verdict in ("above", "within", "below"):
            texts[INTERVAL, verdict] = str(verdicts[verdict])
    distance = mean_distance(finished, "accuracy")
    if distance is not None:
        texts[DISTANCE] = f"{distance:.{decimals}f}"
    return texts


def _incomplete_notes(finished: Sequence[SeedGroup], conditions: int) -> list[str]:
    notes = []
    if len(finished) < conditions:
        notes.append(
            f"Has results in only {len(finished)} of {conditions} conditions, so its row cannot "
            "be compared with the others."
        )
    if any(len(group.ok) < len(group.cells) for group in finished):
        notes.append("Some seeds did not finish.")
    return notes


def summary(grid: SeedGroups, comparison: Comparison) -> Table | None:
    """Returns the summary, or `None` unless all trained models share several conditions."""
    trained = [group for group in grid.groups if not group.model.pretrained]
    by_model = grouped(trained, lambda group: group.model.label)
    plans = {frozenset(group.condition for group in groups) for groups in by_model.values()}
    every = [group for group in trained if group.ok]
    conditions = len({group.condition for group in every})
    if len(plans) != 1 or conditions < 2:
        return None
    footnotes, decimals = Footnotes(), grid.layout.decimals
    rows: list[tuple[Entry, Texts]] = []
    for groups in by_model.values():
        model = groups[0].model
        name = one_line(grid.names.with_settings(model))
        means = [(group, mean) for group in groups if (mean := group.mean("accuracy")) is not None]
        finished = [group for group, _ in means]
        marks = footnotes.mark(
            *_incomplete_notes(finished, conditions), *grid.model_notes.caveats[model.label]
        )
        texts = _means(means, decimals) | _tallies(finished, comparison, decimals)
        rows.append((Entry(name, marks=marks), texts))
        paper = [(group, group.quoted.accuracy) for group in finished if group.quoted]
        if paper and len(paper) == len(finished):
            rows.append((Entry(f"{name}, paper"), _means(paper, decimals)))
    shown = [column for column in COLUMNS if any(column in texts for _, texts in rows)]
    if (WINS, "all") in shown:
        note = "Wins: the number of conditions in which a model has the highest mean."
        if (WINS, LEAD) in shown:
            note += f" {LEAD}: those in which its lead is also significant."
        footnotes.add(note)
    if DISTANCE in shown:
        footnotes.add(
            "Published interval: the number of conditions in which the measured mean is above, "
            "within or below the 95% Wilson interval of the published value. Distance: the mean "
            "absolute difference from the published values, in percentage points."
        )
    description = f"The summary covers {conditions} conditions. {captions.description(grid, every)}"
    if not grid.matched:
        footnotes.add(
            "Matched: a model is tested on the kind of data that it was trained on. Cross: it is "
            "tested on another kind. Gap: matched minus cross."
        )
    return Table(
        name="summary",
        title="Summary",
        caption=captions.caption(grid, every, "Summary of the results"),
        description=description,
        row_headers=("Model",),
        columns=tuple((Entry(top), Entry(below)) for top, below in shown),
        rows=tuple(
            Row((label,), tuple(Entry(texts.get(column, NONE)) for column in shown))
            for label, texts in rows
        ),
        notes=footnotes.notes(),
    )
