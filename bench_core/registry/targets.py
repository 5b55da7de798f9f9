"""Turns what users name or pass as a component into `Code`."""

import dis
import io
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from bench_core.errors import UserError
from bench_core.files import digest
from bench_core.registry.loader import guarded, imported
from bench_core.registry.sources import OURS, Code, gather, home, is_installed, locate


def resolve(target: Any) -> Code:
    """`target` is ``module:Name``, ``file.py:Name``, or a class, function or object."""
    if isinstance(target, Code):
        return target
    if not isinstance(target, str):
        return _of_object(target)
    place, _, attribute = target.rpartition(":")
    if not place or not attribute:
        raise UserError(f"Name the class too, as in {target.rstrip(':')}:MyNet.")
    if place.endswith(".py"):
        return of_file(Path(place), attribute)
    top = place.partition(".")[0]
    if not all(part.isidentifier() for part in place.split(".")):
        raise UserError(f"{place!r} is neither a module nor a .py file.")
    if not home(top):
        if file := locate(place, [Path.cwd()]):
            return of_file(file, attribute, depth=place.count("."))
        raise UserError(f"Cannot load {target}: no module named {top!r} is installed.")
    return gather(place, attribute, (), {place: None})


def of_file(path: Path, attribute: str, depth: int = 0) -> Code:
    """A loose file. It may import what lies beside it, above it in its package, or in the
    working folder, and what it adds to `sys.path`. It is at least `depth` packages deep."""
    file = path.expanduser().resolve()
    if not file.is_file():
        raise UserError(f"There is no file {path}.")
    root, parts = file.parent, [re.sub(r"\W", "_", file.stem)]
    while len(parts) <= depth or ((root / "__init__.py").is_file() and root.name.isidentifier()):
        root, parts = root.parent, [root.name, *parts]
    name = ".".join(parts).removesuffix(".__init__")
    if len(parts) == 1 and (name in sys.stdlib_module_names or any(map(is_installed, home(name)))):
        name += "_file"  # a model in code.py must not replace Python's module of that name
    roots = tuple(dict.fromkeys((file.parent, root, Path.cwd())))
    code = gather(name, attribute, roots, {name: file})
    if any(b"sys.path" in text for text in code.shipped.values()):
        code = gather(name, attribute, (*roots, *_added_paths(code)), {name: file})
    if any(b"__file__" in text for text in code.shipped.values()):
        # Copies of an experiment's folder may differ only in the files beside the model.
        code.digests["the model's folder"] = os.path.relpath(file.parent)
    return code


def _added_paths(code: Code) -> list[Path]:
    """The folders that importing the code puts on `sys.path`."""
    before, modules = {*sys.path}, {*sys.modules}
    with guarded(code.paths[code.module]), imported(replace(code, roots=())):
        added = [Path(entry).resolve() for entry in sys.path if entry not in before]
    for name in sys.modules.keys() - modules:
        if locate(name, added):
            del sys.modules[name]
    return added


def _of_object(target: Any) -> Code:
    module, name = getattr(target, "__module__", ""), getattr(target, "__qualname__", "<")
    file = getattr(sys.modules.get(module), "__file__", None)
    if (
        isinstance(target, type | FunctionType)
        and file
        and module != "__main__"
        and "<" not in name
    ):
        if module.startswith(OURS) or is_installed(Path(file)):
            return gather(module, name, (), {module: None})
        return _as_saved(of_file(Path(file), name, depth=module.count(".")))
    import cloudpickle

    try:
        pickled = cloudpickle.dumps(target)
    except Exception as error:
        raise UserError(f"{target!r} cannot be sent to a worker: {error}") from error
    own_digest, modules = fingerprint(target)
    code = gather("", "", (Path.cwd(),), dict.fromkeys(modules))
    code.digests["the model object"] = own_digest
    return _as_saved(replace(code, pickled=pickled))


def _as_saved(code: Code) -> Code:
    """Refuses code whose settings were changed after its import: workers would not see that."""

    def settings() -> dict[str, object]:
        return {
            f"{module}.{name}": value
            for module in code.shipped.keys() & sys.modules.keys()
            for name, value in vars(sys.modules[module]).items()
            if isinstance(value, int | float | str) and not name.startswith("_")
        }

    def saved() -> dict[str, object]:
        with guarded(code.module or "The model"), imported(code):
            return settings()

    if live := settings():
        first = saved()
        for name in live.keys() & first.keys():
            if live[name] != first[name] == saved()[name]:  # and is not, say, a time stamp
                raise UserError(
                    f"{name} is {live[name]!r} here, but {first[name]!r} in its file, which is "
                    "what workers run. Make it a parameter, or reload the module."
                )
    return code


def fingerprint(target: object) -> tuple[str, set[str]]:
    """A digest of an object that is the same in another process, and the modules it uses."""
    import cloudpickle

    modules: set[str] = set()

    class Canonical(cloudpickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            if isinstance(value, CodeType):  # without the file and line of a notebook's cell
                modules.update(_imports(value))
                names = (value.co_names, value.co_varnames, value.co_freevars)
                return tuple, ((value.co_code, value.co_consts, value.co_exceptiontable, names),)
            if isinstance(value, ModuleType):
                modules.add(value.__name__)
            elif callable(value):
                modules.add(getattr(value, "__module__", None) or "builtins")
            reduced = super().reducer_override(value)
            if isinstance(value, type) and isinstance(reduced, tuple) and len(reduced) > 2:
                return tuple, ((value.__qualname__, value.__bases__),), *reduced[2:]  # no random id
            return reduced

    stream = io.BytesIO()
    Canonical(stream).dump(target)
    return digest(stream.getvalue()), modules - {"__main__"}


def _imports(code: CodeType) -> Iterator[str]:
    """The modules that a function imports when it runs."""
    module = ""
    for step in dis.get_instructions(code):
        if step.opname == "IMPORT_NAME":
            module = step.argval
        if module and step.opname in ("IMPORT_NAME", "IMPORT_FROM"):
            yield module if step.opname == "IMPORT_NAME" else f"{module}.{step.argval}"
