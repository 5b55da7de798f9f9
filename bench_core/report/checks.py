"""Finds the faults of a suite's `[report]` section before anything is computed."""

from collections.abc import Iterator
from typing import Any

from bench_core.errors import UserError, unknown
from bench_core.registry.catalog import Catalog
from bench_core.report.tables.measures import MEASURES
from bench_core.report.tables.methods import keeps_quote
from bench_core.report.tables.names import data_names
from bench_core.report.tables.plugin_measures import named_measures
from bench_core.report.tables.rows import as_stored
from bench_core.store.results import RunInfo
from bench_core.suite.layout import Published


def check_layout(info: RunInfo, catalog: Catalog, own_data: bool = True) -> None:
    """Raises `UserError` for an unknown measure, and for a published figure that no table shows.

    `own_data` is false if the command line has replaced the suite's data. The published figures
    for the suite's own data are then left out without an error.
    """
    valid = [*MEASURES, *catalog.names("measure")]
    for name in named_measures(info.layout):
        if name not in valid:
            hint = "A figure's x may also be size, level or a swept stage.parameter."
            on_x = any(figure.x == name for figure in info.layout.figure)
            raise unknown("measure", name, valid, hint if on_x else "")
    for source in info.layout.published:
        _check_source(source, info, catalog, own_data)


def stray_names(info: RunInfo) -> Iterator[str]:
    """A message for each name under `only` or `[report.models]` that the run does not have."""
    layout = info.layout
    figures = [figure for source in layout.published for figure in source.figures]
    models = [name for model in info.models for name in (model.name, model.label)]
    sets = [
        name for set_info in info.sets for name in (set_info.name, set_info.short, set_info.variant)
    ]
    known: dict[str, list[Any]] = {
        "model": models + [figure.model for figure in figures],
        "train": sets + [figure.train for figure in figures],
        "test": sets + [figure.test for figure in figures],
    }
    for model in info.models:
        for parameter, value in model.swept.items():
            known.setdefault(parameter, []).append(as_stored(value))
    used = [("[report.models]", "model", list(layout.models))]
    for only in [table.only for table in layout.table] + [spec.only for spec in layout.figure]:
        used += [("`only`", dimension, values) for dimension, values in only.items()]
    for where, dimension, values in used:
        if dimension in known:
            for value in values:
                if value not in known[dimension]:
                    yield f"{where}: {unknown(dimension, str(value), map(str, known[dimension]))}"
        elif "." in dimension:
            swept = [name for name in known if "." in name]
            yield f"{where}: {unknown('swept parameter', dimension, swept)}"


def _check_source(source: Published, info: RunInfo, catalog: Catalog, own_data: bool) -> None:
    sets = [set_info for set_info in info.sets if source.data in data_names(set_info)]
    quoted_rows = [figure for figure in source.figures if figure.own_row]
    if not sets:
        misspelt = source.data not in catalog.names("dataset")
        if own_data and not source.optional and (quoted_rows or misspelt):
            bases = ", ".join(
                dict.fromkeys(set_info.stands_for or set_info.base for set_info in info.sets)
            )
            raise UserError(
                f"No table shows the figures of {source.source!r}: they are for the data "
                f"{source.data!r}, and the suite runs on {bases}. Correct `data` under "
                "[[report.published]], or add `optional = true` there."
            )
        return
    comparisons = [table for table in info.layout.table if table.kind == "comparison"]
    swept = {model.name for model in info.models if model.swept and not model.overridden}
    quoted_rows += [figure for figure in source.figures if figure.model in swept]
    for figure in quoted_rows if comparisons else ():
        if not any(keeps_quote(table.only, figure, sets[0]) for table in comparisons):
            raise UserError(
                f"No table shows the figure of {figure.model!r} from {source.source!r}: the `only` "
                "of each comparison leaves it out. Add it to one of them, or remove the figure."
            )
