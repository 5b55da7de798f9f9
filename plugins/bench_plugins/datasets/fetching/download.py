"""Downloads files. A file is kept only if its checksum is right, and two runs may fetch at once."""

import hashlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from bench_core.sdk import MissingDataError, UserError, locked

PAUSES_S = (0, 1, 3)  # After each pause, every address is tried once.
TIMEOUT_S = 30  # A server may be silent for this long.


@dataclass(frozen=True)
class Remote:
    """A published file, with the addresses to try in turn.

    `checksum` is "algorithm:digest". Some hosts pack an archive anew for each download, so its
    bytes have no fixed checksum. For these, `content` gives the bytes that the checksum covers.
    """

    name: str
    urls: tuple[str, ...]
    checksum: str
    content: Callable[[Path], bytes] | None = None

    @classmethod
    def in_folder(cls, url: str, name: str, checksum: str) -> "Remote":
        """Returns a file whose one address is `url` followed by its name."""
        return cls(name, (url + name,), checksum)

    def matches(self, file: Path) -> bool:
        """Tells whether `file` is an undamaged copy."""
        if not file.is_file():
            return False
        algorithm, _, digest = self.checksum.partition(":")
        if self.content is None:
            with file.open("rb") as stream:
                return hashlib.file_digest(stream, algorithm).hexdigest() == digest
        try:
            return hashlib.new(algorithm, self.content(file)).hexdigest() == digest
        except UserError:
            return False


def not_fetched(name: str, location: Path) -> MissingDataError:
    """Returns the error for a public data set that has not been downloaded yet."""
    return MissingDataError(f"{name} is not in {location}. Get it with: bench data fetch {name}")


def download(folder: Path, remotes: Sequence[Remote]) -> None:
    """Downloads the files that are missing from `folder` or are damaged."""
    advice = "Set BENCH_DATA_DIR to a folder that you can write to."
    try:
        if all(remote.matches(folder / remote.name) for remote in remotes):
            return
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".part", dir=folder) as scratch, locked(folder / ".lock"):
            for remote in remotes:
                if not remote.matches(folder / remote.name):
                    draft = Path(scratch, remote.name)
                    _retrieve(remote, draft, folder)
                    draft.replace(folder / remote.name)
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror or error}. {advice}") from error


def _retrieve(remote: Remote, draft: Path, folder: Path) -> None:
    import pooch  # It is slow to import, and seldom needed.

    downloader = pooch.HTTPDownloader(timeout=TIMEOUT_S, chunk_size=1 << 16)
    causes = {}
    for pause_s in PAUSES_S:
        time.sleep(pause_s)
        for url in remote.urls:
            try:
                downloader(url, str(draft), None)
            except OSError as error:  # This includes the errors of the library requests.
                causes[url] = _cause(error)
                continue
            if remote.matches(draft):
                return
            causes[url] = "sent something else: the checksum is wrong"
    tried = "".join(f"\n  {url}: {cause}" for url, cause in causes.items())
    raise UserError(
        f"Could not download {remote.name}.{tried}\n"
        f"Check the connection and proxy, or copy the file into {folder} under that name."
    )


def _cause(error: OSError) -> str:
    response = getattr(error, "response", None)
    if response is not None:
        return f"HTTP {response.status_code} {response.reason}"
    return error.strerror or type(error).__name__
