"""`bench run`."""

import sys
import traceback
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from bench_core.cli.options import (
    Plugins,
    ReadOptions,
    ReportsFolder,
    ResultsFolder,
    Settings,
    Texts,
    option,
)
from bench_core.cli.output import say
from bench_core.cli.report import Formats, chosen_formats, present
from bench_core.errors import UserError

if TYPE_CHECKING:
    from bench_core.session import Session
    from bench_core.store.results import Results


def run(
    suite: Annotated[
        str | None, option("--suite", "NAME", "The suite to run: a registered name or a TOML file.")
    ] = None,
    model: Annotated[
        Texts,
        option(
            "--model",
            "M",
            "Replace the suite's models: a name, file.py:Class, module:Class or file.nir.",
        ),
    ] = None,
    add_model: Annotated[
        Texts, option("--add-model", "M", "Run this model in addition to the suite's.")
    ] = None,
    data: Annotated[str | None, option("--data", "D", "The data set: a name or a path.")] = None,
    read: ReadOptions = None,
    train: Annotated[
        Texts, option("--train", "D", "Train on this set instead of the suite's, such as bg.")
    ] = None,
    test: Annotated[
        Texts, option("--test", "D", "Test on this set instead of the suite's.")
    ] = None,
    size: Annotated[Texts, option("--size", "N", "Train on this many samples, or on all.")] = None,
    seeds: Annotated[
        int | None, option("--seeds", "N", "The number of seeds. Default: the suite's, or 3.")
    ] = None,
    first_seed: Annotated[int, option("--first-seed", "S", "The first seed.")] = 0,
    settings: Settings = None,
    select: Annotated[
        bool, Option("--select", help="Choose the best value of a sweep on validation samples.")
    ] = False,
    allow_overlap: Annotated[
        bool,
        Option("--allow-overlap", help="Report a result even if test samples were trained on."),
    ] = False,
    plugin: Plugins = None,
    jobs: Annotated[
        int | None, option("--jobs", "N", "The number of worker processes. Default: one per core.")
    ] = None,
    executor: Annotated[
        str, option("--executor", "E", "Where to run: local, slurm or dask.")
    ] = "local",
    scheduler: Annotated[
        str | None,
        option("--scheduler", "ADDRESS", "The Dask scheduler. Default: start a local one."),
    ] = None,
    slurm: Annotated[
        Texts,
        option("--slurm", "KEY=VALUE", "Set a key of the suite's [slurm] section. Repeatable."),
    ] = None,
    detach: Annotated[bool, Option("--detach", help="Submit to SLURM, and do not wait.")] = False,
    device: Annotated[str, option("--device", "D", "Where torch stages run: cpu or cuda.")] = "cpu",
    threads: Annotated[int, option("--threads", "N", "The number of threads for each fit.")] = 1,
    timeout: Annotated[
        float | None,
        option("--timeout", "S", "The time limit in seconds for one fit and its tests."),
    ] = None,
    results: ResultsFolder = Path("results"),
    reports: ReportsFolder = Path("reports"),
    formats: Formats = None,
    download: Annotated[bool, Option("--download", help="Download missing data sets.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the plan, and run nothing.")] = False,
    force: Annotated[bool, Option("--force", help="Compute finished cells again.")] = False,
    debug: Annotated[
        bool,
        Option(
            "--debug", help="Run in this process, so that print and pdb work. Nothing is stored."
        ),
    ] = False,
) -> None:
    """Compute the missing cells, print the table and write the reports.

    To give several values, repeat --model, --add-model, --train, --test or --size.
    """
    from bench_core.cli.dry_run import show_plan
    from bench_core.execute.options import Execution
    from bench_core.report.writing import TEXT_REPORTS, check_reports_folder
    from bench_core.session import open_session
    from bench_core.suite.request import Request, parse_options, parse_settings
    from bench_core.summary import UNSUCCESSFUL, closing_lines, opening_lines

    wanted = ["terminal", *TEXT_REPORTS, *chosen_formats(formats or [])]
    request = Request(
        suite=suite,
        models=model or (),
        add_models=add_model or (),
        data=data,
        read=parse_options(read or ()),
        allow_overlap=allow_overlap,
        train=train or (),
        test=test or (),
        sizes=[_size(text) for text in size or ()],
        seeds=seeds,
        first_seed=first_seed,
        set=parse_settings(settings or ()),
        select=select,
        plugins=plugin or (),
        slurm=_slurm_resources(slurm or []),
        device=device,
        threads=threads,
        download=download,
        force=force,
    )
    execution = Execution(
        executor=executor,
        jobs=jobs,
        timeout_s=timeout,
        scheduler=scheduler,
        detach=detach,
        debug=debug,
    )
    with open_session(request, execution, results) as session:
        if dry_run:
            show_plan(session)
            return
        if not debug:
            check_reports_folder(reports)
        say("\n".join(opening_lines(session)))
        found = _execute(session)
        if debug:
            present(found, session.store.folder, ["terminal"], session.plan.catalog)
        elif not (detach and session.pending.keys):
            present(found, reports, wanted, session.plan.catalog)
            say("\n".join(closing_lines(session, found)))
            if any(cell.status in UNSUCCESSFUL for cell in found.cells):
                say("Fix the cause and repeat the command. Only these cells will run again.")
                say("With --debug the model runs in this terminal, where prints and pdb work.")
                raise Exit(1)


def _size(text: str) -> int | str:
    if "," in text:
        raise UserError(f"--size takes one number, not {text}. For several, repeat the option.")
    return int(text) if text.isdecimal() else text


def _slurm_resources(texts: list[str]) -> dict[str, str]:
    resources: dict[str, str] = {}
    for name, _, value in (text.partition("=") for text in texts):
        if resources.setdefault(name, value) != value:
            raise UserError(f"--slurm {name} is given twice, and takes one value.")
    return resources


def _execute(session: "Session") -> "Results":
    from bench_core.display import Display

    debug = session.execution.debug
    try:
        with Display(len(session.pending.keys), shown=not debug) as display:
            return session.execute(display.update)
    except KeyboardInterrupt:
        if not debug:
            say("Stopped. Finished cells are stored, and the same command goes on from there.")
        raise Exit(130) from None
    except Exception as error:
        if not debug:
            raise
        traceback.print_exception(error)
        if sys.stdin.isatty():
            import pdb

            pdb.post_mortem(error.__traceback__)
        raise Exit(1) from None
