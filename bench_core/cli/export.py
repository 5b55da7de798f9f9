"""`bench export`."""

from pathlib import Path
from typing import Annotated

from bench_core.cli.options import Plugins, ResultsFolder, option
from bench_core.cli.output import say
from bench_core.errors import unknown


def export(
    to: Annotated[Path, option("--to", "FILE", "The file to write, such as net.nir.")],
    suite: Annotated[str, option("--suite", "NAME", "The suite's name or file.")] = "adhoc",
    model: Annotated[str | None, option("--model", "M", "The model's name.")] = None,
    train: Annotated[str | None, option("--train", "D", "Its training set.")] = None,
    size: Annotated[int | None, option("--size", "N", "Its training size.")] = None,
    seed: Annotated[int | None, option("--seed", "S", "Its seed.")] = None,
    results: ResultsFolder = Path("results"),
    plugin: Plugins = None,
) -> None:
    """Write a fitted model in another tool's format.

    The model comes from the suite's latest run. Give only the options in which that run's fits
    differ. If more are needed, the choices are listed.
    """
    from bench_core.api import load_model
    from bench_core.files import writing
    from bench_core.identity.loader import imported
    from bench_core.identity.targets import resolve
    from bench_core.registry.catalog import Catalog

    exporters = {each.suffix: each for each in Catalog(plugin or ()).items("exporter")}
    if to.suffix.lower() not in exporters:
        raise unknown("file ending", to.suffix, exporters)
    fitted = load_model(suite, model=model, train=train, size=size, seed=seed, results=results)
    with imported(resolve(exporters[to.suffix.lower()].target)) as write, writing(to.parent):
        note = write(fitted, to)
    say(f"Wrote {to}. {note}".strip())
