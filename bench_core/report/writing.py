"""Writes a run's reports into the reports folder, and updates the older reports there."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from bench_core.files import digest, require_writable, write_atomic
from bench_core.report import formats as render
from bench_core.report.manifest import Manifest, WrittenFiles
from bench_core.store.reference import protect
from bench_core.store.results import Results

if TYPE_CHECKING:
    from bench_core.registry.catalog import Catalog
    from bench_core.report.tables.report import Report

TEXT_REPORTS = ("markdown", "latex", "csv")


def check_reports_folder(folder: str | Path) -> None:
    """Raises `UserError` if reports cannot be written into the folder."""
    protect(Path(folder).expanduser())
    require_writable(Path(folder).expanduser())


def write_reports(
    results: Results,
    folder: str | Path,
    formats: Iterable[str] = TEXT_REPORTS,
    catalog: "Catalog | None" = None,
) -> dict[Path, bytes]:
    """Writes the reports, and returns their content by path.

    `catalog` has the plugins whose measures the layout may show. The default is the installed ones.
    """
    from bench_core.report.tables.report import Report

    return write(Report(results, catalog), folder, formats)


def write(report: "Report", folder: str | Path, formats: Iterable[str]) -> dict[Path, bytes]:
    """Writes these formats, and updates the other formats that the folder has from older results.

    Our files that the results no longer give are removed. A file that a user added is never
    touched, and one that a user edited is replaced only if its format is asked for.
    """
    folder = Path(folder).expanduser()
    protect(folder)
    asked = [name for name in formats if name != "terminal"]
    manifest = Manifest(folder, render.file_stem(report))
    if not asked and not manifest.formats:
        return {}
    csv = render.files(report, ["csv"])
    stamp = digest(*csv.values(), report.info.model_dump_json())
    older = [name for name, old in manifest.formats.items() if old.stamp != stamp]
    written = {}
    for name in dict.fromkeys([*asked, *older]):
        ours = manifest.untouched(name)
        if name not in asked and not ours:
            del manifest.formats[name]
            continue
        files = csv if name == "csv" else render.files(report, [name])
        if name not in asked:
            edited = {file for file in files if file not in ours and (folder / file).exists()}
            files = {file: content for file, content in files.items() if file not in edited}
        digests = {file: digest(content) for file, content in files.items()}
        for file, content in files.items():
            if ours.get(file) != digests[file]:
                write_atomic(folder / file, content)
            written[folder / file] = content
        for file in ours.keys() - files.keys():
            (folder / file).unlink(missing_ok=True)
        manifest.formats[name] = WrittenFiles(stamp, digests)
    manifest.save()
    return written
