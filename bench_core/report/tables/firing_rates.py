"""The table of each layer's firing rate."""

from statistics import fmean

from bench_core.report.tables import captions
from bench_core.report.tables.groups import SeedGroups
from bench_core.report.tables.table import Entry, Footnotes, Row, Table
from bench_core.report.tables.text import one_line


def firing_rates(grid: SeedGroups) -> Table | None:
    """Returns a table with a row for each spiking layer, or `None` if no model reports rates."""
    groups = [group for group in grid.typical() if group.ok[0].costs.firing_rates]
    if not groups:
        return None
    same_data = len({group.condition for group in groups}) == 1
    footnotes, rows = Footnotes(), []
    for group in groups:
        name = captions.model(grid, group, with_data=not same_data)
        outdated = grid.model_notes.outdated.get(group.model.label, "")
        model = Entry(name, marks=footnotes.mark(outdated))
        rates = [cell.costs.firing_rates for cell in group.ok]
        for layer in rates[0]:
            percent = 100 * fmean(by_layer[layer] for by_layer in rates if layer in by_layer)
            text = f"{percent:.2f}"
            rows.append(Row((model, Entry(one_line(layer))), (Entry(text),)))
    footnotes.add("The firing rate is the mean number of spikes per neuron and time step.")
    return Table(
        name="firing-rates",
        title="Firing rates by layer",
        caption=captions.caption(grid, groups, "Firing rates by layer"),
        description=captions.description(grid, groups),
        row_headers=("Model", "Layer"),
        columns=((Entry("Firing rate (%)"),),),
        rows=tuple(rows),
        notes=footnotes.notes(),
    )
