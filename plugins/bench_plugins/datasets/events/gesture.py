"""DVS Gesture (Amir et al. 2017), as Tonic or SpikingJelly has cut it into single gestures."""

from collections.abc import Iterator
from pathlib import Path, PurePath

import numpy as np

from bench_core.sdk import BatchedSplits, UserError
from bench_plugins.datasets.events.columns import RawRecording, raw_recording
from bench_plugins.datasets.events.recordings import camera_batches
from bench_plugins.datasets.fetching.download import Remote
from bench_plugins.datasets.fetching.members import holds, members
from bench_plugins.datasets.fetching.published import Published, existing
from bench_plugins.datasets.formats import npz
from bench_plugins.datasets.options import WindowOption

FOLDER = "https://api.figshare.com/v2/file/download/"
SHAPE = (2, 128, 128)
TONIC_FILES = "user*/[0-9]*.npy"  # USER_LIGHT/LABEL.npy, with times in ms
SPIKINGJELLY_FILES = "[0-9]*/user*.npz"  # LABEL/USER_LIGHT_NUMBER.npz, with clock times in µs


class DvsGesture(WindowOption, Published):
    """11 gestures of hands and arms in front of an event camera. The users are the groups."""

    name = "dvs-gesture"
    remotes = (
        Remote(
            "ibmGestureTrain.tar.gz", (FOLDER + "38022171",), "md5:3a8f0d4120a166bac7591f77409cb105"
        ),
        Remote(
            "ibmGestureTest.tar.gz", (FOLDER + "38020584",), "md5:56070e45dadaa85fff82e0fbfbc06de5"
        ),
    )

    def unpacked(self, location: Path) -> list[Path]:
        if holds(location / "events_np/test", SPIKINGJELLY_FILES):
            return existing(location, ("events_np/train", "events_np/test"))
        return existing(location, ("ibmGestureTrain", "ibmGestureTest"))

    def read(self, sources: list[Path]) -> BatchedSplits:
        is_tonic = sources[0].name.startswith("ibmGesture")
        read = _from_tonic if is_tonic else _from_spikingjelly
        train, test = (camera_batches(read(source), SHAPE, self.window_ms) for source in sources)
        library = "Tonic" if is_tonic else "SpikingJelly"
        return BatchedSplits(train, test, note=f"The gestures are those that {library} cuts out.")


def _from_tonic(source: Path) -> Iterator[RawRecording]:
    for file, content in members(source, TONIC_FILES):
        yield _recording(file, content, label=file.stem, trial=file.parent.name, ms_per_unit=1)


def _from_spikingjelly(source: Path) -> Iterator[RawRecording]:
    for file, content in members(source, SPIKINGJELLY_FILES):
        yield _recording(file, content, label=file.parent.name, trial=file.stem, ms_per_unit=0.001)


def _recording(
    file: PurePath, content: bytes, label: str, trial: str, ms_per_unit: float
) -> RawRecording:
    columns = raw_recording(file, npz.read_sample(file, content), "xypt").columns
    if len(columns["t"]):
        if columns.keys() != set("xypt"):
            raise UserError(f"{file} needs the columns x, y, p and t. Get the data set again.")
        times = columns["t"].astype(np.float64)
        columns["t"] = (times - times.min()) * ms_per_unit
    user = trial.partition("_")[0]
    return RawRecording(file, columns, int(label), user)
