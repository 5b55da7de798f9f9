"""Keeps the state of one fit out of the next, for a model that is an installed package.

A user's loose files are imported afresh for each fit. An installed package cannot be, because it
may hold compiled code. So a worker notes the package's globals after the import, and later puts
back those that have changed.
"""

import pickle
import sys
from functools import reduce
from importlib import import_module
from types import ModuleType
from typing import Any

from bench_core.identity.callers import PLATFORM
from bench_core.identity.sources import SourceBundle

Address = tuple[str, ...]  # the names of a module, of any classes in it, and of an attribute
_at_import: dict[Address, tuple[str, bytes]] = {}  # each global's digest and pickle
_noted: set[str] = set()
hidden_state: set[Address] = set()  # globals such as generators, which only a new worker resets


def set_globals(values: dict[Address, Any]) -> None:
    """Sets each global or class attribute to its value."""
    for (module, *owners, name), value in values.items():
        setattr(reduce(getattr, owners, import_module(module)), name, value)


def resident_modules(bundle: SourceBundle) -> list[ModuleType]:
    """Returns the loaded modules of the model's own installed package, if it has one."""
    package = bundle.module.partition(".")[0]
    if package not in bundle.libraries or package in PLATFORM:
        return []
    names = [name for name in list(sys.modules) if name.partition(".")[0] == package]
    return [sys.modules[name] for name in names if sys.modules[name]]


def reset_globals(bundle: SourceBundle) -> None:
    """Puts the package's globals back. Call it only in a worker: a notebook's are the user's."""
    for module in resident_modules(bundle):
        from bench_core.identity.objects import dumps, survey

        for address, (value_digest, value) in survey(module, with_code=False).items():
            if module.__name__ not in _noted:
                try:
                    _at_import[address] = value_digest, dumps(value)
                except Exception:  # a lock, say, has no state to put back
                    if hasattr(value, "__next__"):
                        hidden_state.add(address)
            elif address in _at_import and _at_import[address][0] != value_digest:
                set_globals({address: pickle.loads(_at_import[address][1])})
        _noted.add(module.__name__)
