"""The kinds of data that pass between stages. Each holds a batch of samples in read-only arrays.

Every kind has ``len(data)``, ``data.shape``, ``data.width``, ``data[rows]`` and
``data.batches(size)``. `Spikes` stands for any of the four kinds of spikes, `Data` for any kind at
all, and `Array` for any NumPy array.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Rows: TypeAlias = slice | Array
SHORT_TRAIN = 100  # up to this mean number of spikes, indexing is faster than joining slices


@dataclass(frozen=True, eq=False)
class _Samples:
    """What all kinds have in common.

    A large training set stays on disk. Taking rows or batches then reads only those samples, while
    an array attribute such as `values` reads all of them into memory.
    """

    _arrays: ClassVar[dict[str, DTypeLike]]  # the fields that hold arrays, with their types

    def __post_init__(self) -> None:
        for name, dtype in self._arrays.items():
            view = np.ascontiguousarray(getattr(self, name), dtype).view()
            view.flags.writeable = False
            object.__setattr__(self, name, view)

    def __len__(self) -> int:
        return len(self._on_disk.rows) if self._is_on_disk else self._count()

    def __getitem__(self, rows: Rows) -> Self:
        """Returns the samples that a slice, an array of row numbers or a boolean mask selects."""
        if isinstance(rows, int | np.integer):
            raise TypeError(
                f"{type(self).__name__} always hold a batch, so one number cannot index them. "
                "Write data[i : i + 1] for one sample, or loop over data.batches(size)."
            )
        if self._is_on_disk:
            return self._on_disk.read(self._on_disk.rows[rows])
        return self._take(rows)

    def batches(self, size: int) -> Iterator[tuple[slice, Self]]:
        """Yields the samples in order, as pairs of a slice and the batch at that slice.

        Parameters
        ----------
        size
            The number of samples per batch. The last batch may be smaller.

        Examples
        --------
        >>> labels = np.array([0, 1, 2])
        >>> for rows, batch in Features(np.zeros((3, 5))).batches(2):
        ...     print(len(batch), labels[rows])
        2 [0 1]
        1 [2]
        """
        for start in range(0, len(self), size):
            rows = slice(start, min(start + size, len(self)))
            yield rows, self[rows]

    @classmethod
    def on_disk(cls, count: int, read: Callable[[Array], Self]) -> Self:
        """Returns data whose samples are loaded only when they are asked for.

        Parameters
        ----------
        count
            The number of samples.
        read
            A function that takes an array of row numbers, and returns those samples.

        Examples
        --------
        >>> data = Features.on_disk(1000, lambda rows: Features(rows[:, None] / 1000))
        >>> print(data[500:501].values)
        [[0.5]]
        """
        first = read(np.arange(1))
        data = object.__new__(cls)
        for field in fields(first):
            if field.name not in cls._arrays:
                vars(data)[field.name] = getattr(first, field.name)
        vars(data)["_on_disk"] = _OnDisk(np.arange(count), read, first)
        return data

    @property
    def _is_on_disk(self) -> bool:
        return "_on_disk" in vars(self)

    def _load(self) -> None:
        whole = self._on_disk.read(self._on_disk.rows)
        del vars(self)["_on_disk"]
        vars(self).update(vars(whole))

    def __getstate__(self) -> dict[str, Any]:
        if self._is_on_disk:
            self._load()
        return vars(self)

    if TYPE_CHECKING:

        @property
        def _on_disk(self) -> "_OnDisk": ...

    else:

        def __getattr__(self, name: str) -> Any:
            if name in self._arrays and self._is_on_disk:
                self._load()
            return object.__getattribute__(self, name)

    def _count(self) -> int:
        raise NotImplementedError

    def _take(self, rows: Rows) -> Self:
        raise NotImplementedError


@dataclass(frozen=True)
class _OnDisk:
    rows: Array  # the numbers of all samples
    read: Callable[[Array], Any]
    first: Any  # the first sample, which has the same shape as all others


@dataclass(frozen=True, eq=False)
class _Dense(_Samples):
    _arrays: ClassVar = {"values": np.float32}

    values: Array

    def _count(self) -> int:
        return len(self.values)

    def _take(self, rows: Rows) -> Self:
        return replace(self, values=self.values[rows])

    @property
    def _sample_shape(self) -> tuple[int, ...]:
        loaded = self._on_disk.first if self._is_on_disk else self
        return loaded.values.shape[1:]

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one sample, such as (channels, height, width)."""
        return self._sample_shape

    @property
    def width(self) -> int:
        """The number of inputs, which is the product of `shape`."""
        return math.prod(self.shape)

    @property
    def flat(self) -> Array:
        """The values with each sample as one row."""
        return self.values.reshape(len(self), math.prod(self._sample_shape))


