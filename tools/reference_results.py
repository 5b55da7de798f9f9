"""Writes the text reports of the reference results.

Usage: `python -m tools.reference_results [RESULTS_FOLDER ...]`. If you give results folders, their
runs of the built-in suites first become the new reference results, and their figures are drawn.
"""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from bench_core.api import stored_results
from bench_core.files import write_atomic
from bench_core.registry.catalog import Catalog
from bench_core.report import formats as render
from bench_core.report.current_layout import current_suite, presented_as
from bench_core.report.tables.report import Report
from bench_core.store.collect import collect
from bench_core.store.folder import Store
from bench_core.store.lookup import latest_run
from bench_core.store.results import Results

ROOT = Path(__file__).parents[1]
RESULTS, REPORTS = ROOT / "results" / "reference", ROOT / "reports" / "reference"
BULKY = ("way-", "confusion", "training-", "search-")  # figures committed for one suite only


def adopt(suite: str, folder: Path) -> None:
    """Makes a suite's latest run its reference: stores its cells, provenance and figures."""
    store = Store(folder)
    results = collect(latest_run(suite, store), store)
    if wrong := {cell.status for cell in results.cells} - {"ok", "skipped"}:
        sys.exit(f"{suite} has {' and '.join(wrong)} cells.")
    report = Report(presented_as(results, current_suite(results, folder, Catalog())))
    write_atomic(RESULTS / f"{suite}.csv", render.files(report, ["csv"])[f"{suite}.csv"])
    write_atomic(RESULTS / f"{suite}.json", results.info.model_dump_json(indent=1).encode() + b"\n")
    shutil.rmtree(REPORTS / f"{suite}-figures", ignore_errors=True)
    for name, content in render.files(report, ["figures"]).items():
        if suite == "table1" or not Path(name).name.startswith(BULKY):
            write_atomic(REPORTS / name, content)


def reference_results() -> Iterator[Results]:
    """Yields each suite's reference results, with the title and layout that the suite has now."""
    catalog = Catalog()
    for path in sorted(RESULTS.glob("*.csv")):
        results = stored_results(path.stem, RESULTS, reference=True)
        yield presented_as(results, current_suite(results, RESULTS, catalog))


def text_reports() -> dict[Path, bytes]:
    """Each suite's Markdown, LaTeX and BibTeX file, without the files of single tables."""
    reports = {}
    for results in reference_results():
        files = render.files(Report(results), ["markdown", "latex"])
        for suffix in (".md", ".tex", ".bib"):
            name = results.info.suite + suffix
            reports[REPORTS / name] = files[name]
    return reports


def main(folders: list[Path]) -> None:
    built_in = Catalog().names("suite")
    for folder in folders:
        for suite in Store(folder).suites():
            if suite in built_in:
                adopt(suite, folder)
    for path, content in text_reports().items():
        write_atomic(path, content)


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
