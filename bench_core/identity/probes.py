"""Reports the events that Python's audit hook does not.

These are tests for a file, reads of environment variables, failed imports, and the files that torch
and HDF5 open from compiled code.
"""

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import lru_cache, wraps
from importlib import import_module
from typing import Any

STAT, LINK, NO_MODULE = "stat", "link", "no module"
VARIABLE, ENVIRONMENT = "variable", "environment"
COMPILED_ACCESS = ("torch", "h5py")
_listeners: list[Callable[[str, tuple[Any, ...]], None]] = []


def _report(event: str, *arguments: Any) -> None:
    for listener in _listeners[-1:]:
        listener(event, arguments)


def _is_path(value: object) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


class _Environment(os._Environ[str]):
    def __getitem__(self, name: str) -> str:
        _report(VARIABLE, name)
        return super().__getitem__(name)

    def __iter__(self) -> Iterator[str]:
        _report(ENVIRONMENT)
        return super().__iter__()


def environment_now() -> Mapping[str, str]:
    """Returns a copy of the environment. It is decoded again only if it has changed."""
    if not isinstance(os.environ, os._Environ):  # a test may have put a dict there
        return dict(os.environ)
    return _decoded(tuple(vars(os.environ)["_data"].items()))


@lru_cache(maxsize=1)
def _decoded(variables: tuple[tuple[bytes, bytes], ...]) -> Mapping[str, str]:
    return {os.fsdecode(name): os.fsdecode(value) for name, value in variables}


class _LastFinder:
    """Python asks it for a module only when all other finders have failed."""

    @staticmethod
    def find_spec(name: str, folders: Any = None, target: object = None) -> None:
        _report(NO_MODULE, name, None if folders is None else list(folders))


def _reporting(event: str, test: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(test)
    def reported(path: Any, *arguments: Any, **options: Any) -> Any:
        if _is_path(path) and options.get("dir_fd") is None:
            _report(event, path)
        return test(path, *arguments, **options)

    for abilities in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        if test in abilities:
            abilities.add(reported)
    return reported


_FILE_TESTS = {
    name: _reporting(event, getattr(os, name))
    for name, event in (("stat", STAT), ("access", STAT), ("readlink", LINK))
}


@contextmanager
def installed(listener: Callable[[str, tuple[Any, ...]], None]) -> Iterator[None]:
    """Sends these events to `listener` until the block ends, and then undoes all changes."""
    with ExitStack() as undo:
        if not _listeners:
            for name, reported in _FILE_TESTS.items():
                undo.callback(setattr, os, name, getattr(os, name))
                setattr(os, name, reported)
            if isinstance(os.environ, os._Environ):  # a test may have put a dict there
                undo.callback(setattr, os.environ, "__class__", type(os.environ))
                os.environ.__class__ = _Environment
            sys.meta_path.append(_LastFinder)
            undo.callback(sys.meta_path.remove, _LastFinder)
        _listeners.append(listener)
        undo.callback(_listeners.pop)
        yield


def report_compiled_access(library: str) -> None:
    """Imports torch or h5py, and makes it report the files that it opens.

    Without this, a checkpoint that a fit saves and loads again would count as an input, and an HDF5
    file with a computed name would not. While there is no listener, the library works as usual.
    """
    module = import_module(library)
    owner, name = (module, "save") if library == "torch" else (module.File, "__init__")
    original = getattr(owner, name)
    if hasattr(original, "is_reported"):
        return

    @wraps(original)
    def reported(first: Any, *arguments: Any, **options: Any) -> Any:
        path = arguments[0] if arguments else options.get("f", options.get("name"))
        if library == "torch":
            mode = "w"
        else:
            mode = arguments[1] if len(arguments) > 1 else options.get("mode", "r")
        if _is_path(path):
            _report("open", path, mode, os.O_TRUNC if mode in ("w", "w-", "x") else os.O_RDONLY)
        return original(first, *arguments, **options)

    reported.is_reported = True  # type: ignore[attr-defined]
    setattr(owner, name, reported)
