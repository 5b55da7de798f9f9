"""Finds, without running it, all the source that a component depends on.

Python files outside the installed packages are *shipped*: their text is read once, at planning,
and every worker runs that text. So a later edit cannot put results under the wrong key, and a
cluster needs no copy of the files.
"""

import ast
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from importlib import metadata
from importlib.machinery import EXTENSION_SUFFIXES, PathFinder
from importlib.util import find_spec
from pathlib import Path

from bench_core.errors import UserError
from bench_core.files import digest

OURS = ("bench_core", "bench_plugins")
# Numerical libraries by import name, each with the distributions that decide its results.
NUMERICAL = {
    "numpy": ("numpy",),
    "scipy": ("scipy",),
    "numba": ("numba", "llvmlite"),
    "torch": ("torch",),
    "snntorch": ("snntorch", "torch"),
    "brian2": ("brian2",),
    "sklearn": ("scikit-learn", "scipy"),
    "skimage": ("scikit-image", "scipy"),
    "PIL": ("pillow",),
}
PLUMBING = {"annotated_types", "pluggy", "typing_extensions"}
ANY_MODULE = "*"


@dataclass(frozen=True)
class Code:
    """A class, function or model object, with everything that decides what it computes."""

    module: str
    attribute: str
    digests: dict[str, str] = field(default_factory=dict)  # by module
    paths: dict[str, str] = field(default_factory=dict)
    shipped: dict[str, bytes] = field(default_factory=dict)
    libraries: dict[str, str] = field(default_factory=dict)  # versions by distribution
    roots: tuple[Path, ...] = ()  # where the user's own modules are looked for
    pickled: bytes = b""  # an object that no module holds, such as a notebook's

    @cached_property
    def ingredients(self) -> dict[str, str]:
        """Its part of a result's key."""
        return {f"source of {name}": value for name, value in self.digests.items()} | {
            f"version of {name}": value for name, value in self.libraries.items()
        }

    @cached_property
    def key(self) -> str:
        return digest(self.module, self.attribute, self.ingredients)


def source_digest(content: bytes) -> str:
    return digest(content.replace(b"\r\n", b"\n"))


@cache
def version(distribution: str) -> str:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return "missing"


def locate(module: str, roots: Iterable[Path]) -> Path | None:
    """The file of a module below one of the roots."""
    for root in roots:
        stem = root.joinpath(*module.split("."))
        for suffix in ("/__init__.py", ".py", *EXTENSION_SUFFIXES):
            if (file := Path(f"{stem}{suffix}")).is_file():
                return file
    return None


def home(package: str) -> list[Path]:
    """The folders from which Python would import a top-level name."""
    try:
        spec = find_spec(package)
    except ValueError:  # imported, but made by hand
        spec = PathFinder.find_spec(package)
    if spec is None:
        return []
    places = spec.submodule_search_locations or ([str(spec.origin)] if spec.has_location else [])
    return [Path(place).parent for place in places]


def is_installed(path: Path) -> bool:
    return "site-packages" in path.parts or f"{path}/".startswith(_library_folders())


@cache
def _library_folders() -> tuple[str, ...]:
    places = (*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib"))
    return tuple(f"{Path(place)}/" for place in places)


def gather(
    module: str, attribute: str, roots: tuple[Path, ...], start: dict[str, Path | None]
) -> Code:
    """Follows imports from the modules in `start`, whose files are looked up unless given."""
    code = Code(module, attribute, libraries={"numpy": version("numpy")}, roots=roots)
    own = module.partition(".")[0]
    entry_files = {file for file in start.values() if file}
    waiting, seen = list(start), set()
    while waiting:
        name = waiting.pop()
        if name in seen:
            continue
        seen.add(name)
        if name == ANY_MODULE:  # imports by computed names may reach any file nearby
            waiting += [m for root in roots[:1] for m in _modules_below(root)]
            continue
        top, parent = name.partition(".")[0], name.rpartition(".")[0]
        untracked = top == "bench_core" and not name.startswith("bench_core.sdk")
        if untracked or top in sys.stdlib_module_names or top in PLUMBING:
            continue
        file = start.get(name)
        if not file and top not in OURS:
            file = locate(name, roots)
            if file in entry_files and any(map(is_installed, home(top))):
                file = None  # snntorch.py importing snntorch means the library
        ship = file is not None
        if not file:
            places = home(top)
            ship = top not in OURS and not any(map(is_installed, places))
            if not ship and top not in OURS and (top != own or top in NUMERICAL):
                code.libraries.update({each: version(each) for each in _distributions(top)})
                continue
            file = locate(name, places)
        waiting += [parent] if parent else []
        if file:
            content = file.read_bytes()
            code.digests[name], code.paths[name] = source_digest(content), str(file)
            if file.suffix == ".py":
                package = name if file.name == "__init__.py" else parent
                waiting += _imports(content, package, str(file))
                if ship:
                    code.shipped[name] = content
    return code


def _modules_below(root: Path) -> Iterator[str]:
    for file in (*root.glob("*.py"), *root.glob("*/*.py")):
        parts = file.relative_to(root).with_suffix("").parts
        if all(part.isidentifier() for part in parts) and parts[-1] != "__init__":
            yield ".".join(parts)


@cache
def _distributions(package: str) -> tuple[str, ...]:
    if package in NUMERICAL:
        return NUMERICAL[package]
    if version(package) != "missing":
        return (package,)
    return tuple(metadata.packages_distributions().get(package, ()))


@lru_cache(maxsize=1024)
def _imports(content: bytes, package: str, file: str) -> tuple[str, ...]:
    """Every name that the source may import as a module, at any depth of the file."""
    try:
        tree = ast.parse(content, file)
    except SyntaxError:
        return ()  # importing it reports the error, if it is ever imported
    except ValueError as error:
        raise UserError(f"{file} is not Python source: {error}") from error
    names = [ANY_MODULE] if b"import_module" in content or b"__import__" in content else []
    for node in _statements(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            anchor = package.rsplit(".", node.level - 1)[0] if node.level else ""
            if base := ".".join(filter(None, (anchor, node.module))):
                names += [base, *(f"{base}.{alias.name}" for alias in node.names)]
    return tuple(names)


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """As `ast.walk`, without the expressions, which are most of a tree and hold no import."""
    for block in ("body", "orelse", "finalbody", "handlers", "cases"):
        for inner in getattr(node, block, ()):
            yield inner
            yield from _statements(inner)
