"""A list of arrays that is kept in a temporary file, so that it may be larger than memory."""

import os
import tempfile
import weakref

import numpy as np

from bench_core.sdk import Array, UserError
from bench_plugins.datasets.files import scratch_folder

IN_MEMORY_BYTES = 64 << 20  # A smaller list never reaches the disk.


class Spool:
    """Holds decoded samples until all have been seen, so that no file is decoded twice.

    Some facts, such as the number of channels or the shape of a sensor, depend on every sample.
    """

    def __init__(self) -> None:
        folder = str(scratch_folder())
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES, dir=folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._entries: list[tuple[int, int, np.dtype, tuple[int, ...]]] = []

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, index: int) -> Array:
        start, size, dtype, shape = self._entries[index]
        self._file.seek(start)
        return np.frombuffer(self._file.read(size), dtype).reshape(shape)

    def add(self, array: Array) -> int:
        """Stores an array of numbers, and returns its index."""
        try:
            start = self._file.seek(0, os.SEEK_END)
            self._file.write(array.tobytes())
            self._file.flush()
        except OSError as error:
            raise UserError(
                f"Cannot write to {scratch_folder()}: {error.strerror or error}. Set "
                "BENCH_CACHE_DIR to a folder on a larger disk."
            ) from error
        self._entries.append((start, array.nbytes, array.dtype, array.shape))
        return len(self._entries) - 1
