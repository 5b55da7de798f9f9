"""Finds the unit of time and the shape of the sensor, which users' files seldom state.

Both depend on all recordings. So the recordings wait in a temporary file until the last one has
been seen, and are converted after that.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bench_core.sdk import Batch, BatchedSplits, UserError
from bench_plugins.datasets.events.bundles import Bundle, bundled
from bench_plugins.datasets.events.columns import RawRecording
from bench_plugins.datasets.events.recordings import as_batch, camera_afferents
from bench_plugins.datasets.options import ReadOptions, TimeUnit
from bench_plugins.datasets.splits import batched_splits
from bench_plugins.datasets.spool import Spool

MS_PER_UNIT = {"s": 1000.0, "ms": 1.0, "us": 0.001}
UNIT_NAMES = {"s": "seconds", "ms": "milliseconds", "us": "microseconds"}
# A format's usual unit is believed only if the longest recording then lasts this long. The range
# spans a factor of 1,000, so no second unit can fit it.
LIKELY_MS = (20.0, 20_000.0)
MAX_INPUTS = 4 * 1024 * 1024  # enough for both polarities of a full HD camera
CLOCK_RATIO = 10  # Times are those of a clock if a recording starts this many lengths after 0.


@dataclass
class Survey:
    """What the recordings have in common. Times are in the files' own unit."""

    source: object = None  # the first recording that has spikes
    roles: set[str] = field(default_factory=set)  # which of t, x, y and p the recordings have
    stated_units: set[TimeUnit | None] = field(default_factory=set)
    usual_units: set[TimeUnit | None] = field(default_factory=set)
    polarities: set[int] = field(default_factory=set)
    largest: dict[str, int] = field(default_factory=lambda: {"x": 0, "y": 0})
    latest_start: float = 0.0
    latest_end: float = 0.0
    longest: float = 0.0

    def add_format(self, raw: RawRecording) -> RawRecording:
        """Notes the columns and the unit of one recording, and returns that recording."""
        if len(raw.columns["t"]) == 0:
            return raw
        if self.source is None:
            self.source, self.roles = raw.source, set(raw.columns)
        if raw.columns.keys() != self.roles:
            raise UserError(f"{raw.source} has other columns than {self.source}.")
        self.stated_units.add(raw.stated_unit)
        self.usual_units.add(raw.usual_unit)
        return raw

    def add_events(self, bundle: Bundle) -> None:
        """Checks the events of some recordings, and notes how far their values reach."""
        if len(bundle.columns["t"]) == 0:
            return
        bundle.check_times()
        firsts = bundle.per_recording(np.minimum, "t").astype(np.float64)
        lasts = bundle.per_recording(np.maximum, "t").astype(np.float64)
        self.latest_start = max(self.latest_start, float(firsts.max()))
        self.latest_end = max(self.latest_end, float(lasts.max()))
        self.longest = max(self.longest, float((lasts - firsts).max()))
        for role in sorted(self.roles & {"x", "y"}):
            self.largest[role] = max(self.largest[role], _largest_index(bundle, role))
        if "p" in self.roles:
            self._add_polarities(bundle)

    def _add_polarities(self, bundle: Bundle) -> None:
        column = bundle.columns["p"]
        not_on = column[column != 1]
        if len(not_on) < len(column):
            self.polarities.add(1)
        if len(not_on) == 0:
            return
        # The first event that is not ON shows whether OFF is written as 0 or as -1.
        if self.polarities <= {1}:
            self.polarities.add(-1 if not_on[0] < 0 else 0)
        is_polarity = (column == 1) | (column == min(self.polarities))
        bundle.require(is_polarity, "has polarities other than 0 and 1, or -1 and 1.")

    @property
    def has_clock_times(self) -> bool:
        """Whether the times count from when a device was started, and not from each sample."""
        return 0 < CLOCK_RATIO * self.longest < self.latest_start

    @property
    def duration(self) -> float:
        """The length of the longest recording."""
        return self.longest if self.has_clock_times else self.latest_end

    def time_unit(self, given: TimeUnit | None) -> TimeUnit:
        """Returns the unit that the user or the files state, or else the usual one if it fits."""
        if len(self.stated_units) > 1:
            raise UserError(f"Not all files beside {self.source} state the same unit of time.")
        (stated,) = self.stated_units
        if stated and given and stated != given:
            raise UserError(f"{self.source} counts {UNIT_NAMES[stated]}, but time_unit is {given}.")
        if known := stated or given:
            return known
        usual = next(iter(self.usual_units)) if len(self.usual_units) == 1 else None
        if usual and LIKELY_MS[0] <= self.duration * MS_PER_UNIT[usual] < LIKELY_MS[1]:
            return usual
        raise UserError(
            f"{self.source} does not say in which unit its times are, and the longest recording "
            f"lasts {self.duration:,.6g}. Add --read time_unit=s, time_unit=ms or time_unit=us."
        )

    def shape(self, given: tuple[int, ...] | None) -> tuple[int, ...]:
        """Returns the given shape of the sensor, or else the smallest one that holds all events."""
        width, height = self.largest["x"] + 1, self.largest["y"] + 1
        shape: tuple[int, ...]
        if "y" in self.roles:  # a camera
            shape = (2 if "p" in self.roles else 1, height, width)
        elif len(self.polarities) == 2:
            shape = (2, width)
        else:
            shape = (width,)
        if given and "y" in self.roles and len(given) == 2:
            shape = (shape[0], *given)
        elif given and (len(given) == len(shape) or self.roles == {"t", "x"}):
            shape = tuple(given)
        elif given and "y" not in self.roles and len(given) > 1 and given[0] == 2:
            shape = tuple(given)  # a row of inputs with two polarities, of which one may be silent
        elif given:
            raise UserError(f"The events of {self.source} need a shape like {shape}, not {given}.")
        if math.prod(shape) > MAX_INPUTS:
            raise UserError(
                f"The events beside {self.source} need a sensor of shape {shape}, and the limit is "
                f"{MAX_INPUTS:,} inputs. Check the order of the columns."
            )
        return shape


