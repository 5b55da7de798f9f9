"""Joins recordings into bundles, so that NumPy can check and convert many in one call."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from bench_core.sdk import Array, UserError
from bench_plugins.datasets.events.columns import RawRecording

# A bundle is full at either of these sizes. They bound the memory that a conversion needs.
BUNDLE_SPIKES = 250_000
BUNDLE_RECORDINGS = 10_000


@dataclass(frozen=True, eq=False)
class Bundle:
    """Several recordings, of which number i has the events ``starts[i]:starts[i + 1]``."""

    sources: list[object]  # what messages call each recording
    labels: Array
    groups: Array | None
    starts: Array
    columns: dict[str, Array]  # as in `RawRecording`

    def recording_of(self, event: int) -> int:
        """Returns the number of the recording that has this event."""
        return int(np.searchsorted(self.starts, event, side="right")) - 1

    def require(self, is_right: Array, fault: str) -> None:
        """Raises `UserError` about the first recording with an event that is not right."""
        if not is_right.all():
            source = self.sources[self.recording_of(int(is_right.argmin()))]
            raise UserError(f"{source} {fault}")

    def check_times(self) -> None:
        """Refuses times that no spike can have."""
        times = self.columns["t"]
        self.require(
            np.isfinite(times), "has spike times that are NaN or infinite. Remove those spikes."
        )
        self.require(times >= 0, "has negative spike times. Shift all times to start at 0.")

    def per_recording(self, reduce: np.ufunc, role: str) -> Array:
        """Reduces a column, as with `np.minimum`, for each recording that has spikes."""
        has_spikes = np.diff(self.starts) > 0
        return reduce.reduceat(self.columns[role], self.starts[:-1][has_spikes])


def bundled(recordings: Iterable[RawRecording]) -> Iterator[Bundle]:
    """Yields each bundle as soon as it is full. All recordings with spikes need equal roles."""
    waiting: list[RawRecording] = []
    spikes = 0
    for recording in recordings:
        waiting.append(recording)
        spikes += len(recording.columns["t"])
        if spikes >= BUNDLE_SPIKES or len(waiting) >= BUNDLE_RECORDINGS:
            yield _bundle(waiting)
            waiting, spikes = [], 0
    if waiting:
        yield _bundle(waiting)


def _bundle(recordings: list[RawRecording]) -> Bundle:
    lengths = [len(recording.columns["t"]) for recording in recordings]
    # An empty recording may lack columns, and the types of its columns mean nothing.
    filled = [recording.columns for recording in recordings if len(recording.columns["t"])]
    filled = filled or [{"t": np.empty(0), "x": np.empty(0, int)}]
    groups = [recording.group for recording in recordings]
    return Bundle(
        sources=[recording.source for recording in recordings],
        labels=np.array([recording.label for recording in recordings]),
        groups=None if groups[0] is None else np.array(groups),
        starts=np.cumsum([0, *lengths]),
        columns={role: np.concatenate([columns[role] for columns in filled]) for role in filled[0]},
    )
