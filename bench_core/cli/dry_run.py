"""What `bench run --dry-run` prints."""

from bench_core.cli.output import print_states
from bench_core.errors import printable
from bench_core.plan.pending import STATES
from bench_core.session import Session


def show_plan(session: Session) -> None:
    """Prints the state of each model's cells, the reasons, and an estimate of the time."""
    pending = session.pending
    names = ", ".join(source.name for source in session.plan.datasets)
    title = f"Cells of {pending.run.info.suite} on {names}"
    print_states([cell.model for cell in pending.run.cells], pending.states(), STATES, title)
    for state in ("stale", "skipped"):
        for (model, reason), count in pending.reasons(state).items():
            print(printable(f"{model}, {count:,} {state}: {reason}"))
    print(_estimate(session) if pending.tasks else "Nothing to run.")


def _estimate(session: Session) -> str:
    tasks = session.pending.tasks
    known = [seconds for seconds in map(session.pending.seconds, tasks) if seconds is not None]
    if not known:
        return "No earlier record allows a time estimate."
    wall_s = max(sum(known) / session.jobs, *known)
    duration = f"{wall_s / 60:,.0f} min" if wall_s > 120 else f"{max(wall_s, 1):.0f} s"
    unknown = len(tasks) - len(known)
    rest = f" This leaves out {unknown:,} of the fits, which have no earlier record."
    return f"Estimate: about {duration} with --jobs {session.jobs}.{rest if unknown else ''}"
