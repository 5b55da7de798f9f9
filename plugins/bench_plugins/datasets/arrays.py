"""Arrays that are read one block at a time, so that a data set need not fit in memory."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import IO, Any, NamedTuple, Self

import numpy as np

from bench_core.sdk import Array, Batch, UserError
from bench_plugins.datasets.limits import check_memory

BLOCK_VALUES = 1 << 20  # read and converted at a time, so that temporaries stay small


@dataclass(frozen=True, eq=False)
class LazyArray:
    """An array with a sample in each row. Each call of `blocks` reads it from the start."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    blocks: Callable[[], Iterator[Array]]

    def __len__(self) -> int:
        return self.shape[0] if self.shape else 0

    @classmethod
    def of(cls, array: Array) -> Self:
        """Wraps an array that is in memory or is memory-mapped."""

        def blocks() -> Iterator[Array]:
            for rows in row_blocks(array.shape):
                yield array[rows.start : rows.stop]

        return cls(array.shape, array.dtype, blocks)

    @classmethod
    def stored(
        cls,
        source: object,
        open_values: Callable[[], AbstractContextManager[IO[bytes]]],
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
    ) -> Self:
        """Wraps the values in a file. `open_values` opens it at the place where they start."""
        row_bytes = math.prod(shape[1:]) * dtype.itemsize

        def damaged(how: str) -> UserError:
            size = math.prod(shape) * dtype.itemsize
            return UserError(
                f"{source} is {how} than its header says ({size:,} bytes of values). Get it again."
            )

        def blocks() -> Iterator[Array]:
            with open_values() as stream:
                for rows in row_blocks(shape):
                    body = stream.read(len(rows) * row_bytes)
                    if len(body) < len(rows) * row_bytes:
                        raise damaged("shorter")
                    yield np.frombuffer(body, dtype).reshape(len(rows), *shape[1:])
                if stream.read(1):  # Reaching the end also makes gzip verify its checksum.
                    raise damaged("longer")

        return cls(shape, dtype, blocks)

    def whole(self, source: object) -> Array:
        """Reads the whole array into memory."""
        check_memory(source, math.prod(self.shape) * self.dtype.itemsize)
        if not len(self):
            return np.zeros(self.shape, self.dtype)
        return np.concatenate(list(self.blocks()))


def row_blocks(shape: Sequence[int]) -> Iterator[range]:
    """Divides the rows of an array of this shape into blocks of a convenient size."""
    step = max(1, BLOCK_VALUES // max(1, math.prod(shape[1:])))
    for start in range(0, shape[0], step):
        yield range(start, min(start + step, shape[0]))


class Part(NamedTuple):
    """A split as it is stored, and what its reader had to assume."""

    samples: LazyArray
    labels: Array
    groups: Array | None = None
    note: str = ""
    split_question: str = ""  # The run stops with this message if no test split is found.

    def batches(self, convert: Callable[[Array], Any]) -> Iterator[Batch]:
        """Reads the split, and passes each block of samples through `convert`."""
        start = 0
        for block in self.samples.blocks():
            rows = slice(start, start + len(block))
            groups = None if self.groups is None else self.groups[rows]
            yield Batch(convert(block), self.labels[rows], groups)
            start = rows.stop


def stacked(
    sample: Callable[[int], Array], numbers: range, shape: tuple[int, ...], dtype: np.dtype[Any]
) -> LazyArray:
    """Returns the samples with these numbers, each broadcast to `shape`, as one array."""

    def blocks() -> Iterator[Array]:
        for rows in row_blocks((len(numbers), *shape)):
            block = np.empty((len(rows), *shape), dtype)
            for place, row in enumerate(rows):
                block[place] = sample(numbers[row])
            yield block

    return LazyArray((len(numbers), *shape), dtype, blocks)
