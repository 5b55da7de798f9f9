"""The errors that users see as one message, without a traceback."""

import re
from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """Wrong usage or input. Its one argument is a message that names the cause and what to do.

    Examples
    --------
    >>> raise UserError("labels.csv is empty. Write one label per line.")
    Traceback (most recent call last):
    bench_core.errors.UserError: labels.csv is empty. Write one label per line.
    """


class MissingDataError(UserError):
    """A data set is not on this machine. Its one argument is a message that says how to get it.

    With ``--download``, the harness then calls the reader's `fetch` and tries again.

    Examples
    --------
    >>> raise MissingDataError("bars is not here. Add --download.")
    Traceback (most recent call last):
    bench_core.errors.MissingDataError: bars is not here. Add --download.
    """


class UnsupportedError(Exception):
    """A component cannot work with this data. Its one argument is the reason.

    The cells are skipped and do not count as failures. The reports show the reason.

    Examples
    --------
    >>> raise UnsupportedError("it needs images of at least 16 × 16 pixels")
    Traceback (most recent call last):
    bench_core.errors.UnsupportedError: it needs images of at least 16 × 16 pixels
    """


def unknown(what: str, name: str, valid: Iterable[str], hint: str = "") -> UserError:
    """Returns the error for a name that is not valid. It suggests the most similar valid names."""
    choices = sorted(set(valid))
    # "Epochs" is near "csnn.tempotron.epochs": compare as many dotted parts as were written.
    parts = name.count(".") + 1
    endings = {choice: ".".join(choice.lower().split(".")[-parts:]) for choice in choices}
    close = get_close_matches(name.lower(), {*endings.values()}, n=3, cutoff=0.6)
    near = [choice for ending in close for choice in choices if endings[choice] == ending][:3]
    guess = f" Did you mean {' or '.join(map(repr, near))}?" if near else ""
    listed = ", ".join(choices) or "none"
    return UserError(f"Unknown {what} {name!r}.{guess} Valid: {listed}. {hint}".strip())


def printable(text: str) -> str:
    """Returns the text with control characters escaped, so that they cannot affect a terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda found: ascii(found[0])[1:-1], text)
