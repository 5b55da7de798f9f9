"""The sentences around a table or figure: its data, seeds and settings."""

from collections.abc import Sequence

from bench_core.hooks import Citation
from bench_core.report.tables.dimensions import fixed_parameters
from bench_core.report.tables.groups import Only, SeedGroup, SeedGroups, one_per_condition
from bench_core.report.tables.names import assignments
from bench_core.report.tables.text import listing, one_line, span


def _bases(grid: SeedGroups, groups: Sequence[SeedGroup]) -> str:
    sets = [
        set_info for group in one_per_condition(groups) for set_info in (group.train, group.test)
    ]
    return listing(map(grid.names.base, sets))


def caption(grid: SeedGroups, groups: Sequence[SeedGroup], subject: str) -> str:
    """One sentence that says what a table shows, and on which data."""
    return one_line(f"{subject} on {_bases(grid, groups)}.")


def data(grid: SeedGroups, groups: Sequence[SeedGroup], tested: bool = True) -> str:
    """Names the data set, and also the variants and sizes that all these groups share."""
    names, conditions = grid.names, one_per_condition(groups)
    trained = [group for group in conditions if not group.model.pretrained]
    parts = [_bases(grid, conditions)]
    trains = {names.set(group.train) for group in trained}
    tests = {names.set(group.test) for group in conditions}
    sets = [set_info for group in conditions for set_info in (group.train, group.test)]
    name_sets = any(set_info.short != "basic" or set_info.base != sets[0].base for set_info in sets)
    if len(trains) == 1 and name_sets:
        parts.append(f"trained on {min(trains)}")
    if len(tests) == 1 and name_sets and tested:
        parts.append(f"tested on {min(tests)}")
    sizes = {group.size for group in trained}
    if len(sizes) == 1:
        parts.append(f"{min(sizes):,} training {names.noun}")
    counts = [cell.n_test for group in groups for cell in group.ok if cell.n_test]
    if counts and tested:
        parts.append(f"{span(counts)} test {names.noun}")
    return one_line(f"Data: {', '.join(parts)}.")


def seeds(groups: Sequence[SeedGroup], summary: str = "Mean") -> str:
    """A sentence that says which seeds the figures summarise."""
    trained = [group for group in groups if not group.model.pretrained]
    numbers = sorted({cell.seed for group in trained for cell in group.cells})
    if not numbers:
        return "Nothing was trained."
    if len(numbers) == 1:
        return f"One seed ({numbers[0]})."
    unbroken = len(numbers) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1
    which = span(numbers) if unbroken else listing(map(str, numbers))
    return f"{summary} over {len(numbers)} seeds ({which})."


def fixed_settings(grid: SeedGroups, groups: Sequence[SeedGroup], only: Only) -> str:
    """The swept values that a table or figure keeps fixed, as a sentence or as nothing."""
    fixed = {
        grid.names.parameter(name): value
        for name, value in fixed_parameters(only).items()
        if any(name in group.model.swept for group in groups)
    }
    return one_line(f"With {assignments(fixed)}.") if fixed else ""


def description(
    grid: SeedGroups,
    groups: Sequence[SeedGroup],
    only: Only | None = None,
    spread: bool = False,
    tested: bool = True,
) -> str:
    """The data, seeds and fixed settings behind a table."""
    summary = "Mean ± standard deviation" if spread else "Mean"
    parts = [
        data(grid, groups, tested),
        seeds(groups, summary),
        fixed_settings(grid, groups, only or {}),
    ]
    return " ".join(filter(None, parts))


def condition(grid: SeedGroups, group: SeedGroup) -> str:
    """A short name for a group's size and data."""
    text = grid.names.size(group.size)
    if len(grid.info.sets) > 1:
        train, test = grid.names.set(group.train), grid.names.set(group.test)
        text += f", {train}" if group.matched else f", {train} → {test}"
    return one_line(text)


def model(grid: SeedGroups, group: SeedGroup, with_data: bool) -> str:
    """A group's model, followed in brackets by its swept values and, if wanted, its condition."""
    details = [grid.names.setting(group.model), condition(grid, group) if with_data else ""]
    name, rest = grid.names.model(group.model), ", ".join(filter(None, details))
    return one_line(f"{name} ({rest})" if rest else name)


def reference(citation: Citation) -> str:
    """A publication, as a line of a list of references."""
    venue = citation.venue
    if citation.volume:
        venue += f" {citation.volume}" + (f"({citation.number})" if citation.number else "")
    if citation.pages:
        venue += f", {citation.pages}"
    doi = f" doi:{citation.doi}" if citation.doi else ""
    return f"{'; '.join(citation.authors)} ({citation.year}). {citation.title}. {venue}.{doi}"


def figure_notes(grid: SeedGroups, groups: Sequence[SeedGroup]) -> str:
    """Names the models whose results are out of date, since a figure has no footnotes."""
    outdated = [group.model for group in groups if group.model.label in grid.info.outdated]
    return f"Out of date: {listing(map(grid.names.model, outdated))}." if outdated else ""
