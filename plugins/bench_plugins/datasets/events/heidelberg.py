"""The Heidelberg data sets SHD and SSC (Cramer et al. 2022), and their HDF5 layout."""

import gzip
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, TYPE_CHECKING

import numpy as np

from bench_core.sdk import Array, BatchedSplits, UserError
from bench_plugins.datasets.events.columns import RawRecording, raw_recording
from bench_plugins.datasets.events.recordings import Recording, in_batches
from bench_plugins.datasets.fetching.download import Remote
from bench_plugins.datasets.fetching.members import reading
from bench_plugins.datasets.fetching.published import Published, existing
from bench_plugins.datasets.files import scratch_folder
from bench_plugins.datasets.options import WindowOption
from bench_plugins.datasets.splits import batched_splits

if TYPE_CHECKING:
    import h5py

FOLDER = "https://zenkelab.org/datasets/"
CHANNELS = 700
ARRAYS = ("spikes/times", "spikes/units", "labels")
SPEAKERS = "extra/speaker"
ROWS_AT_ONCE = 256


class Heidelberg(WindowOption, Published):
    """Spoken words as the spikes of an artificial cochlea with 700 channels."""

    def unpacked(self, location: Path) -> list[Path]:
        train, test = f"{self.name}_train.h5", f"{self.name}_test.h5"
        return existing(
            location,
            (train, test),
            (f"extract/{train}", f"extract/{test}"),
            (f"{train}.gz", f"{test}.gz"),
        )

    def read(self, sources: list[Path]) -> BatchedSplits:
        return batched_splits(
            in_batches(_in_ms(file), (CHANNELS,), self.window_ms) for file in sources
        )


class Shd(Heidelberg):
    """Spiking Heidelberg Digits: the digits 0 to 9 in English and in German."""

    name = "shd"
    remotes = (
        Remote.in_folder(FOLDER, "shd_train.h5.zip", "md5:f3252aeb598ac776c1b526422d90eecb"),
        Remote.in_folder(FOLDER, "shd_test.h5.zip", "md5:1503a5064faa34311c398fb0a1ed0a6f"),
    )


class Ssc(Heidelberg):
    """Spiking Speech Commands: 35 English words. Its validation split is not used."""

    name = "ssc"
    remotes = (
        Remote.in_folder(FOLDER, "ssc_train.h5.zip", "md5:d102be95e7144fcc0553d1f45ba94170"),
        Remote.in_folder(FOLDER, "ssc_test.h5.zip", "md5:a35ff1e9cffdd02a20eb850c17c37748"),
    )


def read_hdf5(file: Path) -> Iterator[RawRecording]:
    """Yields the recordings of a file in SHD's layout, with only a few in memory at a time."""
    with _opened(file) as content:
        times, units, labels = _arrays(file, content)
        speakers = _values(content[SPEAKERS]) if SPEAKERS in content else [None] * len(labels)
        if not len(times) == len(units) == len(labels) == len(speakers):
            raise UserError(f"{file}: its times, units, labels and speakers differ in number.")
        for start in range(0, len(labels), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            for row, train in enumerate(zip(times[rows], units[rows], strict=True), start):
                columns = dict(zip("tx", train, strict=True))
                raw = raw_recording(f"{file}, recording {row},", columns, None)
                yield raw._replace(label=labels[row], group=speakers[row], usual_unit="s")


def _in_ms(file: Path) -> Iterator[Recording]:
    for raw in read_hdf5(file):
        times_ms = raw.columns["t"].astype(np.float32) * 1000  # float16 would lose precision
        yield Recording(raw.source, times_ms, raw.columns["x"], raw.label, raw.group)


def _arrays(file: Path, content: "h5py.File") -> tuple["h5py.Dataset", "h5py.Dataset", Array]:
    if missing := [name for name in ARRAYS if not getattr(content.get(name), "shape", None)]:
        raise UserError(
            f"{file} lacks {' and '.join(missing)}. An HDF5 file needs SHD's layout: the arrays "
            "spikes/times and spikes/units with a list for each recording, and labels."
        )
    times, units, labels = (content[name] for name in ARRAYS)
    if labels.size != len(labels):
        raise UserError(f"{file} has labels of shape {labels.shape}, not one for each recording.")
    return times, units, _values(labels)


def _values(array: "h5py.Dataset") -> Array:
    is_text = array.dtype.kind in "SO"
    return np.ravel(array.asstr("utf-8")[:] if is_text else array[:])


@contextmanager
def _opened(file: Path) -> Iterator["h5py.File"]:
    import h5py  # It is slow to import.

    with _unpacked(file) as plain, reading(file), h5py.File(plain, "r", locking=False) as content:
        yield content


@contextmanager
def _unpacked(file: Path) -> Iterator[Path]:
    """Unpacks a compressed file while it is read, because HDF5 needs random access."""
    if file.suffix not in (".zip", ".gz"):
        yield file
        return
    with TemporaryDirectory(dir=scratch_folder()) as folder:
        plain = Path(folder, file.stem)
        with reading(file), plain.open("wb") as target, _stream(file) as stream:
            shutil.copyfileobj(stream, target)
        yield plain


@contextmanager
def _stream(file: Path) -> Iterator[IO[bytes] | gzip.GzipFile]:
    if file.suffix == ".gz":
        with gzip.open(file) as stream:
            yield stream
        return
    with zipfile.ZipFile(file) as archive:
        largest = max(archive.infolist(), key=lambda entry: entry.file_size)
        with archive.open(largest) as member:
            yield member
