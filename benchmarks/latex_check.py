"""Compiles the example paper and every built-in suite's LaTeX, and fails if something does not fit.

Each is set in IEEEtran, in ACM's acmart and in the one-column article class. The suites' results
are synthetic, and the reference results are compiled too. The example paper is
run for real, so it needs SpikingJelly. Give a folder to keep the PDFs.
It takes about three minutes.

On Debian it needs texlive-latex-extra, texlive-publishers, texlive-fonts-recommended and lmodern.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bench_core.report import formats as render
from bench_core.report.tables.report import Report
from bench_core.store.results import Results
from tests.reports.synthetic import AWKWARD, SUITES, built_in, results
from tools.reference_results import reference_results

PAPER = Path(__file__).parents[1] / "examples" / "paper"
CLASSES = {
    "IEEEtran": r"\documentclass[conference]{IEEEtran}",
    # acmart falls back on Computer Modern without its own fonts, and that is wider than they are.
    "acmart": r"\RequirePackage{lmodern}\documentclass[sigconf,nonacm,balance=false]{acmart}",
    "article": r"\documentclass{article}",
}
DOCUMENT = r"""%(preamble)s\usepackage{booktabs}
\input{%(name)s-numbers}
\begin{document}
\title{Tables}\author{Spikegrid}\maketitle
%(text)s
\input{%(name)s}
%(bare)s
\clearpage\bibliographystyle{plain}\bibliography{%(name)s}
\end{document}
"""
BARE = r"\clearpage\begin{table*}\caption{A caption of one's own}\input{%s}\end{table*}"
FAULTS = re.compile(
    r"^(?:!|Overfull|Missing character|(?:LaTeX|Package natbib) Warning:"
    r" (?:Float too|.*(?:undefined|multiply))).*",
    re.M,
)


def cases() -> Iterator[Results]:
    """Yields each suite, its reference results, a wide table and a table of awkward names."""
    for name in SUITES:
        yield results(built_in(name), name, base=_data_of(name), stands_for=_data_of(name))
    for stored in reference_results():
        info = stored.info.model_copy(update={"suite": f"ref-{stored.info.suite}"})
        yield replace(stored, info=info)
    rivals = ["s1c1-snn", "csnn", *(f"rival-{number}" for number in range(8))]
    yield results(built_in("table1", models=rivals), "ten-models")
    path = "./my data/" + "deep_folder/" * 12 + "100%.csv"
    layout = {
        "table": [{}, {"kind": "comparison"}],
        "models": {name: {"architecture": name, "rule": name} for name in AWKWARD},
    }
    suite = built_in("table1", models=AWKWARD, sizes=[100], report=layout)
    awkward = results(suite, "awkward", base=path)
    for cell, name in zip(awkward.cells[::10], AWKWARD * 3, strict=False):
        cell.status, cell.reason = "failed", f"ValueError: {name} in {path} 数"
    yield awkward


def _data_of(suite: str) -> str:
    """The data for which the suite has published figures, so that its tables are widest."""
    published = built_in(suite).report.published
    return published[0].data if published else "mnist"


def faults(folder: Path, job: str) -> list[str]:
    """Compiles a document, and returns the errors and layout warnings of the last pass."""
    latex = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", job]
    draft = [latex[0], "-draftmode", *latex[1:]]
    for command in (draft, ["bibtex", job], draft, latex):
        done = subprocess.run(command, cwd=folder, capture_output=True, check=False, timeout=300)
        output = done.stdout.decode(errors="replace")
        if done.returncode:
            return [f"{command[0]} failed: {output[-600:]}"]
    return FAULTS.findall(output)


def suite_documents(folder: Path) -> Iterator[tuple[Path, str]]:
    """Writes a document for each case and class, and yields its folder and name."""
    for case in cases():
        name, report = case.info.suite, Report(case)
        for file, content in render.files(report, ["latex"]).items():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_bytes(content)
        model = report.grid.typical()[0].model.label
        text = "" if name == "awkward" else rf"The first model has \benchnumber{{{model}}}\%."
        smallest = min(report.tables, key=lambda table: len(table.rows) * len(table.columns))
        fits_a_float = len(smallest.rows) <= 20
        bare = BARE % f"{name}-tables/bare/{smallest.name}" if fits_a_float else ""
        for style, preamble in CLASSES.items():
            source = DOCUMENT % {"preamble": preamble, "name": name, "text": text, "bare": bare}
            (folder / f"{name}-{style}.tex").write_text(source, encoding="utf-8")
            yield folder, f"{name}-{style}"


def paper_documents(folder: Path) -> Iterator[tuple[Path, str]]:
    """Builds a copy of the example as its README says, then gives it each class in turn."""
    copy = folder / "paper"
    shutil.copytree(PAPER, copy, dirs_exist_ok=True)
    subprocess.run(["sh", "build.sh"], cwd=copy, check=True, stdout=subprocess.DEVNULL)
    _, rest = (copy / "paper.tex").read_text(encoding="utf-8").split("\n", 1)
    for style, preamble in CLASSES.items():
        (copy / f"paper-{style}.tex").write_text(f"{preamble}\n{rest}", encoding="utf-8")
        yield copy, f"paper-{style}"


def main(folder: Path) -> int:
    folder.mkdir(parents=True, exist_ok=True)
    failures = 0
    for documents in (suite_documents, paper_documents):
        for place, job in documents(folder):
            found = faults(place, job)
            failures += bool(found)
            print(f"{job}: {'; '.join(found) or 'fits'}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch)))
