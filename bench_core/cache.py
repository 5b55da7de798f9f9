"""Stores values that are costly to compute and safe to lose, and limits their total size.

An entry is a file or a folder at ``KIND/KEY``. Many entries are pickles, so they are kept in the
user's own cache folder and never among the results.
"""

import logging
import math
import os
import pickle
import shutil
import zlib
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from bench_core.errors import UserError
from bench_core.files import claimed, write_atomic, writing
from bench_core.folders import cache_dir

T = TypeVar("T")
CACHE_GB = 20.0
IN_USE, LOCKS = "in-use", "locks"  # the two subfolders that hold no entries
log = logging.getLogger("spikegrid")


def prepare() -> None:
    """Makes the cache folder, which other users cannot read."""
    folder = cache_dir()
    if not folder.is_dir():
        with writing(folder.parent):
            folder.mkdir(mode=0o700, exist_ok=True)


def read(kind: str, key: str) -> Any:
    """Returns the stored value, or `None` if it is missing or damaged."""
    path = cache_dir() / kind / key
    try:
        content = memoryview(path.read_bytes())
        if zlib.crc32(content[4:]).to_bytes(4) != content[:4]:
            raise ValueError("wrong checksum")
        value = pickle.loads(content[4:])
    except (FileNotFoundError, NotADirectoryError):
        return None
    except Exception:
        log.warning("The cache file %s is damaged, and is made again.", path)
        return None
    mark_used(path)
    return value


def write(kind: str, key: str, value: object) -> None:
    """Stores the value if possible. If the disk is full or pickling fails, nothing is stored."""
    with suppress(UserError, pickle.PicklingError, AttributeError, TypeError):
        content = pickle.dumps(value, protocol=5)
        prepare()
        write_atomic(cache_dir() / kind / key, zlib.crc32(content).to_bytes(4) + content)


def cached(kind: str, key: str, make: Callable[[], T]) -> T:
    """Returns the stored value, or makes and stores it. The key must cover all that decides it."""
    if (value := read(kind, key)) is None:
        value = make()
        write(kind, key, value)
    return value


def lock_path(key: str) -> Path:
    """Returns the lock file for this key."""
    prepare()
    return cache_dir() / LOCKS / key


def mark_used(entry: Path) -> None:
    """Sets the entry's modification time to now, so that `evict` deletes it last."""
    with suppress(OSError):
        os.utime(entry)


def limit_bytes(variable: str, default_gb: float) -> float:
    """Returns the size limit in bytes from an environment variable that gives it in gigabytes."""
    text = os.environ.get(variable) or str(default_gb)
    try:
        gigabytes = float(text)
    except ValueError:
        gigabytes = math.nan
    if not gigabytes >= 0:
        raise UserError(f"{variable} must be a number of gigabytes, such as 5, and not {text!r}.")
    return gigabytes * 1e9


def cache_limit_bytes() -> float:
    """Returns the space that the cache may take."""
    return limit_bytes("BENCH_CACHE_GB", CACHE_GB)


def trim() -> None:
    """Shrinks the cache to its limit. Entries that a running process has claimed are kept."""
    folder = cache_dir()
    entries = (path for path in folder.glob("*/*") if path.parent.name not in (IN_USE, LOCKS))
    evict(entries, cache_limit_bytes(), claimed(folder / IN_USE))


def evict(entries: Iterable[Path], limit: float, kept_names: Collection[str] = ()) -> None:
    """Deletes the least recently used of these files and folders until the rest fit the limit."""
    found = []
    for entry in entries:
        if not entry.name.startswith("."):  # such names belong to entries that are being written
            with suppress(OSError):
                found.append((entry.stat().st_mtime_ns, _size(entry), entry))
    excess = sum(size for _, size, _ in found) - limit
    for _, size, entry in sorted(found):
        if excess > 0 and entry.name not in kept_names:
            excess -= size
            _delete(entry)


def clean() -> int:
    """Empties the cache, and returns the bytes freed."""
    size = _size(cache_dir()) if cache_dir().exists() else 0
    _delete(cache_dir())
    return size


def _size(entry: Path) -> int:
    files = entry.rglob("*") if entry.is_dir() else [entry]
    return sum(file.stat().st_size for file in files if file.is_file())


def _delete(entry: Path) -> None:
    if entry.is_dir():
        shutil.rmtree(entry, ignore_errors=True)
    else:
        with suppress(OSError):
            entry.unlink()
