"""`bench report`."""

import sys
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from bench_core.cli.options import Plugins, ReportsFolder, option
from bench_core.cli.output import say
from bench_core.errors import UserError, printable, unknown
from bench_core.report.formats import FORMATS, TEXT_FORMATS

if TYPE_CHECKING:
    from bench_core.registry.catalog import Catalog
    from bench_core.store.results import Results

Formats = Annotated[
    list[str] | None,
    option("--format", "F", f"A format to write: {', '.join(FORMATS)} or all. Repeatable."),
]


def chosen_formats(names: list[str]) -> list[str]:
    for name in names:
        if name not in (*FORMATS, "all"):
            raise unknown("format", name, (*FORMATS, "all"))
    return list(FORMATS) if "all" in names else names


def present(
    results: "Results", folder: Path, formats: list[str], catalog: "Catalog | None" = None
) -> None:
    """Writes the reports, and prints the terminal table or the only text format."""
    from rich.console import Console

    from bench_core.report.formats import terminal
    from bench_core.report.tables.report import Report
    from bench_core.report.writing import write

    formats = list(dict.fromkeys(formats))
    report = Report(results, catalog)
    written = write(report, folder, formats)
    if "terminal" in formats:
        terminal.show(report, Console())
    elif len(formats) == 1 and formats[0] in TEXT_FORMATS:
        text = next(iter(written.values())).decode()
        sys.stdout.buffer.write(printable(text).encode())
    sys.stdout.flush()
    folder = folder.expanduser()
    places = dict.fromkeys(str(folder / path.relative_to(folder).parts[0]) for path in written)
    if places:
        say(f"Wrote {', '.join(places)}")
    elif "figures" in formats:
        say("These results allow no figure, so nothing was written.")


def report(
    suite: Annotated[
        list[str] | None,
        option("--suite", "NAME", "A suite's name or file. Default: adhoc."),
    ] = None,
    formats: Formats = None,
    reference: Annotated[
        bool, Option("--reference", help="Show the results that come with Spikegrid.")
    ] = False,
    results: Annotated[
        list[Path] | None,
        option("--results", "DIR", "The results folder. Default: results."),
    ] = None,
    reports: ReportsFolder = Path("reports"),
    plugin: Plugins = None,
    name: Annotated[str, option("--name", "NAME", "The file name for a joint report.")] = "joint",
) -> None:
    """Write the reports of a suite's latest run from stored results.

    The reports use the layout that the suite has now. Repeat --suite or --results for a joint
    report, which has the first suite's layout. If you ask for one text format only, it is also
    printed. Reports of the reference results go into the subfolder from-reference.
    """
    from bench_core.report.writing import TEXT_REPORTS

    wanted = chosen_formats(formats or ["terminal", *(() if reference else TEXT_REPORTS)])
    folders = [Path("results")] if reference or not results else results
    found, catalog = _gathered(suite or ["adhoc"], folders, reference, plugin or [], name)
    present(found, reports / "from-reference" if reference else reports, wanted, catalog)


def _gathered(
    suites: list[str], folders: list[Path], reference: bool, plugins: list[Path], name: str
) -> tuple["Results", "Catalog"]:
    """Returns the results to report, and the plugins that their measures may come from."""
    from bench_core.registry.catalog import Catalog
    from bench_core.report.checks import check_layout, stray_names
    from bench_core.report.current_layout import current_suite, presented_as
    from bench_core.report.joint import joined
    from bench_core.report.tables.measures import MEASURES
    from bench_core.report.tables.plugin_measures import named_measures
    from bench_core.suite.load import is_file_name, read_suite

    catalog = Catalog(plugins)
    paths = {suite: Path(suite).expanduser() for suite in suites if is_file_name(suite)}
    files = {suite: read_suite(path) for suite, path in paths.items() if path.is_file()}
    parts = []
    for suite, folder, stored in _stored(suites, folders, reference):
        current = files.get(suite) or current_suite(stored, folder, catalog)
        origin = [str(folder)] if len(folders) > 1 else []
        origin += [stored.info.suite] if len(suites) > 1 else []
        parts.append((", ".join(origin), presented_as(stored, current)))
    found = parts[0][1] if len(parts) == 1 else joined(name, parts)
    # A suite file's plugins are loaded only if the user names that file and a measure needs them.
    named = files.get(suites[0])
    if named:
        missing = {*named_measures(found.info.layout)} - {*MEASURES, *catalog.names("measure")}
        if missing:
            catalog = Catalog([*plugins, *named.plugins])
        check_layout(found.info, catalog, own_data=False)
        for message in stray_names(found.info):
            say(message)
    return found, catalog


def _stored(
    suites: list[str], folders: list[Path], reference: bool
) -> list[tuple[str, Path, "Results"]]:
    """Returns the suites' runs in the folders. Each suite and each folder must have a run."""
    from bench_core.api import stored_results
    from bench_core.suite.load import suite_name

    found = []
    errors: dict[str | Path, UserError] = {}
    for suite, folder in product(dict.fromkeys(suites), dict.fromkeys(folders)):
        # A co-author has run their own copy of a suite file, so its name is enough there.
        names = [suite] if folder == folders[0] else [suite, suite_name(suite)]
        for name in names:
            try:
                found.append((suite, folder, stored_results(name, folder, reference)))
                break
            except UserError as error:
                errors[suite] = errors[folder] = error
    used = {source for suite, folder, _ in found for source in (suite, folder)}
    for source, failure in errors.items():
        if source not in used:
            raise failure
    return found
