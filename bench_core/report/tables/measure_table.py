"""A table of some measures, in the rows and columns that a suite asks for."""

from collections.abc import Sequence
from dataclasses import replace

from bench_core.report.tables import captions
from bench_core.report.tables.columns import ColumnFactory
from bench_core.report.tables.groups import SeedGroup
from bench_core.report.tables.notes import ARROW_NOTE, measure_notes, source_notes
from bench_core.report.tables.pivot import Pivot
from bench_core.report.tables.published import published, verdict_on
from bench_core.report.tables.table import Table
from bench_core.report.tables.text import sentence
from bench_core.suite.layout import TableSpec


def measure_table(
    name: str,
    spec: TableSpec,
    groups: Sequence[SeedGroup],
    factory: ColumnFactory,
    more_notes: Sequence[str] = (),
) -> Table:
    """Builds a table with a column for each measure, and another for any published values."""
    grid, show = factory.grid, spec.measures
    per_fit = all(grid.measures[measure].per_fit for measure in show)
    spread = any(grid.measures[measure].spread for measure in show)
    pivot = Pivot(grid, groups, spec, per_fit)
    pairs = [(group, measure) for group in pivot.groups if group.quoted for measure in show]
    columns = []
    for measure in show:
        columns.append(factory.measured(measure))
        if pairs:
            columns.append(factory.paper(measure))
    quoted = []
    for group, measure in pairs:
        if group.ok and published(group.quoted, measure) is not None:
            quoted.append(group)
    arrows = any(verdict_on(group, measure) in ("above", "below") for group, measure in pairs)
    notes = [
        *measure_notes(factory.comparison, show),
        ARROW_NOTE if arrows else "",
        *source_notes(grid, quoted),
        *more_notes,
    ]
    title = spec.title or ", ".join(map(grid.heading, show))
    description = captions.description(grid, groups, spec.only, spread, tested=not per_fit)
    table = pivot.table(name, title, description, columns, notes)
    return replace(table, caption=sentence(table.title)) if spec.title else table
