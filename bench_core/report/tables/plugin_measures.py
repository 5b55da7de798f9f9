"""The measures that plugins add. They are computed from each cell's stored predictions."""

import logging

from bench_core import hooks
from bench_core.identity.faults import describe, guarded
from bench_core.identity.loader import imported
from bench_core.identity.targets import resolve
from bench_core.registry.catalog import Catalog
from bench_core.report.tables.measures import MEASURES, Measure
from bench_core.report.tables.text import one_line
from bench_core.store.results import Cell, Results
from bench_core.suite.layout import Layout

log = logging.getLogger("spikegrid")


def named_measures(layout: Layout) -> list[str]:
    """Every measure that the layout's tables, figures and published figures name."""
    names = [name for table in layout.table for name in table.measures]
    for figure in layout.figure:
        names += [figure.show] if figure.x_is_dimension else [figure.show, figure.x]
    for source in layout.published:
        names += [name for quoted in source.figures for name in quoted.counts]
    return list(dict.fromkeys(names))


def measures_of(results: Results, catalog: Catalog | None) -> dict[str, Measure]:
    """The built-in measures, and those of plugins that the layout names.

    Without a catalog, only installed plugins are used. A file is never loaded just because stored
    results name it.
    """
    measures = dict(MEASURES)
    for name in named_measures(results.info.layout):
        if name in measures:
            continue
        catalog = catalog or Catalog()
        if name in catalog.names("measure"):
            measures[name] = _computed(catalog.find(name, "measure").item, results.cells)
        else:
            note = one_line(f"No plugin provides the measure {name}.")
            log.warning("%s Install its plugin, or name its file with --plugin or --suite.", note)
            measures[name] = Measure(name, lambda cell: None, notes=(note,))
    return measures


def _computed(plugin: hooks.Measure, cells: list[Cell]) -> Measure:
    values: dict[int, float] = {}
    faults: dict[str, str] = {}  # by model
    scale = 100 if plugin.percent else 1
    subject = f"The measure {plugin.name}"
    with guarded(subject), imported(resolve(plugin.target)) as function:
        for cell in cells:
            if cell.status != "ok" or "predictions" not in cell.arrays:
                continue
            arrays = [cell.arrays.get(name) for name in ("labels", "predictions", "scores")]
            try:
                values[id(cell)] = scale * float(function(*arrays))
            except Exception as error:
                faults[cell.model] = describe(error)
    for model, fault in faults.items():
        log.warning("%s", one_line(f"{subject} is unknown for {model}: {fault}"))
    return Measure(
        f"{plugin.summary} (%)" if plugin.percent else plugin.summary,
        lambda cell: values.get(id(cell)),
        write=None if plugin.percent else "{:.3f}".format,
        spread=True,
        better=1 if plugin.higher_is_better else -1,
        from_predictions=True,
    )
