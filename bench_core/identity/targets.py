"""Turns what users name or pass as a component into a `SourceBundle`."""

import os
import re
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import FunctionType
from typing import Any

from bench_core.errors import UserError
from bench_core.files import digest
from bench_core.identity.faults import guarded
from bench_core.identity.inputs import current_value
from bench_core.identity.libraries import OURS, is_installed
from bench_core.identity.loader import imported
from bench_core.identity.sources import SourceBundle, gather, home, locate
from bench_core.identity.syntax import syntax_of


def resolve(target: Any) -> SourceBundle:
    """Returns the bundle for ``module:Name``, ``file.py:Name``, or any Python object."""
    if isinstance(target, SourceBundle):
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


def of_saved_network(path: Path, wrapper: SourceBundle) -> SourceBundle:
    """Returns the bundle for a file such as net.nir, from which the wrapper makes a classifier."""
    file = path.expanduser().absolute()
    if not file.is_file():
        raise UserError(f"There is no file {path}.")
    content = {"the network's file": f"#{current_value(f'file {file}', Path())}"}
    return SourceBundle("", path.stem, other_key_parts=content, file=str(file), wrapper=wrapper)


def of_file(path: Path, attribute: str, depth: int = 0) -> SourceBundle:
    """Returns the bundle for a Python file that is not installed.

    The file may import what lies beside it, above it in its package, in the working folder, or in a
    folder that it adds to `sys.path`. It is taken to lie at least `depth` packages deep.
    """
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
    bundle = gather(name, attribute, roots, {name: file})
    if any(syntax_of(text).changes_search_path for text in _keyed_texts(bundle)):
        bundle = gather(name, attribute, (*roots, *_added_paths(bundle)), {name: file})
    if any(syntax_of(text).knows_its_folder for text in _keyed_texts(bundle)):
        # Copies of an experiment's folder may differ only in the files beside the model.
        bundle.other_key_parts["the model's folder"] = os.path.relpath(file.parent)
    return bundle


def _keyed_texts(bundle: SourceBundle) -> list[bytes]:
    return [text for name, text in bundle.shipped.items() if name in bundle.digests]


def _added_paths(bundle: SourceBundle) -> list[Path]:
    """Returns the folders that importing the code adds to `sys.path`."""
    before = {*sys.path, *map(str, bundle.roots)}
    with guarded(bundle.paths[bundle.module]), imported(replace(bundle, attribute="")):
        return [Path(entry).resolve() for entry in sys.path if entry not in before]


def _of_object(target: Any) -> SourceBundle:
    from bench_core.identity import objects  # cloudpickle is slow to import

    module, name = getattr(target, "__module__", ""), getattr(target, "__qualname__", "<")
    file = getattr(sys.modules.get(module), "__file__", None)
    is_importable = file and module != "__main__" and "<" not in name
    if file and is_importable and isinstance(target, type | FunctionType):
        if module.startswith(OURS) or is_installed(file):
            return gather(module, name, (), {module: None})
        return _with_live_settings(of_file(Path(file), name, depth=module.count(".")))
    try:
        pickled = objects.dumps(target)
    except Exception as error:
        raise UserError(f"{target!r} cannot be sent to a worker: {error}") from error
    found = objects.fingerprint(target)
    bundle = gather("", "", (Path.cwd(),), dict.fromkeys(found.modules))
    bundle.strings.update(found.strings)
    bundle.foreign_calls.update(found.modules & {"ctypes"})
    bundle.other_key_parts["the model object"] = f"#{found.digest}"
    return _with_live_settings(replace(bundle, pickled=pickled))


def _with_live_settings(bundle: SourceBundle) -> SourceBundle:
    """Adds the globals and class attributes that this process has changed since their import."""
    from bench_core.identity import objects

    names = sorted(bundle.shipped.keys() & bundle.digests.keys() & sys.modules.keys())
    if not names:
        return bundle
    live = {name: objects.survey(sys.modules[name]) for name in names}
    with guarded(bundle.module or "The model"), imported(bundle):
        saved = {name: objects.survey(sys.modules[name]) for name in names if name in sys.modules}
        for name in live.keys() - saved.keys():  # the model imports these only when it runs
            saved[name] = objects.survey(import_module(name))
    changed: dict[tuple[str, ...], Any] = {}
    for name in names:
        is_rewritten = "@pytest_ar" in vars(sys.modules[name])
        changed |= objects.changed_since_import(live[name], saved[name], is_rewritten)
    if not changed:
        return bundle
    try:
        pickled = objects.dumps(changed)
    except Exception as error:
        what = ", ".join(".".join(address) for address in changed)
        raise UserError(f"{what} cannot be sent to a worker: {error}") from error
    parts = {
        f"the live value of {'.'.join(address)}": f"#{digest(live[address[0]][address][0])}"
        for address in changed
    }
    strings = bundle.strings | objects.fingerprint(changed).strings
    parts |= bundle.other_key_parts
    return replace(bundle, live_settings=pickled, other_key_parts=parts, strings=strings)
