"""Stores samples in flat binary files. Workers map them into memory and do not copy them.

A *part* is one set of such files: PREFIX.values for images and frames, or PREFIX.times,
PREFIX.afferents and PREFIX.starts for events.
"""

import math
import mmap
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from bench_core import cache
from bench_core.files import writing
from bench_core.folders import cache_dir
from bench_core.sdk import Array, Data, Events, Frames, Images
from bench_core.sdk.kinds import take_trains

Kind = Literal["images", "frames", "events"]
KINDS: dict[str, type[Images | Frames | Events]] = {
    "images": Images,
    "frames": Frames,
    "events": Events,
}
WIDENED_AT_ONCE = 1 << 24  # the number of bytes that are converted to floats in one piece
KEPT_MAPPED = 32 << 20  # the number of bytes that a worker reads before it releases mapped pages


@dataclass(frozen=True)
class InputSpec:
    """The kind and the shape of the samples of a data set."""

    kind: Kind
    shape: tuple[int, ...]  # of an image, or of a sensor's inputs
    window_ms: float | None = None  # the length of a recording
    steps: int | None = None  # of frames

    def __post_init__(self) -> None:
        object.__setattr__(self, "shape", tuple(self.shape))

    @property
    def array_shape(self) -> tuple[int, ...]:
        """The shape of one sample's array, for images and frames."""
        return (self.steps, *self.shape) if self.steps else self.shape

    def __str__(self) -> str:
        shape = " × ".join(map(str, self.shape))
        if self.kind == "images":
            return f"images of {shape}"
        steps = f" in {self.steps} steps" if self.steps else ""
        return f"{self.kind} of {shape} inputs over {self.window_ms:,.6g} ms{steps}"


def as_images(pixels: Array) -> Images:
    """Returns `Images` from pixels that are uint8, or floats from 0 to 1."""
    return Images(np.divide(pixels, 255, dtype=np.float32) if pixels.dtype == np.uint8 else pixels)


def _afferent_type(shape: tuple[int, ...]) -> DTypeLike:
    return np.uint16 if math.prod(shape) <= 1 << 16 else np.int32


class PartWriter:
    """Appends batches to a part. Values are stored as uint8 unless any batch has floats."""

    def __init__(self, prefix: Path, kind: Kind) -> None:
        self.prefix, self.kind = prefix, kind
        self.dtype, self._spikes = "uint8", 0
        if kind == "events":
            self._append("starts", np.zeros(1, np.int64))

    def add(self, batch: Array | Events) -> None:
        if isinstance(batch, Events):
            self._append("starts", batch.starts[1:] + self._spikes)
            self._append("times", batch.times_ms)
            self._append("afferents", batch.afferents.astype(_afferent_type(batch.shape)))
            self._spikes += len(batch.times_ms)
            return
        if batch.dtype != np.uint8 and self.dtype == "uint8":
            self._widen()
        self._append("values", batch if self.dtype == "uint8" else self._as_floats(batch))

    def _as_floats(self, values: Array) -> Array:
        return as_images(values).values if self.kind == "images" else values.astype(np.float32)

    def _widen(self) -> None:
        """Converts the values that have been written so far to float32."""
        self.dtype = "float32"
        file = self.prefix.with_suffix(".values")
        if file.exists():
            narrow = file.rename(self.prefix.with_suffix(".narrow"))
            with narrow.open("rb") as stream:
                while piece := stream.read(WIDENED_AT_ONCE):
                    self._append("values", self._as_floats(np.frombuffer(piece, np.uint8)))
            narrow.unlink()

    def _append(self, column: str, values: Array) -> None:
        with writing(self.prefix.parent), self.prefix.with_suffix(f".{column}").open("ab") as file:
            file.write(np.ascontiguousarray(values).reshape(-1).data)


class Part:
    """A finished part, mapped into memory."""

    def __init__(self, prefix: Path, spec: InputSpec, dtype: str) -> None:
        self.prefix, self.spec = prefix, spec
        self._maps: list[mmap.mmap] = []
        self._bytes_read = 0
        if spec.kind == "events":
            self._starts = self._map("starts", np.int64)
            self._times = self._map("times", np.float32)
            self._afferents = self._map("afferents", _afferent_type(spec.shape))
            self.sample_bytes = 8 * max(len(self._times) // (len(self._starts) - 1), 1)
        else:
            self._values = self._map("values", dtype).reshape(-1, *spec.array_shape)
            self.sample_bytes = 4 * math.prod(spec.array_shape)  # once it is read

    def _map(self, column: str, dtype: DTypeLike) -> Array:
        path = self.prefix.with_suffix(f".{column}")
        if not path.stat().st_size:
            return np.empty(0, dtype)
        with path.open("rb") as file:
            self._maps.append(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        return np.frombuffer(self._maps[-1], dtype)

    def stored_values(self, rows: Array) -> Array:
        """Returns a copy of these images or frames, in the type in which they are stored."""
        values = self._values[rows]
        self._release(values.nbytes)
        return values

    def read(self, rows: Array) -> Data:
        spec = self.spec
        if spec.kind == "images":
            return as_images(self.stored_values(rows))
        assert spec.window_ms is not None
        if spec.kind == "frames":
            return Frames(self.stored_values(rows), spec.window_ms)
        starts, (times, afferents) = take_trains(self._starts, rows, self._times, self._afferents)
        times, afferents = np.require(times, requirements="O"), afferents.astype(np.int32)
        self._release(2 * times.nbytes)
        return Events(starts, times, afferents, math.prod(spec.shape), spec.window_ms, spec.shape)

    def _release(self, bytes_read: int) -> None:
        """Releases the mapped pages of a large part from time to time.

        They stay in the system's file cache, but no longer count as this worker's memory.
        """
        self._bytes_read += bytes_read
        if self._bytes_read > KEPT_MAPPED and sum(map(len, self._maps)) > KEPT_MAPPED:
            self._bytes_read = 0
            for mapping in self._maps:
                mapping.madvise(mmap.MADV_DONTNEED)


@contextmanager
def draft_folder(kind: str) -> Iterator[Path]:
    """Makes a new folder in the cache, and deletes it afterwards unless it has been finished."""
    cache.prepare()
    draft = cache_dir() / kind / f".{uuid.uuid4().hex}.part"
    with writing(draft):
        pass
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def finish_folder(draft: Path, key: str) -> Path:
    """Renames a draft to `key`. If an intact folder has that name already, that one is kept."""
    folder = draft.with_name(key)
    draft.joinpath("stamps").write_text(_stamps(draft), encoding="utf-8")
    if not is_intact(folder):
        shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):  # another process was quicker
            draft.rename(folder)
    shutil.rmtree(draft, ignore_errors=True)
    return folder


def is_intact(folder: Path) -> bool:
    """Returns whether a finished folder exists, and its files have not changed since."""
    try:
        intact = folder.joinpath("stamps").read_text(encoding="utf-8") == _stamps(folder)
    except OSError:
        return False
    cache.mark_used(folder)
    return intact


def _stamps(folder: Path) -> str:
    files = [(file.name, file.stat()) for file in sorted(folder.iterdir()) if file.name != "stamps"]
    return "".join(f"{name} {each.st_size} {each.st_mtime_ns}\n" for name, each in files)
