"""Finds out what a file or folder holds, and names whatever in it is not used."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bench_core.sdk import UserError
from bench_plugins.datasets.events import own as spikes
from bench_plugins.datasets.files import left_out_note, some_of, suffix_of, visible, walk
from bench_plugins.datasets.formats import idx, label_tables, pictures
from bench_plugins.datasets.formats.rows import has_pixels
from bench_plugins.datasets.formats.tables import SUFFIXES as TABLE_SUFFIXES
from bench_plugins.datasets.names import parse, splits_to_test_on
from bench_plugins.datasets.options import PIXEL_OPTIONS, SPIKE_OPTIONS, ReadOptions
from bench_plugins.datasets.own import archives, assembly, pairing, split_files
from bench_plugins.datasets.own.advice import advice
from bench_plugins.datasets.own.class_folders import NoClassesError
from bench_plugins.datasets.own.copies import read_copy
from bench_plugins.datasets.own.sample_files import list_samples
from bench_plugins.datasets.splits import AnySplits, noted

Found = tuple[AnySplits, set[Path]]  # a data set, and the files that it was read from
DATA_SUFFIXES = (*split_files.SUFFIXES, *spikes.SPLIT_SUFFIXES)
MAX_ARCHIVE_DEPTH = 2  # Kaggle's downloads hold further archives.
# The published files that are stored column by column, by the start of their names.
TRANSPOSED = ("emnist",)
TRANSPOSED_AMAT = ("mnist_background_images", "mnist_background_random", "mnist_noise_variations")


def read_file(file: Path, options: ReadOptions) -> AnySplits:
    """Reads the data set that this file holds, or that it is a part of."""
    if match := idx.NAME.fullmatch(file.name.lower()):
        return _read_idx(file.parent, idx.find(file.parent, prefix=match[1]), options)[0]
    beside = pairing.neighbours(file)
    if archives.is_archive(file):
        beside = [other for other in beside if archives.is_archive(other)]
        test = _test_partner(file, beside, options)
        entries = [file] if test is None else [file, test]
        splits, used = _read_archives(entries, options, depth=1), set(entries)
    elif suffix_of(file) in label_tables.SUFFIXES and _lists_samples(file):
        return read_folder(file.parent, replace(options, label_file=file.name))
    elif suffix_of(file) in (readable := (*DATA_SUFFIXES, ".txt")):
        beside = [other for other in beside if suffix_of(other) in readable]
        file = _samples_of(file, beside)
        splits, used = _read_data_file(file, beside, options)
    elif suffix_of(file) in (*pictures.SUFFIXES, *spikes.SAMPLE_SUFFIXES):
        raise UserError(f"{file} is a single sample. Give the folder that holds all classes.")
    else:
        raise UserError(f"{file} is not in a format that can be read. {advice([file])}")
    return noted(splits, left_out_note(file.parent, pairing.relatives(file, beside), used))


def read_folder(folder: Path, options: ReadOptions, depth: int = 0) -> AnySplits:
    """Reads the data set in this folder, which lies inside `depth` archives."""
    files = walk(folder)
    splits, used = _search(folder, files, options, depth)
    notes = [left_out_note(folder, pairing.without_packed_twins(files), used)]
    if beside := [other.name for other in pairing.other_split_folders(folder)]:
        notes.append(f"To use {some_of(beside)} as well, give the folder above {folder.name}.")
    return noted(splits, *notes)


def _search(root: Path, files: list[Path], options: ReadOptions, depth: int) -> Found:
    """Reads the first of these that `root` holds.

    1. A copy of a public data set, or IDX files.
    2. A file for each sample.
    3. A file for each split.
    4. Archives, which are searched in the same way.
    """
    for folder in _wrappers(root):
        if splits := read_copy(folder, options):
            return splits, {file for file in files if file.is_relative_to(folder)}
        if idx_files := idx.find(folder):
            return _read_idx(folder, idx_files, options)

    data_files = _data_files(root, files)
    has_training_file = any(parse(file.stem).split == "train" for file in data_files)
    failure = None
    try:
        if found := _read_sample_files(root, files, options, has_training_file):
            return found
    except NoClassesError as error:  # The files may be figures that lie beside the real data.
        failure = error
    if with_samples := [file for file in data_files if _holds_samples(file)]:
        return _read_data_file(pairing.main_file(root, with_samples), files, options)
    for folder in _wrappers(root):
        entries = visible(folder)
        if depth < MAX_ARCHIVE_DEPTH and any(map(archives.is_archive, entries)):
            inside = {file for file in files if file.is_relative_to(folder)}
            return _read_archives(entries, options, depth + 1), inside
    if failure:
        raise failure
    raise UserError(f"{root} holds no data set. {advice(files)}")


def _wrappers(folder: Path) -> Iterator[Path]:
    """Yields the folder, and then its subfolder for as long as there is exactly one."""
    yield folder
    inside = [entry for entry in visible(folder) if entry.is_dir()]
    if len(inside) == 1 and not folder.resolve().is_relative_to(inside[0].resolve()):
        yield from _wrappers(inside[0])


def _data_files(root: Path, files: Sequence[Path]) -> list[Path]:
    """Returns the files that may hold a split: those at the top or in split folders, or all."""
    found = [file for file in files if suffix_of(file) in DATA_SUFFIXES]
    at_the_top = [
        file
        for file in found
        if file.parent == root or (file.parent.parent == root and parse(file.parent.name).split)
    ]
    return at_the_top or found


def _holds_samples(file: Path) -> bool:
    return suffix_of(file) not in TABLE_SUFFIXES or has_pixels(file)


def _lists_samples(table: Path) -> bool:
    suffixes = (*pictures.SUFFIXES, *spikes.SAMPLE_SUFFIXES)
    return label_tables.mentions(table, suffixes) and not has_pixels(table)


def _samples_of(file: Path, beside: Sequence[Path]) -> Path:
    """Returns the file of samples that a file of labels belongs to, or else the file itself."""
    name = pairing.name_of(file)
    if name.content == "labels":
        return pairing.partner(file, beside, name.split, "samples") or file
    return file


def _read_sample_files(
    root: Path, files: list[Path], options: ReadOptions, has_training_file: bool
) -> Found | None:
    """Reads the pictures or the recordings. If there are both, it reads the more numerous."""
    counts = Counter(file.suffix.lower() for file in files)
    picture_count = sum(counts[suffix] for suffix in pictures.SUFFIXES)
    recording_count = sum(counts[suffix] for suffix in spikes.SAMPLE_SUFFIXES)
    are_pictures = picture_count >= recording_count
    suffixes = pictures.SUFFIXES if are_pictures else spikes.SAMPLE_SUFFIXES
    listed = list_samples(root, files, suffixes, options)
    if listed is None:
        return None
    listing, used = listed
    if has_training_file and not any(suffix_of(file) in label_tables.SUFFIXES for file in used):
        folders = listing.train[0].file.parent.relative_to(root).parts
        if not any(parse(name).split for name in folders):
            return None  # such as folders of figures beside train.csv
    assembly.check_test_split(root, listing.test is not None, options)
    assemble = assembly.from_pictures if are_pictures else assembly.from_recordings
    return noted(assemble(root, listing, options), *listing.notes), used


def _read_data_file(file: Path, files: Sequence[Path], options: ReadOptions) -> Found:
    if suffix_of(file) in spikes.SPLIT_SUFFIXES:
        options.refuse_all_but((*SPIKE_OPTIONS, "test_split"), str(file))
        test = _test_partner(file, files, options)
        assembly.check_test_split(file, test is not None, options)
        if test is None:
            return spikes.read_split_files([file], options), {file}
        splits = spikes.read_split_files([file, test], options)
        return noted(splits, f"The test split is {test.name}."), {file, test}
    reader = split_files.SplitFiles(files, options)
    parts = reader.read(file)
    options, note = _upright(file, options)
    return noted(assembly.from_arrays(file, parts, options), note), reader.used


def _test_partner(file: Path, files: Sequence[Path], options: ReadOptions) -> Path | None:
    """Returns the file that holds the test split of a training file, if there is one."""
    name = pairing.name_of(file)
    if name.split != "train":
        return None
    for split in splits_to_test_on(options.test_split):
        if other := pairing.partner(file, files, split, name.content):
            return other
    return None


def _read_idx(folder: Path, files: idx.Files, options: ReadOptions) -> Found:
    options.refuse_all_but((*PIXEL_OPTIONS, "shape", "channels", "test_split"), "IDX files")
    if options.test_split != "test":
        files = {role: file for role, file in files.items() if role[0] == "train"}
    parts = idx.read_parts(folder, files)
    options, note = _upright(files["train", "images"], options)
    return noted(assembly.from_arrays(folder, parts, options), note), set(files.values())


def _read_archives(entries: Sequence[Path], options: ReadOptions, depth: int) -> AnySplits:
    return archives.read_unpacked(entries, lambda folder: read_folder(folder, options, depth))


def _upright(file: Path, options: ReadOptions) -> tuple[ReadOptions, str]:
    """Sets `transpose` for the published files that need it, unless the user has set it."""
    name, suffix = file.name.lower(), suffix_of(file)
    starts = TRANSPOSED_AMAT if suffix == ".amat" else TRANSPOSED
    if options.transpose is None and name.startswith(starts) and suffix not in (".npy", ".npz"):
        note = f"By its name, {file.name} is stored transposed, so its images are turned upright."
        return replace(options, transpose=True), note
    return options, ""
