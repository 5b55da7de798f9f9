"""The calls that a stage can make to the harness during a long fit."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Listener:
    """Receives the calls of this module for the harness. Outside a run, they have no effect."""

    on_progress: Callable[[float], None] = lambda share: None
    curves: dict[str, dict[float, float]] = field(default_factory=dict)  # by name and epoch
    find_checkpoint: Callable[[], Path] | None = None


_listeners = [Listener()]  # the last is the current one; a model's own threads see it too


@contextmanager
def listening(listener: Listener) -> Iterator[Listener]:
    """Sends the calls of this module to `listener` until the block ends."""
    _listeners.append(listener)
    try:
        yield listener
    finally:
        _listeners.pop()


def progress(done: float, total: float) -> None:
    """Tells the display how far the current `fit` or `predict` has come.

    The call is fast enough to be made for every batch.

    Parameters
    ----------
    done
        The amount of work that is finished, in any unit.
    total
        The amount of all work, in the same unit.

    Examples
    --------
    >>> data = Features(np.zeros((1000, 3)))
    >>> for rows, batch in data.batches(100):
    ...     progress(rows.stop, len(data))
    """
    _listeners[-1].on_progress(done / total if total else 1.0)


def log(epoch: float, **values: float) -> None:
    """Records values during `fit`, which the reports draw as training curves.

    Parameters
    ----------
    epoch
        The position on the horizontal axis. It may be a fraction.
    **values
        One number for each curve. It replaces an earlier one with the same name and epoch.

    Examples
    --------
    >>> for epoch in (1, 2, 3):
    ...     log(epoch, loss=1 / epoch, train_accuracy=0.3 * epoch)
    """
    for name, value in values.items():
        _listeners[-1].curves.setdefault(name, {})[float(epoch)] = float(value)


def checkpoint_path() -> Path | None:
    """Returns where the current `fit` may keep one file, to continue after an interruption.

    If the file exists, an unfinished attempt at the same fit wrote it. Write the file under another
    name and then rename it, so that it is never half written. The harness deletes it when the fit
    has succeeded. Outside a run, the result is `None`.

    Examples
    --------
    >>> path = checkpoint_path()
    >>> weights = np.load(path) if path and path.exists() else np.zeros(10)
    >>> if path:  # after each epoch
    ...     np.save(path.with_name("draft.npy"), weights)
    ...     path.with_name("draft.npy").replace(path)
    """
    find = _listeners[-1].find_checkpoint
    return find() if find else None
