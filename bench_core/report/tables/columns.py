"""The kinds of column in a table: measurements, published values, verdicts and differences."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

from bench_core.report.statistics.intervals import Verdict
from bench_core.report.tables.comparison import TESTED, Comparison
from bench_core.report.tables.groups import SeedGroup, SeedGroups
from bench_core.report.tables.measures import Measure
from bench_core.report.tables.notes import missing_seeds_note, overlap_note
from bench_core.report.tables.published import (
    CHOSEN_ON,
    interval,
    printed_decimals,
    published,
    verdict_on,
)
from bench_core.report.tables.table import MEASURED, NONE, PAPER, Entry, Footnotes
from bench_core.report.tables.text import one_line
from bench_core.report.tables.units import count, signed
from bench_core.suite.layout import Published, Quoted

STATUSES = ("failed", "stale", "pending", "skipped")  # a group shows the first that it has
ARROWS: dict[Verdict | None, str] = {"above": "↑", "below": "↓"}


@dataclass(frozen=True)
class Column:
    """One kind of entry, such as the measured accuracy.

    `entry` returns a group's entry, or `None` if it has none. A table repeats the column under
    each of its upper headings, such as each model, where some group has an entry.
    """

    headings: tuple[str, ...]
    entry: Callable[[SeedGroup, Footnotes], Entry | None]
    measure: str = ""  # `measure` and `part` name its numbers for the LaTeX macro
    part: str = "mean"


def _no_value(group: SeedGroup, measure: Measure, marks: str) -> Entry:
    """The entry of a group that has no finished seed, or whose model does not give the measure."""
    if not group.ok:
        status = min((cell.status for cell in group.cells), key=STATUSES.index)
        return Entry(status, marks=marks, word=True)
    if measure.may_be_absent:
        return Entry(NONE, marks=marks)
    return Entry("unknown", marks=marks, word=True)


class ColumnFactory:
    """Makes the columns of a table. `comparison` decides which of their entries are bold."""

    def __init__(self, grid: SeedGroups, comparison: Comparison) -> None:
        self.grid, self.comparison, self.decimals = grid, comparison, grid.layout.decimals
        self._seeds = max((len(group.cells) for group in grid.groups), default=0)
        self._printed = {id(source): printed_decimals(source) for source in grid.layout.published}

    def _missing_seeds(self, group: SeedGroup, spread: bool = True) -> str:
        """The footnote for a group that lacks some seeds, or an empty text."""
        if len(group.ok) == self._seeds:
            return ""
        every_seed = spread and not group.model.pretrained
        return missing_seeds_note(group, self._seeds if every_seed else len(group.cells))

    def measured(self, name: str, plain: bool = False) -> Column:
        """The mean over seeds. With `plain`, it has no standard deviation, bold type or signs."""
        measure = self.grid.measures[name]
        bold = self.comparison.bold(name)
        leaders = self.comparison.leaders if name in TESTED else set()
        with_spread = measure.spread and not plain

        @cache
        def mean_alone(mean: float, marks: str) -> Entry:
            return Entry(measure.text(mean, self.decimals), marks=marks)

        def entry(group: SeedGroup, footnotes: Footnotes) -> Entry:
            missing = self._missing_seeds(group, measure.spread)
            notes = [missing] if missing else []
            stats = group.stats(name) if with_spread else None
            mean = stats[0] if stats else group.mean(name)
            if mean is None:
                return _no_value(group, measure, footnotes.mark(*notes))
            if measure.caveat:
                notes += map(measure.caveat, group.ok)
            if measure.better:
                notes.append(overlap_note(self.grid, group))
            marks = footnotes.mark(*notes) if notes else ""
            if stats is None:
                return mean_alone(mean, marks)
            return Entry(
                measure.text(mean, self.decimals),
                spread="" if stats[1] is None else measure.text(stats[1], self.decimals),
                arrow=ARROWS.get(verdict_on(group, name), ""),
                marks=marks,
                bold=group in bold,
                significant=group in leaders,
            )

        return Column((self.grid.heading(name), MEASURED), entry, name)

    def quoted(
        self, figure: Quoted, source: Published, name: str, footnotes: Footnotes
    ) -> Entry | None:
        """A published figure, with as many decimals as its source prints."""
        value, decimals = published(figure, name), self._printed[id(source)]
        if value is None:
            return None
        text = self.grid.measures[name].text(value, decimals)
        if name not in TESTED:
            return Entry(text)
        return Entry(
            text,
            spread="" if figure.sd is None else f"{figure.sd:.{decimals}f}",
            marks=footnotes.mark(figure.note, CHOSEN_ON[figure.chosen_on_test]),
        )

    def paper(self, name: str) -> Column:
        """The published value that belongs to the same model and condition."""

        def entry(group: SeedGroup, footnotes: Footnotes) -> Entry | None:
            if group.quoted is None or group.source is None:
                return None
            if all(cell.status == "skipped" for cell in group.cells):
                return None
            return self.quoted(group.quoted, group.source, name, footnotes)

        return Column((self.grid.heading(name), PAPER), entry, name, PAPER)

    def reproduction(self, name: str) -> list[Column]:
        """The measured mean, then the published figure with its interval and the verdict."""

        def samples(group: SeedGroup, _: Footnotes) -> Entry | None:
            tested = published(group.quoted, "n_test") if name in TESTED else None
            return Entry(count(tested)) if tested else None

        def bounds(group: SeedGroup, _: Footnotes) -> Entry | None:
            found = interval(group, name)
            return Entry(f"{found[0]:.1f}–{found[1]:.1f}") if found else None

        def word(group: SeedGroup, _: Footnotes) -> Entry:
            return Entry(verdict_on(group, name) or NONE)

        return [
            replace(self.measured(name, plain=True), headings=(MEASURED,)),
            replace(self.paper(name), headings=(PAPER,)),
            Column(("n",), samples),
            Column(("interval",), bounds),
            Column(("verdict",), word),
        ]

    def differences(self) -> list[Column]:
        """Accuracy minus the baseline's, and its corrected p-value."""
        accuracy = self.measured("accuracy")

        def points(group: SeedGroup, footnotes: Footnotes) -> Entry | None:
            found = self.comparison.differences.get(group)
            if found is None:
                return None if group.ok else accuracy.entry(group, footnotes)
            return Entry(
                signed(100 * found.mean, self.decimals),
                marks=footnotes.mark(self._missing_seeds(group)),
                significant=found.p is not None and found.p <= self.comparison.alpha,
            )

        def p_value(group: SeedGroup, _: Footnotes) -> Entry | None:
            found = self.comparison.differences.get(group)
            if found is None or found.p is None:
                return None
            return Entry("<0.001" if found.p < 0.001 else f"{found.p:.3f}")

        return [
            Column(("difference",), points, "accuracy", "difference"),
            Column(("p",), p_value, "accuracy", "p"),
        ]


def _chosen(group: SeedGroup, _: Footnotes) -> Entry | None:
    choices = Counter(cell.chosen for cell in group.ok if cell.chosen)
    tally = [f"{choice} ({seeds})" for choice, seeds in sorted(choices.items())]
    return Entry(one_line("; ".join(tally)), prose=True) if tally else None


CHOSEN = Column(("Chosen values (number of seeds)",), _chosen)
