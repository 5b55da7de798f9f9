"""Turns an exception in a user's or a plugin's code into one line that names their file."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from bench_core.errors import UserError
from bench_core.identity.libraries import is_installed


@contextmanager
def guarded(what: str) -> Iterator[None]:
    """Turns any exception in the block into a `UserError`, and sends its prints to stderr."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (UserError, KeyboardInterrupt):
        raise
    except BaseException as error:
        raise UserError(f"{what} failed to load: {describe(error)}") from error


def describe(error: BaseException) -> str:
    """Returns an exception as one line, with its last location in the user's own files."""
    first_line = str(error).strip().partition("\n")[0]
    if isinstance(error, UserError):
        return first_line
    harness, place = Path(__file__).parents[1], ""
    for frame in traceback.extract_tb(error.__traceback__):
        file = Path(frame.filename)
        if file.is_absolute() and not (is_installed(file) or file.is_relative_to(harness)):
            place = f" ({file.name}, line {frame.lineno})"
    return f"{type(error).__name__}: {first_line}{place}"
