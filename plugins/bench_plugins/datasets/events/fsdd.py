"""The Free Spoken Digit Dataset, as spikes, with two of its six speakers held out."""

from collections.abc import Iterator
from pathlib import Path

from bench_core.sdk import Batch, BatchedSplits
from bench_plugins.datasets.events import sound
from bench_plugins.datasets.events.recordings import Recording, in_batches
from bench_plugins.datasets.fetching.download import Remote
from bench_plugins.datasets.fetching.members import holds, members
from bench_plugins.datasets.fetching.published import Published
from bench_plugins.datasets.options import WindowOption

URL = (
    "https://github.com/Jakobovski/free-spoken-digit-dataset/archive/"
    "26eb9aaf76e81b692f806f9140c2d2777410d7a1.zip"
)
CONTENT = "sha256:45a9b976ba3397a2fd5c70a9f2e43c34f442a3a6be47392ecfc41174b678f37e"
PATTERN = "[0-9]_*_*.wav"  # DIGIT_SPEAKER_INDEX.wav
TEST_SPEAKERS = ("theo", "yweweler")
SAMPLE_RATE_HZ = 8000
WINDOW_MS = 1000.0


def names_and_sounds(archive: Path) -> bytes:
    """Returns the bytes that the checksum covers. GitHub may pack the archive anew each time."""
    return b"".join(file.name.encode() + content for file, content in members(archive, PATTERN))


class Fsdd(WindowOption, Published):
    """3,000 spoken digits. The official split shares its speakers, so it is not used."""

    name = "fsdd"
    remotes = (Remote("recordings.zip", (URL,), CONTENT, names_and_sounds),)

    def find(self, location: Path) -> list[Path]:
        for source in (*self.archives(location), location / "recordings", location):
            if all(holds(source, f"0_{speaker}_0.wav") for speaker in TEST_SPEAKERS):
                return [source]
        return []

    def read(self, sources: list[Path]) -> BatchedSplits:
        train, test = (self._batches(sources[0], is_test) for is_test in (False, True))
        speakers = " and ".join(TEST_SPEAKERS)
        note = f"The speakers {speakers} are the test set. The spikes are made by Spikegrid."
        return BatchedSplits(train, test, note=note)

    def _batches(self, source: Path, is_test: bool) -> Iterator[Batch]:
        window_ms = self.window_ms or WINDOW_MS
        return in_batches(_recordings(source, is_test, window_ms), (sound.BANDS,), window_ms)


def _recordings(source: Path, is_test: bool, window_ms: float) -> Iterator[Recording]:
    top_hz = sound.top_frequency(SAMPLE_RATE_HZ)
    for file, content in members(source, PATTERN):
        digit, speaker = file.name.split("_")[:2]
        if (speaker in TEST_SPEAKERS) == is_test:
            times_ms, bands = sound.sound_spikes(file, content, top_hz, window_ms)
            yield Recording(file, times_ms, bands, int(digit), speaker)
