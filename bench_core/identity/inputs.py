"""The things outside its key that a computation looked at, and whether they have changed.

Inputs are a dict from names such as ``"file weights.pt"`` to short values. The first word of a name
is its kind, and the tables below say how the value of each kind is found. Finding a value never
runs a user's code.
"""

import glob
import hashlib
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeAlias

from bench_core.cache import cached
from bench_core.files import digest
from bench_core.identity import libraries
from bench_core.identity.keys import harness_digest
from bench_core.identity.libraries import MISSING
from bench_core.identity.sources import find_module, source_syntax

Inputs: TypeAlias = dict[str, str]
UNSTEADY = "changed during the work"  # the value of an input that was seen with two values
LARGE_FILE = 1 << 20  # the digest of a file this large is cached until the file is touched
# The harness sets these for its workers, so they never hold the user's values.
SET_BY_HARNESS = re.compile(
    r"\w+_NUM_THREADS|VECLIB_\w+|MALLOC_\w+|PYTHON(PATH|HASHSEED)|MPLBACKEND|CUDA_VISIBLE_DEVICES"
    r"|(NUMBA|CYTHON|TRITON|TORCHINDUCTOR)_CACHE_DIR|BENCH_(CACHE|MODELS)_\w+|SPIKEGRID_\w+"
)
# These describe the terminal, the login or the job. They count only if a model names them.
SESSION = re.compile(
    r"_|(OLD)?PWD|SHLVL|PATH|COLUMNS|LINES|DISPLAY|HOSTNAME|TE?MP(DIR)?|\w*COLOR\w*|WINDOWID"
    r"|(TERM|TMUX|SSH_|XDG_|SLURM|SUBMITIT_|DASK_|PYTEST_|JPY_|VSCODE_|DBUS_)\w*"
)


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    """Returns numbers that any write changes, even a write that restores the modification time."""
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def _hash_file(path: str) -> str:
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            return hashlib.file_digest(file, "sha256").hexdigest()[:32]
    except OSError:
        return "unreadable"


def _file(path: Path) -> str:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        return "no file"
    if status.st_size < LARGE_FILE:
        return _hash_file(str(path))
    return cached("digests", digest(str(path), _stamp(status)), lambda: _hash_file(str(path)))


def _files_below(folder: str, above: frozenset[int]) -> Iterator[os.DirEntry[str]]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.is_file():
            yield entry
        elif entry.is_dir() and entry.name != "__pycache__":
            inode = entry.stat().st_ino
            if inode not in above:  # a link may lead back up
                yield from _files_below(entry.path, above | {inode})


def _tree(path: Path) -> str:
    """Returns a digest of the names and the content of all files below a folder."""
    if not path.is_dir():
        return _file(path)
    entries = list(_files_below(str(path), frozenset({path.stat().st_ino})))
    stamps = repr([(entry.path, _stamp(entry.stat())) for entry in entries])

    def read() -> str:
        prefix = str(path)
        return digest([(each.path.removeprefix(prefix), _hash_file(each.path)) for each in entries])

    return cached("digests", digest(stamps.encode(errors="replace")), read)


def _listing(path: Path) -> str:
    return digest(sorted(entry.name for entry in path.iterdir() if entry.name != "__pycache__"))


def _matches(pattern: str, folder: Path) -> str:
    """Returns a digest of the matching names, without the pattern's leading fixed folders."""
    unescaped = re.sub(r"\[[*?[]\]", "_", pattern)  # "[*]" is a plain character
    fixed_start = re.split(r"[*?[]", unescaped)[0]
    fixed_depth = fixed_start.count("/")
    matches = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
    return digest(sorted(match.split("/", fixed_depth)[-1] for match in matches))


def _status(path: Path) -> str:
    status = path.stat()
    return digest(status.st_size, status.st_mtime_ns) if path.is_file() else "folder"


def _source(path: Path) -> str:
    return source_syntax(path, path.read_bytes()).digest


def _module(name: str) -> str:
    file = find_module(name) if name.partition(".")[0].isidentifier() else None
    return _source(file) if file else MISSING


def variable_value(name: str, environment: Mapping[str, str]) -> str:
    """Returns a digest of the variable, because its value may be a secret."""
    return digest(name, environment[name]) if name in environment else MISSING


