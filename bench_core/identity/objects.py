"""Pickles live objects, such as those of a notebook, and computes their keys."""

import dis
import inspect
import io
import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from bench_core.errors import UserError
from bench_core.files import digest
from bench_core.identity.resident import Address
from bench_core.identity.syntax import MAX_STRING

MEMOISED = type(lru_cache(print))
IRRELEVANT = ("__doc__", "__firstlineno__", "__file__")


class _Pickler(cloudpickle.Pickler):
    """Pickles a class so that loading it makes a separate class.

    cloudpickle would load it into the live class that it came from, and overwrite the methods.
    """

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, MEMOISED) and value.__module__ == "__main__":  # pickle only names it
            return _memoised, (value.__wrapped__, value.cache_parameters())
        recipe = super().reducer_override(value)
        if isinstance(value, type) and isinstance(recipe, tuple) and len(recipe) > 2:
            arguments = list(recipe[1])
            arguments[-2] = None  # the number by which cloudpickle would recognise the class
            return recipe[0], tuple(arguments), *recipe[2:]
        return recipe


def _memoised(function: Any, options: dict[str, Any]) -> Any:
    return lru_cache(**options)(function)


def dumps(value: object) -> bytes:
    """Pickles nearly anything, including classes and functions that cannot be imported."""
    stream = io.BytesIO()
    _Pickler(stream, protocol=5).dump(value)
    return stream.getvalue()


@dataclass(frozen=True)
class Fingerprint:
    digest: str  # is the same in every process, and ignores comments and docstrings
    modules: set[str]  # the modules that the object uses
    strings: set[str]  # the short strings in its code and its state


def fingerprint(target: object) -> Fingerprint:
    stream = io.BytesIO()
    pickler = _CanonicalPickler(stream)
    pickler.dump(target)
    return Fingerprint(digest(stream.getvalue()), pickler.modules - {"__main__"}, pickler.strings)


class _CanonicalPickler(_Pickler):
    """Leaves out of a pickle everything that does not affect what the object computes."""

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.modules: set[str] = set()
        self.strings: set[str] = set()

    def persistent_id(self, value: Any) -> Any:
        """Writes strings and sets by value. Pickle would depend on their identity and order."""
        if type(value) in (set, frozenset):
            members = list(map(fingerprint, value))
            self.strings.update(*(member.strings for member in members))
            self.modules.update(*(member.modules for member in members))
            return f"set {sorted(member.digest for member in members)}".encode()
        if type(value) is not str:
            return None
        if len(value) <= MAX_STRING:
            self.strings.add(value)
        return value.encode(errors="surrogatepass")

    def reducer_override(self, value: Any) -> Any:
        library = type(value).__module__.partition(".")[0]
        if library == "torch" and type(value).__name__ in ("Tensor", "Parameter"):
            self.modules.add(library)  # a tensor's own pickle holds its address in memory
            return tuple, ((str(value.dtype), value.detach().cpu().to_dense().double().numpy()),)
        if library == "numba" and hasattr(value, "py_func"):  # its pickle holds a random number
            self.modules.add(library)
            return tuple, ((value.py_func, repr(value.targetoptions)),)
        if isinstance(value, CodeType):
            self.modules.update(_imports(value))
            return tuple, (_instructions(value),)
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
        elif callable(value):
            self.modules.add(getattr(value, "__module__", None) or "builtins")
        recipe = super().reducer_override(value)
        if isinstance(value, type | FunctionType) and isinstance(recipe, tuple):
            return _without_docstring(recipe)
        return recipe


def _without_docstring(recipe: tuple[Any, ...]) -> tuple[Any, ...]:
    """Removes docstrings, line numbers and file paths from the pickle of a class or function."""
    if len(recipe) < 3:
        return recipe

    def stripped(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return {name: value[name] for name in value if name not in IRRELEVANT}

    return recipe[0], tuple(map(stripped, recipe[1])), tuple(map(stripped, recipe[2])), *recipe[3:]


def _instructions(code: CodeType) -> tuple[Any, ...]:
    """Returns what a function does, without its file, its line numbers and its docstring."""
    steps = [(step.opname, step.argval) for step in dis.get_instructions(code)]
    arguments = (code.co_argcount, code.co_kwonlyargcount, code.co_varnames)
    return tuple(steps), arguments, code.co_exceptiontable


def _imports(code: CodeType) -> Iterator[str]:
    """Yields the modules that a function imports when it runs."""
    module = ""
    for step in dis.get_instructions(code):
        if step.opname == "IMPORT_NAME":
            module = step.argval
        if module and step.opname in ("IMPORT_NAME", "IMPORT_FROM"):
            yield module if step.opname == "IMPORT_NAME" else f"{module}.{step.argval}"


def survey(module: ModuleType, with_code: bool = True) -> dict[Address, tuple[str, Any]]:
    """Returns the digest and the value of each global and each class attribute of a module."""
    found = {}

    def visit(owner: Any, address: Address) -> None:
        for name, value in list(vars(owner).items()):
            is_own = getattr(value, "__module__", None) == module.__name__
            if is_own and isinstance(value, type) and value.__name__ == name:
                visit(value, (*address, name))
            elif is_own and (code := _code_of(value)) and not _is_closure(value):
                if isinstance(value, FunctionType):
                    for defaults in ("__defaults__", "__kwdefaults__"):
                        if given := getattr(value, defaults):
                            found[*address, name, defaults] = digest_if_any(given), given
                if with_code:
                    found[*address, name] = fingerprint(code).digest, code
            elif not (name.startswith(("__", "@")) or isinstance(value, property)):
                found[*address, name] = digest_if_any(value), value

    visit(module, (module.__name__,))
    return found


def _is_closure(value: Any) -> bool:
    return "<locals>" in getattr(value, "__qualname__", "")


def _code_of(value: Any) -> CodeType | None:
    is_routine = callable(value) or isinstance(value, classmethod)
    return getattr(inspect.unwrap(value), "__code__", None) if is_routine else None


def digest_if_any(value: Any) -> str:
    """Returns the value's digest, or "?" and its type if its state cannot be seen."""
    if isinstance(value, ModuleType):
        return value.__name__
    members = value if type(value) is tuple else (value,)
    if all(type(member) in (bool, int, float, type(None)) for member in members):
        return digest(pickle.dumps(value))  # most default arguments, and much quicker
    try:
        return fingerprint(value).digest
    except Exception:  # a lock, an open file or a generator
        return f"?{type(value).__name__}"


def changed_since_import(
    live: dict[Address, tuple[str, Any]], saved: dict[Address, tuple[str, Any]], is_rewritten: bool
) -> dict[Address, Any]:
    """Returns the values in which a live module differs from a fresh import of its file.

    Workers run the file and then set these values. So a function that differs is refused, unless
    the module `is_rewritten` on import, as pytest does to tests.
    """
    changed = {}
    for address, (value_digest, value) in live.items():
        if address in saved and saved[address][0] == value_digest:
            continue
        if not isinstance(value, CodeType):
            changed[address] = value
        elif not is_rewritten:
            raise UserError(
                f"{'.'.join(address)} differs from its file, which is what workers run. "
                f"Reload the module {address[0]}, or name the model as FILE.py:Class."
            )
    return changed
