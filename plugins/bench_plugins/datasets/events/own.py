"""Reads users' own recordings of spikes and sound.

To add a format, write its decoder in a new module, as `numpy_files` does, and add it to one of
the two tables below. Splits, labels, archives and the unit of time then work as for the others.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from bench_core.sdk import Array, BatchedSplits, UserError
from bench_plugins.datasets.events import heidelberg, nmnist, numpy_files, sound
from bench_plugins.datasets.events.braille import Braille
from bench_plugins.datasets.events.columns import RawRecording, raw_recording
from bench_plugins.datasets.events.recordings import Recording, in_batches
from bench_plugins.datasets.events.survey import read_raw
from bench_plugins.datasets.files import suffix_of
from bench_plugins.datasets.options import FOLDER_OPTIONS, ReadOptions
from bench_plugins.datasets.splits import Sample, batched_splits

# The formats in which a file holds one sample. Its label comes from its folder or from a table.
SAMPLE_FORMATS: dict[str, Callable[[Path, ReadOptions], RawRecording]] = {
    ".bin": nmnist.read_file,
    ".npy": numpy_files.read_file,
    ".npz": numpy_files.read_file,
}
# The formats in which a file holds a whole split, with its labels.
SPLIT_FORMATS: dict[str, Callable[[Path], Iterator[RawRecording]]] = {
    ".h5": heidelberg.read_hdf5,
    ".hdf5": heidelberg.read_hdf5,
}
# Sound and Braille's pickles are not in the tables, because their unit and inputs are known.
SAMPLE_SUFFIXES = (*SAMPLE_FORMATS, ".wav")
SPLIT_SUFFIXES = (*SPLIT_FORMATS, ".pkl")

# The events, the label and the group of a sample that a Python program holds.
HeldSample = tuple[Array | Mapping[str, Array], object, object]


def read_split_files(files: list[Path], options: ReadOptions) -> BatchedSplits:
    """Reads a data set that has one file for each split."""
    suffix = suffix_of(files[0])
    if suffix == ".pkl":
        options.refuse_all_but(("window_ms", "test_split"), "Braille recordings")
        return Braille(window_ms=options.window_ms).read(files)
    return read_raw([SPLIT_FORMATS[suffix](file) for file in files], options)


def read_sample_files(splits: list[list[Sample]], options: ReadOptions) -> BatchedSplits:
    """Reads a data set that has one file for each sample."""
    files = [sample.file for split in splits for sample in split]
    example_of_decoder = {SAMPLE_FORMATS.get(suffix_of(file)): file for file in files}
    if len(example_of_decoder) > 1:
        examples = " and ".join(map(str, example_of_decoder.values()))
        raise UserError(f"The recordings are in different formats, such as {examples}. Keep one.")
    suffix = suffix_of(files[0])
    if suffix == ".wav":
        options.refuse_all_but((*FOLDER_OPTIONS, "window_ms"), "sound")
        return _read_sounds(splits, options)
    decode = SAMPLE_FORMATS[suffix]

    def decoded(samples: list[Sample]) -> Iterator[RawRecording]:
        for file, label, group in samples:
            yield decode(file, options)._replace(label=label, group=group)

    return read_raw([decoded(split) for split in splits], options)


def read_held(splits: Sequence[Iterable[HeldSample]], options: ReadOptions) -> BatchedSplits:
    """Reads arrays of events that a Python program holds, such as those of a Tonic data set."""

    def recordings(name: str, samples: Iterable[HeldSample]) -> Iterator[RawRecording]:
        for row, (events, label, group) in enumerate(samples):
            raw = raw_recording(f"{name} sample {row}", events, options.columns)
            yield raw._replace(label=label, group=group)

    named = zip(("Training", "Test"), splits, strict=False)
    return read_raw([recordings(name, samples) for name, samples in named], options)


def _read_sounds(splits: list[list[Sample]], options: ReadOptions) -> BatchedSplits:
    files = [sample.file for split in splits for sample in split]
    lowest_rate_hz = min(sound.read_wav(file, file.read_bytes())[0] for file in files)
    top_hz, window_ms = sound.top_frequency(lowest_rate_hz), options.window_ms

    def recordings(samples: list[Sample]) -> Iterator[Recording]:
        for file, label, group in samples:
            times_ms, bands = sound.sound_spikes(file, file.read_bytes(), top_hz, window_ms)
            yield Recording(file, times_ms, bands, label, group)

    note = (
        f"The sounds were turned into the spikes of {sound.BANDS} mel bands from "
        f"{sound.LOWEST_HZ:g} to {top_hz:,g} Hz."
    )
    batches = [in_batches(recordings(split), (sound.BANDS,), window_ms) for split in splits]
    return batched_splits(batches, note)
