"""Finds and opens data files, and names them in messages."""

import gzip
import os
import re
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any

from bench_core.sdk import UserError, cache_dir

MAX_NAMED = 5  # A message names this many files, and counts the rest.


def packaged(name: str) -> Path:
    """Returns the file ``"package/path"`` of an installed package, found without importing it."""
    package, _, inside = name.partition("/")
    spec = find_spec(package)
    if spec and spec.origin and (file := Path(spec.origin).parent / inside).is_file():
        return file
    raise UserError(f"The file {name} is not installed. Reinstall the package that has {package}.")


def scratch_folder() -> Path:
    """Returns the folder for large temporary files, since the system's own may be in memory."""
    folder = cache_dir() / "unpacked"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def is_visible(name: str) -> bool:
    """Whether a file is the user's, and was not left by an operating system or an editor."""
    return not name.lower().startswith((".", "~$", "__macosx", "thumbs.db", "desktop.ini"))


def visible(folder: Path) -> list[Path]:
    """Returns the visible files and folders directly inside a folder, sorted by name."""
    return sorted(entry for entry in folder.iterdir() if is_visible(entry.name))


def walk(folder: Path, _above: frozenset[Path] = frozenset()) -> list[Path]:
    """Returns all visible files below a folder, with 2.png before 10.png. Links are followed."""
    real = folder.resolve()
    if real in _above:  # a link that leads back up
        return []
    with os.scandir(folder) as listing:
        entries = [(entry.name, entry.is_dir()) for entry in listing if is_visible(entry.name)]
    names = sorted((name for name, is_folder in entries if not is_folder), key=_in_natural_order)
    files = [folder / name for name in names]
    for name in sorted(name for name, is_folder in entries if is_folder):
        files += walk(folder / name, _above | {real})
    return files


def _in_natural_order(name: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name


def suffix_of(file: Path) -> str:
    """Returns the suffix that shows the format: ".csv" for both a.csv and A.CSV.GZ."""
    _, dot, suffix = file.name.lower().removesuffix(".gz").rpartition(".")
    return dot + suffix if dot else ""


def some_of(names: Iterable[object]) -> str:
    """Lists the first few names for a message, as in "a, b, c, d, e and 7 more"."""
    texts = [str(name) for name in names]
    listed = ", ".join(texts[:MAX_NAMED])
    if len(texts) > MAX_NAMED:
        return f"{listed} and {len(texts) - MAX_NAMED:,} more"
    return listed


def left_out_note(root: Path, files: Iterable[Path], used: Collection[Path]) -> str:
    """Names the files below `root` that were not used. A wholly unused folder is named once."""
    unused = [file for file in files if file not in used]
    if not unused:
        return ""
    used_folders: set[Path] = set()
    for folder in {root, *(file.parent for file in used)}:
        used_folders.update([folder, *folder.parents])
    names: dict[str, None] = {}  # a set that keeps its order
    for file in unused:
        top = file
        while top.parent not in used_folders:
            top = top.parent
        names[os.path.relpath(top, root) + ("" if top == file else "/")] = None
    return f"Left out: {some_of(names)}."


def joined(*notes: str) -> str:
    """Joins several notes into one, and drops those that are empty or repeated."""
    return " ".join(dict.fromkeys(note for note in notes if note))


@contextmanager
def opened(file: Path, mode: str = "rb", **options: Any) -> Iterator[IO[Any]]:
    """Opens a file, through gzip if it ends in .gz. A failure to read it names the file."""
    opener: Any = gzip.open if file.suffix.lower() == ".gz" else open
    try:
        with opener(file, mode, **options) as stream:
            yield stream
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(
            f"{file} is not a whole gzip file ({error}). It may be an error page or a download "
            "that was cut short: get it again."
        ) from error
    except UnicodeError as error:
        raise UserError(f"{file} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    except OSError as error:
        raise UserError(f"Cannot read {file}: {error.strerror or error}.") from error