def read_raw(splits: Sequence[Iterable[RawRecording]], options: ReadOptions) -> BatchedSplits:
    """Converts the training split and, if there is one, the test split. Each is read once."""
    survey = Survey()
    waiting = [_SpooledBundles() for _ in splits]
    example = None
    for split, bundles in zip(splits, waiting, strict=True):
        for bundle in bundled(map(survey.add_format, split)):
            survey.add_events(bundle)
            bundles.add(bundle)
            example = bundle.sources[-1]
    if survey.source is None:
        where = f", such as {example}" if example else ""
        raise UserError(f"There is not one spike in all the recordings{where}.")
    unit, shape = survey.time_unit(options.time_unit), survey.shape(options.shape)
    note = (
        f"Times were read as {UNIT_NAMES[unit]}, so the longest recording lasts "
        f"{survey.duration * MS_PER_UNIT[unit]:,.6g} ms."
    )
    if survey.has_clock_times:
        note += " They are times of a clock, so each recording was moved to start at 0."

    def batches(bundles: Iterable[Bundle]) -> Iterator[Batch]:
        for bundle in bundles:
            converted = _converted(bundle, unit, shape, survey.has_clock_times)
            yield as_batch(converted, shape, options.window_ms)

    return batched_splits(map(batches, waiting), note)


class _SpooledBundles:
    """A list of bundles whose columns wait in a temporary file."""

    def __init__(self) -> None:
        self._spool = Spool()
        self._entries: list[tuple[Bundle, dict[str, int]]] = []

    def add(self, bundle: Bundle) -> None:
        indices = {role: self._spool.add(column) for role, column in bundle.columns.items()}
        self._entries.append((replace(bundle, columns={}), indices))

    def __iter__(self) -> Iterator[Bundle]:
        for bundle, indices in self._entries:
            columns = {role: self._spool[index] for role, index in indices.items()}
            yield replace(bundle, columns=columns)


def _converted(
    bundle: Bundle, unit: TimeUnit, shape: tuple[int, ...], from_first_spike: bool
) -> Bundle:
    """Returns the bundle with times in ms in its column t, and afferents in its column x."""
    times = bundle.columns["t"].astype(np.float64)
    if from_first_spike:
        lengths = np.diff(bundle.starts)
        times -= np.repeat(bundle.per_recording(np.minimum, "t"), lengths[lengths > 0])
    times *= MS_PER_UNIT[unit]
    if len(shape) == 1 or bundle.columns.keys() == {"t", "x"}:
        afferents = bundle.columns["x"].astype(np.int64)
    else:
        afferents = camera_afferents(bundle, (shape[0], math.prod(shape[1:-1]), shape[-1]))
    return replace(bundle, columns={"t": times, "x": afferents})


def _largest_index(bundle: Bundle, role: str) -> int:
    column = bundle.columns[role]
    is_index = column >= 0
    if column.dtype.kind == "f":
        is_index &= np.isfinite(column) & (column == column.round())
    bundle.require(
        is_index,
        f"has a wrong value in its column {role}, which numbers the inputs and so must hold whole "
        "numbers from 0. Check the order of the columns.",
    )
    return int(column.max())
