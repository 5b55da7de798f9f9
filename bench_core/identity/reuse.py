"""Applies the rule for reuse to the caches. Each entry keeps the inputs that it was made from."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Generic, NamedTuple, TypeVar

from bench_core import cache
from bench_core.files import locked
from bench_core.identity.inputs import Checker, Inputs
from bench_core.identity.watcher import watcher

T = TypeVar("T")


class Entry(NamedTuple, Generic[T]):
    value: T
    inputs: Inputs
    forced_run: str


def reused_or_made(
    kind: str,
    key: str,
    make: Callable[[], T],
    checker: Checker,
    *,
    usable: Callable[[T], bool] = lambda value: True,
    forced_run: str = "",
    shared: bool = True,
) -> Entry[T]:
    """Returns the cached entry if its inputs are unchanged and it is `usable`, or makes a new one.

    With `forced_run`, only an entry of that same run is reused. A `shared` entry is made by one
    process while the others wait. The work that asks for an entry takes over its inputs.
    """

    def stored() -> Entry[T] | None:
        with watcher.paused():
            entry: Entry[T] | None = cache.read(kind, key)
            if not entry or forced_run not in ("", entry.forced_run):
                return None
            if checker.changes(entry.inputs):
                return None
        return entry if usable(entry.value) else None

    entry = stored()
    if entry is None:
        with locked(cache.lock_path(key)) if shared else nullcontext():
            entry = stored() if shared else None
            if entry is None:
                with watcher.watching():
                    entry = Entry(make(), watcher.inputs(), forced_run)
                cache.write(kind, key, entry)
                return entry
    watcher.adopt(entry.inputs)
    return entry
