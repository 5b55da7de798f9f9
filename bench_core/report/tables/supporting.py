"""The tables that follow the main ones in every report: differences, reproduction and costs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bench_core.report.tables import captions
from bench_core.report.tables.columns import ColumnFactory
from bench_core.report.tables.firing_rates import firing_rates
from bench_core.report.tables.groups import SeedGroup
from bench_core.report.tables.measure_table import measure_table
from bench_core.report.tables.notes import data_notes, source_notes
from bench_core.report.tables.pivot import Pivot
from bench_core.report.tables.published import interval, mean_distance, published, verdict_on
from bench_core.report.tables.table import Table
from bench_core.report.tables.text import listing
from bench_core.suite.layout import TableSpec

COSTS = {
    "size": (
        "Size of the fitted models",
        ["neurons", "units", "dendrites", "synapses", "parameters", "bytes", "connection_sparsity"],
    ),
    "operations": ("Operations per sample", ["dense_macs", "dense_acs", "macs", "acs"]),
    "activity": (
        "Activity per sample",
        ["steps", "spikes", "updates", "activation_sparsity", "energy"],
    ),
    "time": ("Time and memory", ["fit_time", "predict_time", "peak_memory", "gpu_memory"]),
}
IF_KNOWN = ("units", "parameters", "steps", "updates", "gpu_memory")  # shown only if known
ALL_STAGES = "The counts include all stages of a model, also those before its classifier."


class SupportingTables:
    """Yields the supporting tables.

    `complete` lists the suite's tables that show every result. The supporting tables take their
    rows and columns from the first of them.
    """

    def __init__(self, columns: ColumnFactory, complete: Sequence[TableSpec]) -> None:
        self.grid, self._columns, self._comparison = columns.grid, columns, columns.comparison
        self._complete = complete
        self._shape = self._complete[0] if self._complete else TableSpec()

    def __iter__(self) -> Iterator[Table]:
        finished = self.grid.finished
        if self._comparison.differences:
            yield self._differences()
        for name in ("accuracy", "train_accuracy"):
            if groups := [group for group in finished if published(group.quoted, name) is not None]:
                yield self._reproduction(name, groups)
        declared = {name for spec in self._complete for name in spec.measures}
        for name, title, show in (
            ("training", "", ["train_accuracy"]),
            ("silence", "Silent and tied outputs", ["silent_rate", "tie_rate"]),
        ):
            if not declared.issuperset(show) and any(group.stats(show[0]) for group in finished):
                spec = self._shape.model_copy(update={"title": title, "show": show})
                yield measure_table(name, spec, finished, self._columns)
        yield from self._costs()

    def _costs(self) -> Iterator[Table]:
        """The tables of costs. A table that would have no number is replaced by a note."""
        typical = self.grid.typical()
        known = {
            name: [measure for measure in measures if any(g.stats(measure) for g in typical)]
            for name, (_, measures) in COSTS.items()
        }
        empty = [name for name in COSTS if not known[name]]
        for name, (title, measures) in COSTS.items():
            if name in empty:
                continue
            show = [
                measure for measure in measures if measure in known[name] or measure not in IF_KNOWN
            ]
            spec = TableSpec(title=title, rows=["model"], show=show)
            notes = [] if name == "time" else [ALL_STAGES]
            if name == "time" and empty:
                notes.append(f"Other costs are unknown for every model: {listing(empty)}.")
            table = measure_table(name, spec, typical, self._columns, notes)
            yield replace(table, caption=captions.caption(self.grid, typical, title))
        if rates := firing_rates(self.grid):
            yield rates

    def _reproduction(self, measure: str, groups: Sequence[SeedGroup]) -> Table:
        grid, tested = self.grid, measure == "accuracy"
        within = sum(verdict_on(group, measure) == "within" for group in groups)
        intervals = sum(interval(group, measure) is not None for group in groups)
        distance = mean_distance(groups, measure)
        samples = f"test {grid.names.noun} (n)" if tested else f"training {grid.names.noun}"
        sentences = []
        if intervals:
            sentences += [
                f"The measured mean is within the published interval in {within} of {intervals} "
                "cases. That is the 95% Wilson interval of the published value, given the paper's "
                f"number of {samples}.",
            ]
        if distance is not None:
            sentences.append(
                f"The mean distance from the paper is {distance:.1f} percentage points."
            )
        sentences.append(captions.description(grid, groups, tested=tested))
        return Pivot(grid, groups, self._shape, per_fit=not tested).table(
            "reproduction" if tested else "reproduction-training",
            f"Reproduction of the published {'test' if tested else 'training'} accuracy (%)",
            " ".join(sentences),
            self._columns.reproduction(measure),
            [*source_notes(grid, groups), *data_notes(grid, groups)],
        )

    def _differences(self) -> Table:
        models = {group.model.label for group in self._comparison.differences}
        conditions = {group.condition for group in self.grid.finished}
        groups = [
            group
            for group in self.grid.groups
            if group.model.label in models and group.condition in conditions
        ]
        return Pivot(self.grid, groups, self._shape).table(
            "differences",
            f"Test accuracy minus that of {self._comparison.baseline_name} (percentage points)",
            captions.description(self.grid, groups),
            self._columns.differences(),
            self._comparison.difference_notes(),
        )
