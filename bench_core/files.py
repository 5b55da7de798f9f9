"""Digests, atomic writes and locks."""

import hashlib
import json
import uuid
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from bench_core.errors import UserError

# Where a file system has no flock, filelock locks by creating a file, which is good enough.
warnings.filterwarnings("ignore", "flock not supported")


def digest(*parts: Any) -> str:
    """Returns a short hash of any bytes, contiguous arrays and JSON values."""
    total = hashlib.sha256()
    for part in parts:
        if hasattr(part, "dtype"):
            total.update(f"{part.dtype}{part.shape}".encode())
        elif not isinstance(part, bytes):
            part = json.dumps(part, sort_keys=True).encode()
        total.update(part)
    return total.hexdigest()[:32]


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Makes the folder, and turns any error of the file system in the block into a `UserError`."""
    try:
        if not folder.is_dir():
            folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise UserError(
            f"Cannot write to {folder}: {error.strerror}. Nothing stored was harmed. "
            "Free some space or choose another folder, then repeat the command."
        ) from error


def write_atomic(path: Path, content: bytes) -> None:
    """Writes a file so that readers see all of it or none."""
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    with writing(path.parent):
        try:
            draft.write_bytes(content)
            draft.replace(path)
        except BaseException:
            with suppress(OSError):
                draft.unlink()
            raise


def require_writable(folder: Path) -> None:
    """Raises `UserError` if the folder cannot be written to, before any work is spent."""
    probe = folder / f".{uuid.uuid4().hex}.part"
    write_atomic(probe, b"probe")
    probe.unlink()


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Holds a lock until the block ends, so that other processes that want it must wait.

    The lock is also released if this process dies.

    Parameters
    ----------
    path
        The lock file. It and its folder are made if they do not exist.

    Examples
    --------
    >>> with locked(cache_dir() / "locks" / "my-filters"):
    ...     print("Only one process at a time gets here.")
    Only one process at a time gets here.
    """
    from filelock import FileLock  # slow to import, and a finished run takes no lock

    with ExitStack() as stack:
        with writing(path.parent):
            stack.enter_context(FileLock(path))
        yield


@contextmanager
def claiming(folder: Path, names: Iterable[str]) -> Iterator[None]:
    """Notes in `folder` that these names are in use, until the block or the process ends."""
    note = folder / f"{uuid.uuid4().hex}.claim"
    try:
        with locked(note.with_suffix(".lock")):
            write_atomic(note, "\n".join(names).encode())
            yield
    finally:
        for path in (note, note.with_suffix(".lock")):
            with suppress(OSError):
                path.unlink()


def claimed(folder: Path) -> set[str]:
    """Returns the names that running processes are `claiming` in this folder."""
    names: set[str] = set()
    for note in folder.glob("*.claim"):
        from filelock import FileLock, Timeout

        with suppress(OSError):  # its owner has just finished, or the folder is someone else's
            try:
                with FileLock(note.with_suffix(".lock"), blocking=False):
                    note.unlink()  # its owner is dead
            except Timeout:
                names.update(note.read_text(encoding="utf-8").splitlines())
    return names