def environment_value(environment: Mapping[str, str]) -> str:
    ignored = (SESSION, SET_BY_HARNESS)
    names = [name for name in environment if not any(each.fullmatch(name) for each in ignored)]
    return digest({name: environment[name] for name in names})


# For each kind of input: the function that finds its value, and the message for a change.
PATH_KINDS: dict[str, tuple[Callable[[Path], str], str]] = {
    "file": (_file, "{} changed"),
    "source": (_source, "{} changed"),
    "tree": (_tree, "{} changed"),
    "link": (lambda path: digest(str(path.readlink())), "the link {} changed"),
    "status": (_status, "{} was touched"),
    "listing": (_listing, "the folder {} holds other files"),
    "presence": (lambda path: stat.filemode(path.stat().st_mode)[0], "{} changed"),
}
OTHER_KINDS: dict[str, tuple[Callable[[str], str], str]] = {
    "library": (libraries.content, "the library {} changed"),
    "module": (_module, "the module {} changed"),
    "harness": (lambda _: harness_digest(), "Spikegrid's harness changed"),
    "variable": (lambda name: variable_value(name, os.environ), "the variable {} changed"),
    "environment": (lambda _: environment_value(os.environ), "an environment variable changed"),
}


def current_value(name: str, folder: Path) -> str:
    """Returns the value that an input has now. Relative paths start from `folder`."""
    kind, _, subject = name.partition(" ")
    try:
        if kind in PATH_KINDS:
            return PATH_KINDS[kind][0](folder / subject)
        if kind == "pattern":
            return _matches(subject, folder)
        if kind == "original":
            return _file(Path(subject))
        if kind in OTHER_KINDS:
            return OTHER_KINDS[kind][0](subject)
    except (OSError, ValueError):
        return MISSING
    return "unknown"


def describe_change(name: str, before: str, now: str) -> str:
    """Returns a phrase that tells the user how an input has changed."""
    kind, _, subject = name.partition(" ")
    if kind == "unwatched":
        return f"it {subject}, which cannot be watched (list its files in `depends_on`)"
    if kind == "original":
        return f"{subject} changed"
    if kind == "pattern":
        return f"other files match {subject}"
    if kind in PATH_KINDS and MISSING in (before, now):
        return f"{subject} {'is gone' if now == MISSING else 'has appeared'}"
    old_version, new_version = before.partition(" #")[0], now.partition(" #")[0]
    if kind == "library" and old_version != new_version:
        return f"the library {subject}: {old_version} → {new_version}"
    _, template = PATH_KINDS.get(kind) or OTHER_KINDS.get(kind) or (None, f"{kind} {{}} changed")
    return template.format(subject)


class Checker:
    """Tells which inputs have changed. It looks at each one once, so make one for each command.

    This is the one definition of *stale*, which `run`, `status` and `report` share.
    """

    def __init__(self, folder: Path | None = None, known: Inputs | None = None) -> None:
        self.folder = folder or Path.cwd()
        self._values: Inputs = known or {}

    def value(self, name: str) -> str:
        if name not in self._values:
            self._values[name] = current_value(name, self.folder)
        return self._values[name]

    def changes(self, inputs: Inputs) -> list[str]:
        """Returns a phrase for each change. If there is none, the result may be used again."""
        if inputs.items() <= self._values.items():
            return []
        said = []
        for name, then in inputs.items():
            now = self.value(name)
            has_moved = name.startswith("original ") and now == MISSING  # see `was_given_in_full`
            if now != then and not has_moved:
                said.append(describe_change(name, then, now))
        return list(dict.fromkeys(said))


def disagreements(all_inputs: Iterable[Inputs]) -> set[str]:
    """Returns the names of the inputs that these computations saw with different values."""
    first: Inputs = {}
    found = set()
    for inputs in all_inputs:
        if inputs.items() <= first.items():  # the usual case, which is tested quickly
            continue
        for name, value in inputs.items():
            if first.setdefault(name, value) != value:
                found.add(name)
    # Each job of a cluster has its own number, and nothing is known of an unwatched program.
    return {name for name in found if not name.startswith(("variable SLURM", "unwatched "))}