class Features(_Dense):
    """Activations from 0 to 1, which extractors give and encoders take.

    Parameters
    ----------
    values
        Flat rows as (samples, width), or maps as (samples, channels, height, width). They are held
        as float32.

    Examples
    --------
    >>> maps = Features(np.zeros((100, 6, 12, 12)))
    >>> len(maps), maps.shape, maps.width, maps.flat.shape
    (100, (6, 12, 12), 864, (100, 864))
    """


class Images(Features):
    """Pictures. A stage that takes `Features` accepts them too.

    Parameters
    ----------
    values
        Pixels from 0 to 1, as (samples, channels, height, width).

    Examples
    --------
    >>> pixels = np.full((2, 1, 28, 28), 255, np.uint8)
    >>> Images(pixels / 255).shape
    (1, 28, 28)
    """


@dataclass(frozen=True, eq=False)
class Latencies(_Dense):
    """Spikes in which each afferent fires at most once.

    Parameters
    ----------
    values
        The time of each afferent's spike in ms, as (samples, ...). An afferent that does not fire
        has `inf`.
    window_ms
        The duration of a sample.

    Examples
    --------
    >>> code = Latencies([[2.0, np.inf, 7.5]], window_ms=10)
    >>> print(np.isfinite(code.flat).sum(axis=1))  # the number of spikes per sample
    [2]
    """

    window_ms: float


@dataclass(frozen=True, eq=False)
class Rates(_Dense):
    """Spikes in which each afferent fires a Poisson train. `as_events` draws the trains.

    Parameters
    ----------
    values
        The rate of each afferent in Hz, as (samples, ...).
    window_ms
        The duration of a sample.

    Examples
    --------
    >>> code = Rates([[0.0, 200.0]], window_ms=500)
    >>> print(np.unique(as_events(code).afferents))
    [1]
    """

    window_ms: float


@dataclass(frozen=True, eq=False)
class Frames(_Dense):
    """Spike counts in equal steps of time.

    Parameters
    ----------
    values
        The counts as (samples, steps, ...), where the remaining axes are those of the sensor.
    window_ms
        The duration of a sample, which is that of all steps together.

    Examples
    --------
    >>> frames = Frames(np.zeros((8, 30, 2, 34, 34)), window_ms=300)
    >>> len(frames), frames.steps, frames.shape
    (8, 30, (2, 34, 34))
    """

    window_ms: float

    @property
    def steps(self) -> int:
        """The number of time steps per sample."""
        return self._sample_shape[0]

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one step of one sample, such as (polarities, height, width)."""
        return self._sample_shape[1:]


@dataclass(frozen=True, eq=False)
class Events(_Samples):
    """Any spike trains, as one list of the spikes of all samples. See also `from_trains`.

    Parameters
    ----------
    starts
        Where the spikes of each sample begin, followed by the total number of spikes. Sample i has
        the spikes ``starts[i]:starts[i+1]``, which are sorted by time.
    times_ms
        The time of each spike, from 0 to `window_ms`.
    afferents
        The afferent of each spike, from 0 to `width` - 1.
    width
        The number of afferents.
    window_ms
        The duration of a sample.
    sensor_shape
        The layout of the afferents, such as (polarities, height, width), if they have one.
        Afferents are numbered as `np.ravel_multi_index` does.

    Examples
    --------
    >>> events = Events([0, 2, 3], [1.0, 4.0, 2.5], [0, 3, 1], width=4, window_ms=10)
    >>> print(len(events), events.sample_index, events[1:].times_ms)
    2 [0 0 1] [2.5]
    """

    _arrays: ClassVar = {"starts": np.int64, "times_ms": np.float32, "afferents": np.int32}

    starts: Array
    times_ms: Array
    afferents: Array
    width: int
    window_ms: float
    sensor_shape: tuple[int, ...] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not len(self.starts) or self.starts[0] or (self.starts[1:] < self.starts[:-1]).any():
            raise ValueError("The `starts` of events must begin with 0 and must never decrease.")
        if not self.starts[-1] == len(self.times_ms) == len(self.afferents):
            raise ValueError("Events need one time and one afferent for each spike in `starts`.")
        if math.prod(self.shape) != self.width:
            raise ValueError(f"A sensor of shape {self.shape} does not have {self.width} inputs.")
        # Read as unsigned numbers, negative ones are the largest, so one pass tests both limits.
        if len(self.afferents) and self.afferents.view(np.uint32).max() >= self.width:
            raise ValueError(f"The afferents of these events must be from 0 to {self.width - 1}.")

    @classmethod
    def from_trains(
        cls, trains: Iterable[tuple[ArrayLike, ArrayLike]], shape: Sequence[int], window_ms: float
    ) -> Self:
        """Builds events from the spikes of each sample.

        Parameters
        ----------
        trains
            For each sample, a pair of the spike times in ms and their afferents. The spikes need
            not be sorted.
        shape
            The layout of the afferents, such as (700,) or (2, 34, 34).
        window_ms
            The duration of a sample.

        Examples
        --------
        >>> trains = [([4.0, 1.0], [3, 0]), ([], [])]
        >>> events = Events.from_trains(trains, shape=(4,), window_ms=10)
        >>> print(events.starts, events.times_ms, events.afferents)
        [0 2 2] [1. 4.] [0 3]
        """
        times, afferents = [np.empty(0, np.float32)], [np.empty(0, np.int32)]
        for sample, (train_times, train_afferents) in enumerate(trains):
            if np.shape(train_times) != np.shape(train_afferents):
                raise ValueError(
                    f"Sample {sample} has {np.size(train_times)} spike times but "
                    f"{np.size(train_afferents)} afferents. Each spike needs one of each."
                )
            order = np.argsort(train_times, kind="stable")
            times.append(np.asarray(train_times, np.float32)[order])
            afferents.append(np.asarray(train_afferents, np.int32)[order])
        starts = np.cumsum([len(train) for train in times])
        sensor_shape = tuple(map(int, shape))
        width = math.prod(sensor_shape)
        return cls(
            starts, np.concatenate(times), np.concatenate(afferents), width, window_ms, sensor_shape
        )

    @property
    def shape(self) -> tuple[int, ...]:
        """The layout of the inputs, such as (polarities, height, width), or else (width,)."""
        return self.sensor_shape or (self.width,)

    @property
    def sample_index(self) -> Array:
        """For each spike, the number of the sample that it belongs to."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def _count(self) -> int:
        return len(self.starts) - 1

    def _take(self, rows: Rows) -> Self:
        starts, (times, afferents) = take_trains(self.starts, rows, self.times_ms, self.afferents)
        return replace(self, starts=starts, times_ms=times, afferents=afferents)


