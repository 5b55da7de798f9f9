"""Finds, without running it, all the source that a component depends on.

Python files outside the installed packages are *shipped*: their text is read once, at planning,
and every worker runs that text. So a later edit cannot put results under the wrong key, and a
cluster needs no copy of the files.
"""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from importlib.machinery import EXTENSION_SUFFIXES, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path

from bench_core.files import digest
from bench_core.identity import libraries
from bench_core.identity.libraries import OURS, is_installed
from bench_core.identity.syntax import Syntax, syntax_of

# These libraries open files through Python, where the watcher sees it, or `probes` covers them.
OPEN_IN_PYTHON = {"numpy", "scipy", "numba", "torch", "sklearn", "joblib", "pandas", "matplotlib"}
OPEN_IN_PYTHON |= {"PIL", "h5py", "yaml", "tqdm", "rich", "torchvision", "brian2", "tonic"}
OPEN_IN_PYTHON |= {"snntorch", "spikingjelly", "norse", "sinabs"}
# These libraries have no effect on what a model computes.
PLUMBING = {"annotated_types", "filelock", "platformdirs", "pluggy", "typing_extensions"}


@dataclass(frozen=True)
class SourceBundle:
    """A class, function or model object, with all the code that decides what it computes."""

    module: str
    attribute: str
    digests: dict[str, str] = field(default_factory=dict)  # of each module that is in the key
    paths: dict[str, str] = field(default_factory=dict)  # the file of each module
    shipped: dict[str, bytes] = field(default_factory=dict)  # the text of each user's module
    libraries: dict[str, str] = field(default_factory=dict)  # the version of each imported library
    foreign_calls: set[str] = field(default_factory=set)  # its modules that use ctypes
    strings: set[str] = field(default_factory=set)  # the short strings in the user's own code
    roots: tuple[Path, ...] = ()  # where the user's own modules are looked for
    other_key_parts: dict[str, str] = field(default_factory=dict)
    pickled: bytes = b""  # an object that cannot be imported, such as one from a notebook
    live_settings: bytes = b""  # globals and class attributes that were changed after the import
    file: str = ""  # a saved network that is used instead of code, such as net.nir
    wrapper: "SourceBundle | None" = None  # the function that makes a classifier of it

    @cached_property
    def key_parts(self) -> dict[str, str]:
        """The parts that it adds to a result's key. A value that starts with # is a digest."""
        ours = {name: value for name, value in self.digests.items() if name.startswith(OURS)}
        theirs = self.digests.keys() - ours.keys()
        parts = {f"source of {name}": f"#{self.digests[name]}" for name in sorted(theirs)}
        if ours:
            label = "Spikegrid's code" if self.is_built_in else "imported Spikegrid code"
            parts[label] = f"#{digest(ours)}"
        parts |= {f"version of {name}": value for name, value in self.libraries.items()}
        return parts | self.other_key_parts | (self.wrapper.key_parts if self.wrapper else {})

    @cached_property
    def key(self) -> str:
        return digest(self.module, self.attribute, self.key_parts)

    @cached_property
    def is_built_in(self) -> bool:
        return self.module.startswith(OURS) or bool(self.file)

    @property
    def calls_compiled_code(self) -> bool:
        """Whether it may open a file of any kind without Python's knowledge."""
        has_extension = any(not path.endswith(".py") for path in self.paths.values())
        return has_extension or bool(self.foreign_calls or self.libraries.keys() - OPEN_IN_PYTHON)

    @property
    def with_wrapper(self) -> tuple["SourceBundle", ...]:
        return (self, self.wrapper) if self.wrapper else (self,)


def locate(module: str, roots: Iterable[Path]) -> Path | None:
    """Returns the file of a module below one of the roots."""
    for root in roots:
        stem = f"{root}/{module.replace('.', '/')}"
        for suffix in ("/__init__.py", ".py", *EXTENSION_SUFFIXES):
            if (file := Path(stem + suffix)).is_file():
                return file
    return None


def home(package: str) -> list[Path]:
    """Returns the folder or file of a top-level module. A namespace package has several."""
    try:
        spec = find_spec(package)
    except ValueError:  # the module is imported but has no spec
        spec = PathFinder.find_spec(package)
    if spec is None:
        return []
    places = spec.submodule_search_locations or ([str(spec.origin)] if spec.has_location else [])
    return [Path(place) for place in places]


