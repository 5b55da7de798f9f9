"""`bench check` and `bench new`, for the authors of models."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from bench_core.cli.options import Plugins, ReadOptions, Settings, option
from bench_core.errors import printable


def check(
    name: Annotated[str, Argument(help="A model or stage: a name, module:Class or file.py:Class.")],
    data: Annotated[
        str | None,
        option("--data", "D", "The data to try it on. Default: mnist-5k or randman."),
    ] = None,
    read: ReadOptions = None,
    settings: Settings = None,
    plugin: Plugins = None,
) -> None:
    """Check that a model or a stage works as Spikegrid needs.

    The exit status is 1 if a check fails.
    """
    from bench_core.contract import examine
    from bench_core.suite.request import parse_options, parse_settings

    findings = examine(
        name, data, parse_settings(settings or ()), plugin or (), parse_options(read or ())
    )
    for title, fault in findings.items():
        print(f"FAIL  {title}: {printable(fault)}" if fault else f"ok    {title}")
    if any(findings.values()):
        raise Exit(1)


def new(
    name: Annotated[
        str, Argument(help="The model's name, such as my-net, or a path ending in it.")
    ],
) -> None:
    """Write an installable plugin package with a model and a test."""
    import shlex

    from bench_core.scaffold import write_package

    folder = shlex.quote(str(write_package(Path(name)).absolute()))
    print(f"Wrote {folder}. Next:")
    print(f"  pip install -e {folder} pytest\n  pytest {folder}")
    print(f"  bench run --suite table1 --add-model {Path(name).name}")
