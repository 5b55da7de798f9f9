"""Installed libraries: which files are theirs, their versions, and digests of their content.

A library is a top-level name, such as `sklearn`, in a folder that packages are installed into.
"""

import base64
import csv
import hashlib
import os
import re
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile
from pathlib import Path

from bench_core.cache import cached
from bench_core.files import digest

OURS = ("bench_core", "bench_plugins")  # not libraries: keys hold a digest of each of their files
MISSING = "missing"
STANDARD_LIBRARY = (f"{sysconfig.get_path('stdlib')}/", f"{Path(os.__file__).parent}/")
SITE_NAMES = ("site-packages", "dist-packages")
NEVER_RUN = ("__pycache__", "include", "tests")  # large subfolders that no result depends on


def library_of(file: str) -> str:
    """Returns the name of the library that holds this file, or "" if none does."""
    for site in _sites():
        if file.startswith(site):
            name = file[len(site) :].partition("/")[0].partition(".")[0]
            if site[:-1].endswith(SITE_NAMES) or name in _owners(Path(site)):
                return name
    return ""


def is_installed(path: Path | str) -> bool:
    """Returns whether the path belongs to Python itself or to an installed package."""
    return f"{path}/".startswith(STANDARD_LIBRARY) or bool(library_of(str(path)))


def version(name: str) -> str:
    """Returns the library's version, or `MISSING`."""
    place = _find(name)
    if place is None:
        return MISSING
    owners = _owners(place.parent).get(name, ())
    return " ".join(next(_metadata(owner, "Version"), "") for owner in owners) or "unknown"


def requirements(name: str) -> list[str]:
    """Returns the packages that the library requires, without those of its extras."""
    place = _find(name)
    owners = _owners(place.parent).get(name, []) if place else []
    lines = (line for owner in owners for line in _metadata(owner, "Requires-Dist"))
    return [re.split(r"[^\w.-]", line)[0] for line in lines if "extra" not in line]


def _metadata(owner: Path, field: str) -> Iterator[str]:
    """Yields the values of one field. `importlib.metadata` parses them all, which is too slow."""
    with owner.joinpath("METADATA").open(encoding="utf-8") as lines:
        for line in takewhile(lambda line: line != "\n", lines):
            if line.startswith(f"{field}:"):
                yield line.partition(":")[2].strip()


def content(name: str) -> str:
    """Returns the library's version and a digest of its files, which is the same on any machine."""
    place = _find(name)
    if place is None:
        return MISSING
    owners = _owners(place.parent).get(name, [])
    files = sorted(_files(str(place)))
    listings = [(str(owner), owner.joinpath("RECORD").stat().st_mtime_ns) for owner in owners]

    def read() -> str:
        return f"{version(name)} #{_content_digest(place.parent, files, owners)}"

    return cached("libraries", digest(repr((files, listings)).encode()), read)


def _content_digest(site: Path, files: list[tuple[str, int, int]], owners: list[Path]) -> str:
    """Combines the hashes in the installer's RECORD. Only files edited since then are read."""
    recorded: dict[str, tuple[str, int]] = {}
    for owner in owners:
        written = owner.joinpath("RECORD").stat().st_mtime_ns
        recorded |= {f"{site}/{row[0]}": (row[1], written) for row in _record(owner)}
    hashes = []
    for file, _, modified in files:
        value, written = recorded.get(file, ("", 0))
        if not value or modified > written:
            raw = hashlib.sha256(Path(file).read_bytes()).digest()
            value = f"sha256={base64.urlsafe_b64encode(raw).decode().rstrip('=')}"
        hashes.append((file.removeprefix(str(site)), value))
    return digest(hashes)


def _files(place: str) -> Iterator[tuple[str, int, int]]:
    """Yields the path, the size and the modification time of each of a library's files."""
    try:
        entries = list(os.scandir(place))
    except NotADirectoryError:
        status = Path(place).stat()
        yield place, status.st_size, status.st_mtime_ns
        return
    for entry in entries:
        if entry.is_file():
            status = entry.stat()
            yield entry.path, status.st_size, status.st_mtime_ns
        elif entry.is_dir() and entry.name not in NEVER_RUN:
            yield from _files(entry.path)


def _find(name: str) -> Path | None:
    """Returns the library's folder, or its file if it is a single module."""
    for site in _sites():
        for entry in _entries(site, _modified(site)).get(name, ()):
            if library_of(site + entry):
                return Path(site, entry)
    return None


def _modified(folder: str | Path) -> int:
    try:
        return Path(folder).stat().st_mtime_ns
    except OSError:
        return 0


@lru_cache(maxsize=16)
def _entries(site: str, modified: int) -> dict[str, list[str]]:
    found = defaultdict(list)
    for entry in sorted(Path(site).iterdir()) if modified else ():
        if entry.suffix in ("", ".py", ".so"):
            found[entry.name.partition(".")[0]].append(entry.name)
    return found


def _sites() -> tuple[str, ...]:
    return _sites_among(tuple(sys.path), os.environ.get("PYTHONPATH", ""))


@lru_cache(maxsize=16)
def _sites_among(search_path: tuple[str, ...], python_path: str) -> tuple[str, ...]:
    """Returns the folders for packages, and those on PYTHONPATH that `pip --target` has filled."""
    targets = {Path(entry).absolute() for entry in python_path.split(os.pathsep) if entry}
    folders = (Path(entry).absolute() for entry in search_path)
    return tuple(
        f"{folder}/"
        for folder in folders
        if folder.name in SITE_NAMES or (folder in targets and any(folder.glob("*.dist-info")))
    )


def _owners(site: Path) -> dict[str, list[Path]]:
    """Maps each library in the folder to the metadata folders of the packages that installed it."""
    return _owners_at(site, _modified(site))


@lru_cache(maxsize=16)
def _owners_at(site: Path, modified: int) -> dict[str, list[Path]]:
    def read() -> dict[str, list[Path]]:
        found = defaultdict(list)
        for record in sorted(site.glob("*.dist-info/RECORD")):
            tops = {row[0].partition("/")[0] for row in _record(record.parent)}
            for name in {top.partition(".")[0] for top in tops if "-info" not in top}:
                found[name].append(record.parent)
        return dict(found)

    return cached("libraries", digest(str(site), modified), read)


def _record(owner: Path) -> list[list[str]]:
    lines = owner.joinpath("RECORD").read_text(encoding="utf-8").splitlines()
    return [row for row in csv.reader(lines) if len(row) > 1]
