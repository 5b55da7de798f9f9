"""Decides which published figures a suite reproduces, and which it only quotes."""

from pathlib import Path

from bench_core.suite.layout import Quoted
from bench_core.suite.schema import ModelSpec, Suite


def with_quoted_rows(suite: Suite) -> Suite:
    """Returns the suite with `own_row` set for each published figure.

    If the suite plans a figure's cell, the figure is shown beside that cell, and is left out when
    the user's options remove the cell. Any other figure gets its own row, so that none is lost.
    Call this before the user's options are applied.
    """
    sources, taken = [], set()
    for source in suite.report.published:
        figures = []
        for figure in source.figures:
            cell = (source.data, figure.model, figure.size, figure.train, figure.test)
            if figure.own_row is None:
                own_row = cell in taken or not _is_planned(figure, suite)
                figure = figure.model_copy(update={"own_row": own_row})
            taken.add(cell)
            figures.append(figure)
        sources.append(source.model_copy(update={"figures": figures}))
    layout = suite.report.model_copy(update={"published": sources})
    return suite.model_copy(update={"report": layout})


def _is_planned(figure: Quoted, suite: Suite) -> bool:
    names = {_model_name(target) for target in suite.models}
    sizes = suite.model.get(figure.model, ModelSpec()).sizes or suite.sizes
    tests = [figure.train] if suite.pairs == "matched" else suite.test or suite.train
    return (
        figure.model in names
        and figure.size in sizes
        and figure.train in suite.train
        and figure.test in tests
    )


def _model_name(target: str) -> str:
    """Returns `Net` for `./net.py:Net`, and `cnn` for `./cnn.nir`."""
    if ":" in target:
        return target.rpartition(":")[2]
    return Path(target).stem if "/" in target else target
