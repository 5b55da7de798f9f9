"""The `bench` command. Each command imports what it needs when it runs."""

import atexit
import gc
import io
import logging
import sys
from collections import Counter
from typing import Annotated, Any

import typer

from bench_core.cli import author, browse, data, export, report, run, status
from bench_core.cli.output import Warnings, say
from bench_core.errors import UserError

app = typer.Typer(
    help="Benchmark spiking classifiers. Start with: bench run --suite table1",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("run")(run.run)
app.command("report")(report.report)
app.command("export")(export.export)
app.command("status")(status.status)
app.command("list")(browse.list_entries)
app.command("show")(browse.show)
app.command("check")(author.check)
app.command("new")(author.new)
app.command("clean")(status.clean)
app.add_typer(data.app, name="data")
logging.getLogger("spikegrid").addHandler(Warnings())


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib import metadata

        print(f"Spikegrid {metadata.version('spikegrid')}")
        raise typer.Exit


@app.callback()
def _common_options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Show the version and exit."
        ),
    ] = False,
) -> None:
    """Declares the options that come before a command."""


def refuse_repeated_options(words: list[str]) -> None:
    """Raises `UserError` for a repeated option of which typer would keep only the last value."""
    command: Any = typer.main.get_command(app)
    while words and words[0] in getattr(command, "commands", ()):
        command, words = command.commands[words[0]], words[1:]
    given = Counter(word.partition("=")[0] for word in words)
    for option in command.params:
        takes_one = not (option.multiple or getattr(option, "is_flag", False))
        if takes_one and option.opts[0].startswith("--") and given[option.opts[0]] > 1:
            advice = " For several, repeat --train and --test." if option.name == "data" else ""
            raise UserError(
                f"{option.opts[0]} is given more than once, and takes one value.{advice}"
            )


def main() -> None:
    # Plans and tables are many small objects without cycles. Searching them for garbage would only
    # cost time, during the command and at its exit.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        refuse_repeated_options(sys.argv[1:])
        app(prog_name="bench")
    except UserError as error:
        say(f"Error: {error}")
        sys.exit(2)
