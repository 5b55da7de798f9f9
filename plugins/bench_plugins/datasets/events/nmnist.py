"""N-MNIST (Orchard et al. 2015), and its file format."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench_core.sdk import Array, BatchedSplits, UserError
from bench_plugins.datasets.events.columns import RawRecording
from bench_plugins.datasets.events.recordings import camera_batches
from bench_plugins.datasets.fetching.download import Remote
from bench_plugins.datasets.fetching.members import holds, members
from bench_plugins.datasets.fetching.published import Published, existing
from bench_plugins.datasets.options import ReadOptions, WindowOption
from bench_plugins.datasets.splits import batched_splits

URL = "https://data.mendeley.com/public-files/datasets/468j46mzdv/files/{}/file_downloaded"
SHAPE = (2, 34, 34)
PATTERN = "[0-9]/" + 5 * "[0-9]" + ".bin"  # the digit, and the number of the MNIST image
EVENT_BYTES = 5


class NMnist(WindowOption, Published):
    """MNIST's 70,000 digits, as a moving event camera saw them."""

    name = "n-mnist"
    remotes = (
        Remote(
            "train.zip",
            (URL.format("39c25547-014b-4137-a934-9d29fa53c7a0"),),
            "md5:20959b8e626244a1b502305a9e6e2031",
        ),
        Remote(
            "test.zip",
            (URL.format("05a4d654-7e03-4c15-bdfa-9bb2bcbea494"),),
            "md5:69ca8762b2fe404d9b9bad1103e97832",
        ),
    )

    def find(self, location: Path) -> list[Path]:
        for sources in (self.archives(location), self.unpacked(location)):
            if sources and holds(sources[1], PATTERN):  # Other data has a test.zip too.
                return sources
        return []

    def unpacked(self, location: Path) -> list[Path]:
        return existing(location, ("Train", "Test"), ("extract/Train", "extract/Test"))

    def read(self, sources: list[Path]) -> BatchedSplits:
        return batched_splits(
            camera_batches(_recordings(source), SHAPE, self.window_ms) for source in sources
        )


def read_file(file: Path, options: ReadOptions) -> RawRecording:
    """Reads one of a user's own files in N-MNIST's format."""
    return RawRecording(file, read_bin(file, file.read_bytes()), stated_unit="us")


def read_bin(source: object, content: bytes) -> dict[str, Array]:
    """Returns the columns x, y, p (the polarity) and t (the time in microseconds).

    An event has a byte for x, a byte for y, a bit for the polarity, and 23 bits for the time.
    """
    if len(content) % EVENT_BYTES:
        raise UserError(
            f"{source} has {len(content):,} bytes, but N-MNIST's format has {EVENT_BYTES} for each "
            "event. The file is cut short, or in another format."
        )
    x, y, high, middle, low = np.frombuffer(content, np.uint8).reshape(-1, EVENT_BYTES).T
    times_us = (high.astype(np.int32) & 0x7F) << 16 | middle.astype(np.int32) << 8 | low
    return {"x": x, "y": y, "p": high >> 7, "t": times_us}


def _recordings(source: Path) -> Iterator[RawRecording]:
    for file, content in members(source, PATTERN):
        columns = read_bin(file, content)
        columns["t"] = columns["t"] / 1000
        yield RawRecording(file, columns, label=int(file.parent.name))
