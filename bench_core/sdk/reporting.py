"""Progress from inside a long fit."""

from collections.abc import Callable

listeners: list[Callable[[float], None]] = []


def progress(done: float, total: float) -> None:
    """Tells the display how far the current `fit` or `predict` is. Cheap enough for every batch."""
    for listener in listeners:
        listener(done / total if total else 1.0)
