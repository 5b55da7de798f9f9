"""Finds the code that a user wrote for a class, apart from what it inherits from libraries."""

import inspect
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType

from bench_plugins.surrogate.frameworks import PACKAGES


def _definitions(kind: type, libraries: Iterable[str]) -> Iterator[tuple[str, FunctionType]]:
    """Yields the methods that no library defines, those of the class before those of its bases."""
    for base in kind.__mro__:
        if any(f"{base.__module__}.".startswith(f"{library}.") for library in libraries):
            continue
        for name, method in vars(base).items():
            if inspect.isfunction(method) and not name.startswith("__"):
                yield name, inspect.unwrap(method)


def own_methods(kind: type) -> dict[str, FunctionType]:
    """Returns the methods of a class that do not come from torch or a spiking framework."""
    return dict(reversed(list(_definitions(kind, PACKAGES))))


def own_code(kind: type, libraries: Iterable[str] = PACKAGES) -> Iterator[tuple[str, CodeType]]:
    """Yields the name and the code of each method that does not come from these libraries."""
    for name, method in _definitions(kind, libraries):
        pending = [method.__code__]
        while pending:
            code = pending.pop()
            pending += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
            yield name, code


def forward_code(kind: type) -> list[CodeType]:
    """Returns the user's code of `forward`, and of the methods that it may call."""
    methods, wanted = list(own_code(kind)), {"forward"}
    while True:
        found = [code for name, code in methods if name in wanted]
        named = {name for code in found for name in code.co_names}
        if named <= wanted:
            return found
        wanted |= named
