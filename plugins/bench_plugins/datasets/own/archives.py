"""Unpacks zip and tar archives into a temporary folder, where they are read like any folder."""

import lzma
import re
import shutil
import tarfile
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO

from bench_core.sdk import Batch, BatchedSplits, UserError
from bench_plugins.datasets.files import scratch_folder
from bench_plugins.datasets.splits import AnySplits

SUFFIX = re.compile(r"\.(zip|tar|tgz|tar\.(gz|bz2|xz))$", re.IGNORECASE)
DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError)


def is_archive(file: Path) -> bool:
    return bool(SUFFIX.search(file.name)) and file.is_file()


def read_unpacked(entries: Sequence[Path], read: Callable[[Path], AnySplits]) -> AnySplits:
    """Calls `read` with a copy of the entries' folder, in which each archive is a folder.

    All entries are in one folder. Those that are not archives are linked, and not copied. The copy
    is deleted once the splits are no longer in use, and messages name the original files.
    """
    copy = _Copy(entries[0].parent)
    with copy.named_as_the_original():
        for entry in entries:
            if is_archive(entry):
                _unpack(entry, copy.folder / entry.name)
            else:
                (copy.folder / entry.name).symlink_to(entry.absolute())
        splits = read(copy.folder)
    if not isinstance(splits, BatchedSplits):
        return splits
    test = None if splits.test is None else copy.kept_for(splits.test)
    return replace(splits, train=copy.kept_for(splits.train), test=test)


class _Copy:
    """A temporary folder that stands in for another, and is deleted with this object."""

    def __init__(self, original: Path) -> None:
        self.original = original
        self.folder = Path(tempfile.mkdtemp(dir=scratch_folder()))
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)

    @contextmanager
    def named_as_the_original(self) -> Iterator[None]:
        """Makes error messages name the original folder, and not this one."""
        try:
            yield
        except UserError as error:
            error.args = (str(error).replace(str(self.folder), str(self.original)),)
            raise

    def kept_for(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Yields the batches, and keeps the folder until the last one has been read."""
        with self.named_as_the_original():
            yield from batches


def _unpack(archive: Path, folder: Path) -> None:
    folder.mkdir()
    try:
        if archive.suffix.lower() == ".zip":
            _unpack_zip(archive, folder)
        else:
            _unpack_tar(archive, folder)
    except (*DAMAGE, RuntimeError, OSError) as error:  # RuntimeError: it needs a password
        reason = str(getattr(error, "strerror", None) or error).splitlines()[0].rstrip(":")
        raise UserError(
            f"{archive} cannot be unpacked ({reason}). Get it again, or unpack it yourself and "
            "give the folder."
        ) from error


def _unpack_zip(archive: Path, folder: Path) -> None:
    with zipfile.ZipFile(archive) as opened:
        members = [member for member in opened.infolist() if not member.is_dir()]
        _check_space(archive, folder, sum(member.file_size for member in members))
        for member in members:
            with opened.open(member) as content:
                _write(archive, folder, member.filename, content)


def _unpack_tar(archive: Path, folder: Path) -> None:
    with tarfile.open(archive) as opened:
        for member in opened:
            _check_space(archive, folder, member.size)
            if member.issym():
                raise UserError(
                    f"{archive} holds the link {member.name}. Unpack it yourself and give the "
                    "folder, or pack it with tar --dereference."
                )
            if member.isfile() or member.islnk():
                try:
                    content = opened.extractfile(member)
                except KeyError as error:  # a hard link to a file that is not there
                    raise tarfile.TarError(*error.args) from error
                assert content is not None
                _write(archive, folder, member.name, content)


def _check_space(archive: Path, folder: Path, size: int) -> None:
    if size > shutil.disk_usage(folder).free:
        raise UserError(
            f"{archive} needs {size / 1024**3:.1f} GiB to be unpacked, and {scratch_folder()} has "
            "less. Set BENCH_CACHE_DIR to a folder on a larger disk."
        )


def _write(archive: Path, folder: Path, name: str, content: IO[bytes]) -> None:
    """Writes one member as a plain file, and never outside `folder`."""
    parts = re.split(r"[/\\]", name)  # Some Windows programs write backslashes.
    if ".." in parts:
        raise UserError(f"{archive} holds {name}, which leads out of the archive. Pack it again.")
    file = folder.joinpath(*parts)
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("wb") as stream:
        shutil.copyfileobj(content, stream)
