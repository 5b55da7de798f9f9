"""The footnotes of a table on its measures, its data, its sources and its missing seeds."""

from collections.abc import Sequence

from bench_core.report.tables.comparison import Comparison
from bench_core.report.tables.groups import SeedGroup, SeedGroups, grouped
from bench_core.report.tables.text import listing, sentence, shortened, span

ARROW_NOTE = (
    "↑ and ↓: the measured mean is above or below the 95% Wilson interval of the published value."
)


def missing_seeds_note(group: SeedGroup, planned: int) -> str:
    """Says why a group has fewer finished seeds than `planned`. It is empty if none is missing."""
    if len(group.ok) == planned:
        return ""
    unfinished = grouped(group.cells, lambda cell: cell.status)
    unfinished.pop("ok", None)
    parts = [f"From {len(group.ok)} of {planned} seeds."] if group.ok else []
    for status, cells in unfinished.items():
        some = f"{len(cells)} {status}" if len(cells) < planned else status.capitalize()
        reason = shortened(cells[0].reason)
        if reason or len(cells) < planned:
            parts.append(sentence(f"{some}: {reason}" if reason else some))
    return " ".join(parts)


def overlap_note(grid: SeedGroups, group: SeedGroup) -> str:
    """Says how many test samples the model saw in training. It is empty if there are none."""
    counts = [cell.overlap or 0 for cell in group.ok]
    if not any(counts):
        return ""
    tested = f"{group.ok[0].n_test:,} test {grid.names.noun}"
    return f"{span(counts)} of the {tested} also occur in the training subset."


def measure_notes(comparison: Comparison, measures: Sequence[str]) -> list[str]:
    """What bold type means in a table of these measures, and how they are defined."""
    notes = [note for name in measures for note in comparison.grid.measures[name].notes]
    return [*comparison.bold_notes(measures), " ".join(dict.fromkeys(notes))]


def data_notes(grid: SeedGroups, groups: Sequence[SeedGroup]) -> list[str]:
    """How the data of these groups differ from the public sets of those names."""
    used = {set_info.name for group in groups for set_info in (group.train, group.test)}
    by_base = grouped(
        (set_info for set_info in grid.info.sets if set_info.name in used), grid.names.base
    )
    notes = []
    for base, sets in by_base.items():
        for note in dict.fromkeys(note for set_info in sets for note in set_info.notes):
            affected = [set_info for set_info in sets if note in set_info.notes]
            names = [
                base if set_info.short == "basic" else f"{base}+{set_info.short}"
                for set_info in affected
            ]
            whose = base if len(affected) == len(sets) > 1 else listing(names)
            notes.append(f"{whose}: {sentence(note)}")
    return notes


def source_notes(grid: SeedGroups, groups: Sequence[SeedGroup]) -> list[str]:
    """Where the published figures of these groups are from."""
    quoted = [(group.source, grid.names.model(group.model)) for group in groups if group.source]
    by_source = grouped(quoted, lambda pair: (pair[0].source, pair[0].note))
    notes = []
    for (source, note), pairs in by_source.items():
        whose = f" ({listing(name for _, name in pairs)})" if len(by_source) > 1 else ""
        notes.append(f"Paper{whose}: {sentence(source)} {sentence(note)}".strip())
    return notes


def suite_notes(grid: SeedGroups) -> list[str]:
    """The suite's own notes, the claims that a paper makes without numbers, and omitted values."""
    sources = [source for source in grid.layout.published if grid.sets_of(source)]
    notes = list(grid.layout.notes)
    if not any(model.overridden for model in grid.info.models):
        notes += [f"{source.source}: {source.note}" for source in sources if not source.figures]
    for source in grid.layout.published:
        if source.figures and not source.optional and source not in sources:
            notes.append(f"The published values for {source.data} do not apply to this data.")
    if any(table.kind == "comparison" for table in grid.layout.table):
        return notes  # it quotes each figure at its own size
    figures = [figure for source in sources for figure in source.figures]
    left_out = {figure.model for figure in figures if not figure.own_row}
    left_out -= {group.model.name for group in grid.groups if group.quoted}
    names = [grid.names.model(model) for model in grid.info.models if model.name in left_out]
    if names:
        notes.append(
            f"The published values of {listing(names)} are left out, because they are for other "
            "training sizes, data or parameters."
        )
    return notes
