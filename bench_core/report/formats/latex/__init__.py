"""The LaTeX report, which needs only booktabs.

It consists of one file with every table, two files per table (with and without its float), a file
with a macro for the numbers, and a BibTeX file.
"""

from bench_core.report.formats.latex import bibtex, numbers
from bench_core.report.formats.latex.floats import TableSource
from bench_core.report.tables.report import Report

HEADER = r"% Made by Spikegrid. Needs \usepackage{booktabs}."
BRIEF = r"\ifdefined\benchbrief\endinput\fi % \newcommand{\benchbrief}{} stops here"
WAITING_FLOATS = 16  # LaTeX stops with an error if many more floats wait for a page


def _file(*parts: str) -> bytes:
    return "\n".join([HEADER, *parts, ""]).encode()


def files(report: Report) -> dict[str, bytes]:
    together, apart, waiting = [], {}, 0
    if report.citations:
        keys = ",".join(bibtex.key(citation.key) for citation in report.citations)
        together.append(f"\\nocite{{{keys}}}")
    for number, table in enumerate(report.tables):
        source = TableSource(table, report.info.suite)
        floats = source.floats(WAITING_FLOATS)
        apart[f"-tables/{table.name}.tex"] = _file(floats)
        apart[f"-tables/bare/{table.name}.tex"] = _file(source.bare())
        if number == len(report.main):
            together += [BRIEF, ""]
        if waiting and waiting + source.count > WAITING_FLOATS:
            together.append(r"\clearpage")
            waiting = 0
        together += [floats, ""]
        waiting += source.count
    return {
        ".tex": _file(*together),
        ".bib": "\n".join(map(bibtex.entry, report.citations)).encode(),
        "-numbers.tex": numbers.source(report).encode(),
        **apart,
    }
