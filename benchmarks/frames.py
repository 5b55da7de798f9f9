"""Compares Spikegrid with Tonic at turning shuffled batches of N-MNIST into 10 frames.

    python -m benchmarks.frames [FOLDER]    # The folder holds train.zip and test.zip.

Both use one thread. Tonic reads its unpacked files, which the system has cached. Spikegrid is
timed twice: from events in memory, and from its converted copy on disk, as it reads a large
training set. Tonic must be installed. The benchmark takes about 10 s.
"""

import sys
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tonic

from bench_core.folders import data_dir
from bench_core.sdk import Array, Events, as_frames
from benchmarks.datasets import samples_of
from benchmarks.timing import compare, seconds

RECORDINGS, BATCH, STEPS = 1000, 50, 10
TARGET = 20


def tonic_reader(folder: Path, scratch: str) -> Callable[[Array], Array]:
    with zipfile.ZipFile(folder / "train.zip") as archive:
        names = [name for name in archive.namelist() if name.endswith(".bin")]
        names.sort(key=lambda name: Path(name).name)
        files = [archive.extract(name, scratch) for name in names[:RECORDINGS]]
    dataset = tonic.datasets.NMNIST
    to_frames = tonic.transforms.ToFrame(dataset.sensor_size, n_time_bins=STEPS)

    def read(rows: Array) -> Array:
        events = (tonic.io.read_mnist_file(files[row], dataset.dtype) for row in rows)
        return np.stack([to_frames(recording) for recording in events])

    return read


def bin_all(events: Events, batches: Array) -> None:
    for rows in batches:
        as_frames(events[rows], STEPS)


def main(folder: Path) -> None:
    batches = np.random.default_rng(0).permutation(RECORDINGS).reshape(-1, BATCH)
    samples = samples_of(str(folder))
    in_memory = samples[np.arange(RECORDINGS)].data()[:]
    on_disk = Events.on_disk(RECORDINGS, lambda rows: samples[rows].data())
    with TemporaryDirectory() as scratch:
        theirs = tonic_reader(folder, scratch)
        their_counts = theirs(batches[0]).sum(axis=1)
        theirs_s = seconds(lambda: [len(theirs(rows)) for rows in batches])
    # Tonic drops the few events after its last whole step, so the counts differ a little.
    our_counts = as_frames(in_memory[batches[0]], STEPS).values.sum(axis=1)
    assert np.abs(our_counts - their_counts).sum() < 0.001 * our_counts.sum()
    for place, events in (("memory", in_memory), ("disk", on_disk)):
        ours_s = seconds(partial(bin_all, events, batches), repeats=9)
        compare(
            f"{RECORDINGS:,} recordings as frames, from {place}", ours_s, "Tonic", theirs_s, TARGET
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else data_dir() / "n-mnist")
