"""The report of a run: the tables that its suite declares, and those that every run has."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from bench_core.hooks import Citation
from bench_core.registry.catalog import Catalog
from bench_core.report.tables import captions, energy, methods
from bench_core.report.tables.columns import CHOSEN, ColumnFactory
from bench_core.report.tables.comparison import Comparison
from bench_core.report.tables.groups import SeedGroup, SeedGroups
from bench_core.report.tables.measure_table import measure_table
from bench_core.report.tables.notes import data_notes, suite_notes
from bench_core.report.tables.pivot import Pivot
from bench_core.report.tables.plugin_measures import measures_of
from bench_core.report.tables.summary import summary
from bench_core.report.tables.supporting import SupportingTables
from bench_core.report.tables.table import Table
from bench_core.store.results import Results
from bench_core.suite.layout import TableSpec

if TYPE_CHECKING:
    from bench_core.report.figures import Picture


def _with_unique_names(tables: Iterable[Table]) -> list[Table]:
    """Renames an automatic table if the suite has given its name to a table of its own."""
    by_name: dict[str, Table] = {}
    for table in tables:
        while table.name in by_name:
            table = replace(table, name=f"{table.name}-2")
        by_name[table.name] = table
    return list(by_name.values())


class Report:
    """The tables, figures and references of one run. Each is built when it is first used.

    A format turns a report into files. It usually needs only `title`, `tables`, `references` and
    `provenance`.

    Parameters
    ----------
    results
        The cells of the run, and its layout.
    catalog
        The plugins whose measures and citations the layout may use. The default is the
        installed plugins.
    """

    def __init__(self, results: Results, catalog: Catalog | None = None) -> None:
        self.results, self.info = results, results.info
        self.title = self.info.title or self.info.suite
        self.grid = SeedGroups(results, measures_of(results, catalog))
        self.grid.names.look_up_citations(catalog)
        self._specs = self.info.layout.table or [TableSpec()]
        self._complete = [spec for spec in self._specs if spec.kind == "grid" and not spec.only]
        self._comparison = Comparison(self.grid, self.grid.groups)
        self._columns = ColumnFactory(self.grid, self._comparison)

    @cached_property
    def main(self) -> list[Table]:
        """The tables that a run prints."""
        if not self.grid.groups:
            return []
        tables = [self._declared(number, spec) for number, spec in enumerate(self._specs, 1)]
        if self._hides_a_model:
            tables.append(self._every_result())
        tables += [self._quoted_rows(), self._chosen(), summary(self.grid, self._comparison)]
        return _with_unique_names(replace(table, main=True) for table in tables if table)

    @cached_property
    def tables(self) -> list[Table]:
        """The main tables and the supporting ones."""
        tables = list(self.main)
        if self.grid.groups and not self._complete and not self._hides_a_model:
            tables.append(self._every_result())
        return _with_unique_names([*tables, *SupportingTables(self._columns, self._complete)])

    @cached_property
    def pictures(self) -> list["Picture"]:
        """Every figure that the results allow. Only this imports matplotlib."""
        from bench_core.report.figures import pictures

        return pictures(self.grid)

    @cached_property
    def citations(self) -> list[Citation]:
        """The publications behind the suite, its models, its data and its energy, each once."""
        citations = dict(self.grid.names.citations)
        if any(group.stats("energy") for group in self.grid.typical()):
            citations.setdefault(energy.SOURCE.key, energy.SOURCE)
        return list(citations.values())

    @property
    def references(self) -> list[str]:
        """The citations, as lines of text."""
        return list(map(captions.reference, self.citations))

    @property
    def provenance(self) -> dict[str, str]:
        """The versions, machines and dates behind the results."""
        return {name: "; ".join(values) for name, values in self.info.provenance.items()}

    @cached_property
    def _hides_a_model(self) -> bool:
        """Whether some model is in no declared table, such as one that the command line adds."""
        shown = {group.model.name for spec in self._specs for group in self.grid.only(spec.only)}
        return any(group.model.name not in shown for group in self.grid.groups)

    def _every_result(self) -> Table:
        return measure_table("accuracy", TableSpec(), self.grid.groups, self._columns)

    def _columns_among(self, groups: Sequence[SeedGroup]) -> ColumnFactory:
        """Returns columns whose bold type compares only these groups."""
        if len(groups) == len(self.grid.groups):
            return self._columns
        return ColumnFactory(self.grid, Comparison(self.grid, groups))

    def _declared(self, number: int, spec: TableSpec) -> Table | None:
        name = spec.name or ("main" if number == 1 else f"main-{number}")
        comparing = spec.kind == "comparison"
        groups = (
            methods.shown_groups(self.grid, spec.only) if comparing else self.grid.only(spec.only)
        )
        columns, notes = self._columns_among(groups), []
        if number == 1:
            notes = [*data_notes(self.grid, groups), *suite_notes(self.grid)]
        if not comparing:
            return measure_table(name, spec, groups, columns, notes) if groups else None
        quotes = methods.shown_quotes(self.grid, spec.only, groups)
        if not groups and not quotes:
            return None
        return methods.MethodTable(columns, spec).table(name, groups, quotes, notes)

    def _quoted_rows(self) -> Table | None:
        """A comparison table for published values that match no cell, if the suite has none."""
        if any(spec.kind == "comparison" for spec in self._specs):
            return None
        quotes = methods.quotes_needing_rows(self.grid)
        if not quotes:
            return None
        groups = methods.shown_groups(self.grid, {})
        table = methods.MethodTable(self._columns_among(groups), TableSpec(kind="comparison"))
        return table.table("comparison", groups, quotes)

    def _chosen(self) -> Table | None:
        groups = [group for group in self.grid.finished if any(cell.chosen for cell in group.ok)]
        if not groups:
            return None
        description = (
            f"Each fit chose its parameters on validation {self.grid.names.noun} from its own "
            f"training subset. {captions.data(self.grid, groups, tested=False)}"
        )
        pivot = Pivot(self.grid, groups, TableSpec(rows=["model"]), per_fit=True)
        return pivot.table("chosen", "Selected parameters", description, [CHOSEN], [])