def take_trains(starts: Array, rows: Rows, *columns: Array) -> tuple[Array, list[Array]]:
    """Selects samples from columns with one entry per spike. Returns new starts and columns."""
    firsts, ends = starts[:-1][rows], starts[1:][rows]
    lengths = ends - firsts
    new_starts = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(out=new_starts[1:])
    if len(firsts) and (firsts[1:] == ends[:-1]).all():  # they are neighbours, so nothing is copied
        return new_starts, [column[firsts[0] : ends[-1]] for column in columns]
    if new_starts[-1] <= SHORT_TRAIN * len(lengths):
        spikes = np.arange(new_starts[-1]) + np.repeat(firsts - new_starts[:-1], lengths)
        return new_starts, [column[spikes] for column in columns]
    spans = [slice(first, end) for first, end in zip(firsts.tolist(), ends.tolist(), strict=True)]
    return new_starts, [np.concatenate([column[span] for span in spans]) for column in columns]


def concatenate(parts: Sequence[Any]) -> Any:
    """Joins batches into one batch of the same kind.

    Parameters
    ----------
    parts
        One or more batches of the same kind and sample shape. `Events` may differ in their windows,
        and the result has the longest.

    Examples
    --------
    >>> data = Features(np.zeros((5, 3)))
    >>> len(concatenate([data[:2], data[4:]]))
    3
    """
    first = parts[0]
    if len(parts) == 1:
        return first
    for part in parts:
        if not (isinstance(part, type(first)) or isinstance(first, type(part))):
            raise TypeError(f"{type(first).__name__} cannot be joined with {type(part).__name__}.")
    if not isinstance(first, Events):
        return replace(first, values=np.concatenate([part.values for part in parts]))
    lengths = np.concatenate([[0], *(part.starts[1:] - part.starts[:-1] for part in parts)])
    return replace(
        first,
        starts=np.cumsum(lengths),
        times_ms=np.concatenate([part.times_ms for part in parts]),
        afferents=np.concatenate([part.afferents for part in parts]),
        window_ms=max(part.window_ms for part in parts),
    )


Spikes: TypeAlias = Latencies | Rates | Frames | Events
Data: TypeAlias = Features | Spikes
