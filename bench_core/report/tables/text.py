"""Helpers that turn values into the words and sentences of a report."""

from collections.abc import Iterable

REASON_CHARACTERS = 300


def one_line(text: str) -> str:
    """Returns the text with a space in place of each line break and control character."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else " " for char in text)


def listing(items: Iterable[str]) -> str:
    """Joins the distinct items in the form `a, b and c`."""
    *rest, last = dict.fromkeys(items)
    return f"{', '.join(rest)} and {last}" if rest else last


def sentence(text: str) -> str:
    """Adds a full stop to the text, unless it is empty or has one."""
    return text if not text or text.endswith((".", "?", "!", "…")) else f"{text}."


def span(numbers: Iterable[int]) -> str:
    """Returns the range of the numbers, such as `3 to 12`, or one number if all are equal."""
    low, *rest = sorted(set(numbers))
    return f"{low:,} to {rest[-1]:,}" if rest else f"{low:,}"


def shortened(reason: str) -> str:
    """Cuts a message, such as that of an error, to the length of a footnote."""
    reason = " ".join(reason.split())
    return f"{reason[:REASON_CHARACTERS]}…" if len(reason) > REASON_CHARACTERS else reason
