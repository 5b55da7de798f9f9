"""Remembers which files of a reports folder we wrote, and from which results."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePath
from typing import NamedTuple

from bench_core.files import digest, write_atomic
from bench_core.report.formats import FORMATS


class WrittenFiles(NamedTuple):
    """The files of one format."""

    stamp: str  # a digest of the results and the layout that they show
    digests: dict[str, str]  # by file name, relative to the folder


class Manifest:
    """What was written for one suite. It is kept in a hidden file beside the reports."""

    def __init__(self, folder: Path, stem: str) -> None:
        self.folder, self.stem = folder, stem
        self._path = folder / f".{stem}.written"
        self.formats: dict[str, WrittenFiles] = {}
        try:
            stored = json.loads(self._path.read_bytes())
            for name in FORMATS:
                if name in stored:
                    self.formats[name] = WrittenFiles(stored[name][0], dict(stored[name][1]))
        except (OSError, ValueError, TypeError, LookupError):
            self.formats = {}
            for name, path in self._recognised():
                digests = self.formats.setdefault(name, WrittenFiles("", {})).digests
                digests[str(path.relative_to(folder))] = digest(_content(path))

    def _recognised(self) -> Iterator[tuple[str, Path]]:
        """Finds our HTML, JSON and figure files by their content, if the manifest is missing.

        Otherwise they would go on showing old results. Every run writes the other formats anyway.
        """
        page, document = self.folder / f"{self.stem}.html", self.folder / f"{self.stem}.json"
        if _holds(page, b'<h2 id="provenance">Provenance</h2>\n<dl>\n<dt>suite</dt>'):
            yield "html", page
        if _holds(document, b'{"info":{"suite":'):
            yield "json", document
        for picture in (self.folder / f"{self.stem}-figures").glob("*.png"):
            if _holds(picture, b"XtTitle\0", b". Data: "):  # our caption, in the PNG's metadata
                yield "figures", picture
                if _holds(picture.with_suffix(".pdf"), b"/Title", b"Matplotlib"):
                    yield "figures", picture.with_suffix(".pdf")

    def untouched(self, format_name: str) -> dict[str, str]:
        """The files of a format that are still as we wrote them, with their digests."""
        written = self.formats.get(format_name, WrittenFiles("", {}))
        untouched = {}
        for file, stored in written.digests.items():
            path = self.folder / file
            is_ours = file.startswith(self.stem) and ".." not in PurePath(file).parts
            if is_ours and path.is_file() and digest(_content(path)) == stored:
                untouched[file] = stored
        return untouched

    def save(self) -> None:
        write_atomic(self._path, json.dumps(self.formats, sort_keys=True).encode())


def _content(path: Path) -> bytes:
    """The bytes of a file. They are empty if it cannot be read."""
    with suppress(OSError):
        if path.is_file():
            return path.read_bytes()
    return b""


def _holds(path: Path, *signs: bytes) -> bool:
    content = _content(path)
    return all(sign in content for sign in signs)
