"""The base class of public data sets that are verified by the checksums of their files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from bench_core.sdk import BatchedSplits
from bench_plugins.datasets.fetching.download import Remote, download, not_fetched
from bench_plugins.datasets.splits import noted


class Published:
    """A data set that is read from its published files, or from an unpacked copy of them.

    A subclass sets `name` and `remotes`, and implements `read`. If other libraries unpack the data
    set, it also implements `unpacked`.
    """

    name: ClassVar[str]
    remotes: ClassVar[tuple[Remote, ...]]

    def load(self, location: Path) -> BatchedSplits:
        """Reads the data. It counts as the public set only if its checksums are right."""
        sources = self.find(location)
        if not sources:
            raise not_fetched(self.name, location)
        splits = self.read(sources)
        if sources == self.archives(location) and all(map(Remote.matches, self.remotes, sources)):
            return replace(splits, stands_for=self.name)
        return noted(splits, f"No checksum shows that these files are the published {self.name}.")

    def fetch(self, location: Path) -> None:
        """Downloads the files that are missing from `location` or are damaged."""
        download(location, self.remotes)

    def find(self, location: Path) -> list[Path]:
        """Returns the files or folders to read, or an empty list if the data set is not there."""
        return self.archives(location) or self.unpacked(location)

    def archives(self, location: Path) -> list[Path]:
        """Returns the files with the published names, if all of them are there."""
        names = [remote.name for remote in self.remotes]
        as_spikingjelly_keeps_them = [f"download/{name}" for name in names]
        return existing(location, names, as_spikingjelly_keeps_them)

    def unpacked(self, location: Path) -> list[Path]:
        """Returns the paths that replace the archives in an unpacked copy, if there is one."""
        return []

    def read(self, sources: list[Path]) -> BatchedSplits:
        """Reads what `find` has found."""
        raise NotImplementedError


def existing(location: Path, *layouts: Sequence[str]) -> list[Path]:
    """Returns the paths of the first layout that is complete below `location`, if any is."""
    for layout in layouts:
        paths = [location / name for name in layout]
        if all(path.exists() for path in paths):
            return paths
    return []