def find_module(name: str) -> Path | None:
    """Returns the file that Python would import for this module."""
    return locate(name, (place.parent for place in home(name.partition(".")[0])))


def source_syntax(file: Path, content: bytes) -> Syntax:
    """Returns the syntax of a module's file. For a compiled extension, that is only a digest."""
    return syntax_of(content) if file.suffix == ".py" else Syntax(digest(content))


def gather(
    module: str, attribute: str, roots: tuple[Path, ...], start: dict[str, Path | None]
) -> SourceBundle:
    """Returns a bundle with the modules in `start`, and with all that they import.

    `start` maps each name to its file, or to `None` if the file is to be looked up.
    """
    bundle = SourceBundle(module, attribute, roots=roots)
    own_package = module.partition(".")[0]
    entry_files = {file for file in start.values() if file}
    waiting, seen = list(start), set()
    computes_names = False  # whether any of the user's modules imports by a computed name
    while waiting:
        name = waiting.pop()
        top, parent = name.partition(".")[0], name.rpartition(".")[0]
        if name in seen or top in bundle.libraries:
            continue
        # `keys.harness_key_parts` covers the harness and Python itself.
        if top == "bench_core" or top in sys.stdlib_module_names or top in PLUMBING:
            continue
        seen.add(name)
        file = start.get(name) or _users_file(name, roots, entry_files)
        ship = file is not None
        if not file:
            places = home(top)
            installed = any(map(is_installed, places))
            if installed and top not in OURS:
                bundle.libraries[top] = libraries.version(top)
                if top == own_package:
                    _add_own_package(bundle, top)
                continue
            file = locate(name, (place.parent for place in places))
            ship = not installed and top not in OURS
        if parent:
            waiting.append(parent)
        if file:
            content = file.read_bytes()
            syntax = source_syntax(file, content)
            bundle.digests[name], bundle.paths[name] = syntax.digest, str(file)
            waiting += _absolute(syntax.imports, name if file.name == "__init__.py" else parent)
            if ship and file.suffix == ".py":
                bundle.shipped[name] = content
                bundle.strings.update(syntax.strings)
                if "ctypes" in syntax.imports:
                    bundle.foreign_calls.add(name)
                computes_names |= syntax.imports_by_computed_names
    if computes_names and roots:
        _ship_neighbours(bundle, roots[0])
    return bundle


def _add_own_package(bundle: SourceBundle, name: str) -> None:
    """Puts an installed model's whole package into the key, with the libraries that it requires."""
    bundle.other_key_parts[f"the package {name}"] = f"#{digest(libraries.content(name))}"
    for required in libraries.requirements(name):
        if (version := libraries.version(required)) != libraries.MISSING:
            bundle.libraries[required] = version


def _users_file(name: str, roots: tuple[Path, ...], entry_files: set[Path]) -> Path | None:
    top = name.partition(".")[0]
    file = None if top in OURS else locate(name, roots)
    if file in entry_files and any(map(is_installed, home(top))):
        return None  # if a file named snntorch.py imports snntorch, it means the library
    return file


def _absolute(imports: Iterable[str], package: str) -> Iterator[str]:
    for name in imports:
        try:
            yield resolve_name(name, package)
        except ImportError:  # it reaches above its package, which importing it will report
            continue


def _ship_neighbours(bundle: SourceBundle, root: Path) -> None:
    """Ships all nearby files, because an import by a computed name may reach any of them.

    They stay out of the key. A file that is really imported counts among the result's inputs.
    """
    for file in (*root.glob("*.py"), *root.glob("*/*.py")):
        parts = file.relative_to(root).with_suffix("").parts
        name = ".".join(parts).removesuffix(".__init__")
        if name in bundle.paths or not all(part.isidentifier() for part in parts):
            continue
        is_taken = parts[0] in sys.stdlib_module_names or parts[0] in OURS
        if not (is_taken or any(map(is_installed, home(parts[0])))):
            bundle.shipped[name], bundle.paths[name] = file.read_bytes(), str(file)
