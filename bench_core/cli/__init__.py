"""The `bench` command. Each command imports what it needs when it runs."""

import atexit
import gc
import io
import logging
import sys

import typer

from bench_core.cli import author, browse, data, report, run, status
from bench_core.cli.output import Warnings, say
from bench_core.errors import UserError

app = typer.Typer(
    help="Benchmark spiking image classifiers. Start with: bench run --suite table1",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("run")(run.run)
app.command("report")(report.report)
app.command("status")(status.status)
app.command("list")(browse.list_entries)
app.command("show")(browse.show)
app.command("check")(author.check)
app.command("new")(author.new)
app.command("clean")(status.clean)
app.add_typer(data.app, name="data")
logging.getLogger("spikegrid").addHandler(Warnings())


def main() -> None:
    gc.set_threshold(1_000_000)  # plans and tables are many small objects without cycles
    atexit.register(gc.freeze)  # nor need Python search them at its exit
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        app(prog_name="bench")
    except UserError as error:
        say(f"Error: {error}")
        sys.exit(2)
