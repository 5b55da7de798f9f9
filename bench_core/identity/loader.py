"""Imports exactly the code that was planned, and watches it while it runs."""

import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, reduce
from importlib import import_module
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from bench_core.errors import UserError, unknown
from bench_core.files import write_atomic
from bench_core.folders import cache_dir
from bench_core.identity import libraries
from bench_core.identity.libraries import OURS, is_installed
from bench_core.identity.probes import report_compiled_access
from bench_core.identity.recording import Recording
from bench_core.identity.resident import Address, reset_globals, resident_modules, set_globals
from bench_core.identity.sources import SourceBundle, find_module, source_syntax
from bench_core.identity.syntax import syntax_of
from bench_core.identity.watcher import watcher

PICKLED_TARGET: Address = ("",)  # the address under which a notebook's class or object is surveyed
_importing: list[SourceBundle] = []  # the shipped code whose top level is running now
_verified: set[str] = set()  # the keys of the bundles that this worker has checked


class _ShippedFinder(MetaPathFinder, SourceLoader):  # type: ignore[misc]
    """Imports modules from the text in a bundle, instead of from their files."""

    def __init__(self, bundle: SourceBundle) -> None:
        self.bundle = bundle
        self.texts = {bundle.paths[name]: text for name, text in bundle.shipped.items()}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name in self.bundle.shipped:
            return spec_from_file_location(name, self.bundle.paths[name], loader=self)
        for inner in self.bundle.shipped:
            if inner.startswith(f"{name}."):  # a folder without __init__.py
                spec = ModuleSpec(name, None, is_package=True)
                depth = inner.count(".") - name.count(".") - (not self.is_package(inner))
                folder = Path(self.bundle.paths[inner]).parents[depth]
                spec.submodule_search_locations = [str(folder)]
                return spec
        return None

    def is_package(self, name: str) -> bool:
        return self.bundle.paths[name].endswith("/__init__.py")

    def get_filename(self, name: str) -> str:
        return self.bundle.paths[name]

    def get_data(self, path: str) -> bytes:
        return self.texts[path] if path in self.texts else Path(path).read_bytes()

    def get_code(self, name: str) -> CodeType:
        text, path = self.bundle.shipped[name], self.bundle.paths[name]
        if name not in self.bundle.digests:  # it is not in the key, so it counts as an input
            with watcher.paused():
                watcher.note(Recording.saw, f"source {path}", syntax_of(text).digest)
        return _compiled(text, path)


@lru_cache(maxsize=1024)
def _compiled(text: bytes, path: str) -> CodeType:
    return compile(text, path, "exec", dont_inherit=True)


class Namespace:
    """One fresh import of a bundle's own modules.

    They are in `sys.modules` only while the namespace is `active`. So no state passes from one fit
    to the next, and two models may each have their own `utils.py`.
    """

    def __init__(self, bundle: SourceBundle) -> None:
        self.bundle = bundle
        self._modules: dict[str, ModuleType] = {}
        self._is_shipped = bool(bundle.shipped or bundle.pickled)
        self._search_path: list[str] = []  # `sys.path` as the code last left it
        self._is_active = False
        self._at_import: dict[Address, str] | None = None  # a digest of each global
        self._pickled_target: Any = None

    @contextmanager
    def active(self) -> Iterator[None]:
        """Makes the bundle's modules importable, and watches them. Run all of its code in this."""
        with watcher.running(self.bundle.paths.values()):
            if self._is_active or not self._is_shipped:
                yield
            else:
                with self._in_place():
                    yield

    @contextmanager
    def _in_place(self) -> Iterator[None]:
        tops = {name.partition(".")[0] for name in (*self.bundle.shipped, *self._modules)}
        finder = _ShippedFinder(self.bundle)
        others = _take_out(tops)  # modules of the same names that belong to someone else
        search_path, arguments = list(sys.path), sys.argv
        count = len(sys.modules)
        sys.modules.update(self._modules)
        sys.meta_path.insert(0, finder)
        if not self._search_path:
            with watcher.paused():
                self._search_path = [*sys.path, *_search_folders(self.bundle)]
        sys.path[:] = self._search_path
        sys.argv = arguments[:1]  # for a file that parses its command line when imported
        self._is_active = True
        try:
            yield
        finally:
            self._is_active, self._search_path = False, list(sys.path)
            self._modules = _take_out(tops)
            if len(sys.modules) > count:
                with watcher.paused():
                    self._modules |= _take_out(_users_modules(list(sys.modules)[count:]))
            sys.modules.update(others)
            sys.meta_path.remove(finder)
            sys.path[:], sys.argv = search_path, arguments

    def load(self, bundle: SourceBundle | None = None) -> Any:
        """Returns the bundle's target. Another bundle of the same files may be given instead."""
        bundle = bundle or self.bundle
        if "h5py" in bundle.libraries and not bundle.is_built_in:
            with watcher.paused():
                report_compiled_access("h5py")
        with self.active():
            target = Path(bundle.file) if bundle.file else _fetch(bundle)
            declared = getattr(target, "depends_on", None)
            if isinstance(declared, str | Path):
                declared = [declared]
            if isinstance(declared, list | tuple):
                watcher.note(Recording.declare, declared)
            if watcher.is_worker:
                with watcher.paused():
                    reset_globals(bundle)
        if bundle.pickled:
            self._pickled_target = target
        if bundle.pickled or self._at_import is None:
            self._at_import = {address: found[0] for address, found in self._survey().items()}
        if not bundle.wrapper:
            return target
        with self.active():
            return Namespace(bundle.wrapper).load()(target)

    def changed_globals(self) -> dict[Address, Any]:
        """Returns the user's globals and class attributes that have changed since the import."""
        before, changed = self._at_import or {}, {}
        surveyed = {address[0] for address in before}  # without modules that `fit` imported later
        for address, (now, value) in self._survey().items():
            if address[0] in surveyed and before.get(address) != now:
                changed[address] = value
        return changed

    def is_untouched(self) -> bool:
        """Returns whether using this import again is the same as using a fresh one."""
        now = {address: found[0] for address, found in self._survey().items()}
        return now == self._at_import and not any(each.startswith("?") for each in now.values())

    def _survey(self) -> dict[Address, tuple[str, Any]]:
        modules = [*self._modules.values(), *resident_modules(self.bundle)]
        if not (modules or self.bundle.pickled):
            return {}
        from bench_core.identity.objects import digest_if_any, survey

        found: dict[Address, tuple[str, Any]] = {}
        with self.active(), watcher.paused():
            for module in modules:
                found |= survey(module, with_code=False)
            if self.bundle.pickled:
                found[PICKLED_TARGET] = digest_if_any(self._pickled_target), None
        return found


