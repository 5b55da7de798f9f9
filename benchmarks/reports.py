"""Times the reports of 1,000 and of 10,000 synthetic cells.

The cells come from more sizes, more models or more swept values. Each timing includes the
significance tests and the tables. The garbage collector is set as `bench` sets it.
"""

import gc
import io
from collections.abc import Callable
from functools import partial

from rich.console import Console

from bench_core.report import formats as render
from bench_core.report.formats.terminal import show
from bench_core.report.tables.report import Report
from bench_core.store.results import Results
from bench_core.suite.schema import Suite
from benchmarks.timing import seconds
from tests.reports.synthetic import results

SETS = ["basic", "bg", "bg-rand", "rot", "noise"]
SHAPES: dict[str, Callable[[int], Suite]] = {
    "sizes": lambda cells: Suite(
        models=["a", "b"], train=SETS, seeds=5, sizes=[100 * n + 100 for n in range(cells // 250)]
    ),
    "models": lambda cells: Suite(
        models=[f"model-{n}" for n in range(cells // 125)], train=SETS, seeds=5
    ),
    "swept values": lambda cells: Suite(
        models=["a"], seeds=2, set={"a.width": list(range(1, cells // 2 + 1))}
    ),
}


def text(made: Results) -> None:
    """Makes the terminal table and every text format."""
    report = Report(made)
    show(report, Console(file=io.StringIO(), width=80))
    render.files(report, render.TEXT_FORMATS)


def page(made: Results) -> None:
    """Makes the HTML page and the figures."""
    render.files(Report(made), ["html", "figures"])


def main() -> None:
    gc.set_threshold(1_000_000)
    for shape, suite in SHAPES.items():
        few, many = results(suite(1000)), results(suite(10_000))
        small, large = seconds(partial(text, few)), seconds(partial(text, many))
        print(
            f"Reports, more {shape}: terminal and text {small:.2f} s for {len(few.cells):,} cells, "
            f"{large:.2f} s for {len(many.cells):,} ({large / small:.1f}x); HTML and figures "
            f"{seconds(partial(page, many), repeats=1, warm_up=False):.1f} s for the latter",
            flush=True,
        )


if __name__ == "__main__":
    main()
