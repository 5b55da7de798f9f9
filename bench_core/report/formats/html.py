"""The HTML report: one page with tables, figures and provenance, which needs no other file."""

from base64 import b64encode

from jinja2 import Environment, PackageLoader, StrictUndefined

from bench_core.report.tables.report import Report
from bench_core.report.tables.table import Table, without_repeats


def _suffix_widths(table: Table) -> list[float]:
    """The room that each column keeps after its numbers for spreads and marks, in digits."""
    return [
        max((0.85 * len(entry.suffix) for entry in entries if not entry.word), default=0)
        for entries in table.entry_columns
    ]


def files(report: Report) -> dict[str, bytes]:
    environment = Environment(
        loader=PackageLoader("bench_core.report.formats", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("page.html").render(
        report=report,
        pictures=[(picture, b64encode(picture.png).decode()) for picture in report.pictures],
        suffix_widths=_suffix_widths,
        without_repeats=without_repeats,
    )
    return {".html": f"{page}\n".encode()}