@contextmanager
def imported(bundle: SourceBundle) -> Iterator[Any]:
    """Provides the bundle's target, from a fresh import that is active until the block ends."""
    namespace = Namespace(bundle)
    with namespace.active():
        yield namespace.load()


def _take_out(tops: set[str]) -> dict[str, ModuleType]:
    """Removes these top-level modules and their submodules from `sys.modules`, and returns them."""
    names = [top for top in tops if top in sys.modules]
    if packages := tuple(f"{name}." for name in names if hasattr(sys.modules[name], "__path__")):
        names += [name for name in list(sys.modules) if name.startswith(packages)]
    return {name: sys.modules.pop(name) for name in names}


def _users_modules(names: list[str]) -> set[str]:
    """Returns the user's own among these new modules. Reading the source had not found them."""
    found = set()
    for name in names:
        file = getattr(sys.modules[name], "__dict__", {}).get("__file__") or ""
        top = name.partition(".")[0]
        if not file.endswith(".py") or top not in names or top in OURS or is_installed(file):
            continue
        if file.startswith("/") and not file.startswith(str(cache_dir())):
            found.add(top)
    return found


def _search_folders(bundle: SourceBundle) -> list[str]:
    """Returns the folders in which compiled extensions and child processes find its modules."""
    folders, file = list(bundle.roots), Path(bundle.paths.get(bundle.module, ""))
    # A file such as my-net.py is imported as my_net, so a child needs a copy with that name.
    if "." not in bundle.module and file.stem not in (bundle.module, "__init__", ""):
        folders.append(cache_dir() / "renamed" / bundle.key)
        if not (copy := folders[-1] / f"{bundle.module}.py").exists():
            write_atomic(copy, bundle.shipped[bundle.module])
    return list(map(str, folders))


def refuse_nested_run() -> None:
    """Raises `UserError` if a model's file is being imported, which must not start a run."""
    if _importing:
        raise UserError(
            "A model's file starts a run when it is imported. "
            'Put that call under `if __name__ == "__main__":`.'
        )


def _fetch(bundle: SourceBundle) -> Any:
    _importing.append(bundle)
    try:
        if bundle.live_settings:
            set_globals(pickle.loads(bundle.live_settings))
        if bundle.pickled:
            return pickle.loads(bundle.pickled)
        module = import_module(bundle.module)
    finally:
        _importing.pop()
    try:
        return reduce(getattr, filter(None, bundle.attribute.split(".")), module)
    except AttributeError:
        classes = {name: value for name, value in vars(module).items() if isinstance(value, type)}
        own = [name for name in classes if classes[name].__module__.startswith(bundle.module)]
        where = bundle.paths.get(bundle.module, bundle.module)
        raise unknown(f"class in {where}:", bundle.attribute, own or classes) from None


def verify(bundle: SourceBundle) -> None:
    """Raises `UserError` unless this worker has the installed code that was planned."""
    if bundle.key in _verified:
        return
    for each in bundle.with_wrapper:
        for name, planned in each.libraries.items():
            if (found := libraries.version(name)) != planned:
                raise UserError(f"This worker has {name} {found}, but the run has {planned}.")
        for name in each.digests.keys() - each.shipped.keys():
            file = find_module(name) or Path(each.paths[name])
            now = source_syntax(file, file.read_bytes()).digest if file.is_file() else None
            if now != each.digests[name]:
                raise UserError(
                    f"The module {name} changed during the run, or differs on this worker. "
                    "Run again."
                )
    _verified.add(bundle.key)
