"""Finds the samples of a data set that has a file for each, by label files or by class folders."""

from collections.abc import Collection, Sequence
from pathlib import Path

from bench_core.sdk import UserError
from bench_plugins.datasets.files import suffix_of
from bench_plugins.datasets.formats import label_tables, npz
from bench_plugins.datasets.names import parse
from bench_plugins.datasets.options import ReadOptions
from bench_plugins.datasets.own import label_files
from bench_plugins.datasets.own.archives import SUFFIX as ARCHIVE_SUFFIX
from bench_plugins.datasets.own.class_folders import Listing, NoClassesError, find_samples


def list_samples(
    root: Path, files: Sequence[Path], suffixes: Collection[str], options: ReadOptions
) -> tuple[Listing, set[Path]] | None:
    """Labels those `files` that have one of the suffixes, and also returns all files that it used.

    It returns None if there are no such files, and raises `NoClassesError` if they have no labels.
    """
    candidates = [file for file in files if file.suffix.lower() in suffixes]
    if not candidates:
        return None
    in_folders = [file for file in candidates if not _holds_a_split(root, file)]
    by_folder, failure = None, None
    try:
        by_folder = find_samples(root, in_folders, options) if in_folders else None
    except NoClassesError as error:
        failure = error
    classes = {str(sample.label) for sample in by_folder.train} if by_folder else set()
    has_class_folders = any(parse(name).split is None for name in classes)
    is_asked_for = options.label_file is not None or options.label_column is not None

    tables = [] if options.class_level else _label_tables(root, files, candidates, options)
    by_table = label_files.find_listed(
        tables, candidates, options, must_name_labels=has_class_folders and not is_asked_for
    )
    if by_table:
        listing, used_tables = by_table
        # A list of a few files, such as of mistakes, does not replace the class folders.
        is_partial = by_folder and len(listing.files) <= len(by_folder.train) / 2
        if is_asked_for or not (has_class_folders and is_partial):
            return listing, listing.files | set(used_tables)
    if failure:
        raise failure
    if by_folder is None:
        return None
    if is_asked_for or options.group_column is not None or options.split_column is not None:
        raise NoClassesError(
            f"{root} has no table of file names and labels, which the options label_file, "
            "label_column, group_column and split_column are about."
        )
    return by_folder, by_folder.files


def _holds_a_split(root: Path, file: Path) -> bool:
    """Whether a file holds a split, as train/images.npy does, and not one sample, as cat/1.npy."""
    if file.suffix.lower() not in npz.SUFFIXES:
        return False
    folder = file.parent
    if folder == root or ARCHIVE_SUFFIX.search(folder.name) or parse(folder.name).split:
        return True
    name = parse(file.stem)
    return bool(name.split and not any(word.isdigit() for word in name.rest))


def _label_tables(
    root: Path, files: Sequence[Path], samples: Sequence[Path], options: ReadOptions
) -> list[Path]:
    """Returns the text files that may list the samples."""
    if options.label_file is not None:
        ending = Path(options.label_file).parts
        chosen = [file for file in files if file.parts[-len(ending) :] == ending]
        chosen = [file for file in chosen if file == root / options.label_file] or chosen
        if not chosen:
            raise UserError(f"{root} has no label file {options.label_file!r} in it.")
        return chosen
    suffixes = {file.suffix.lower() for file in samples}
    return [
        file
        for file in files
        if suffix_of(file) in label_tables.SUFFIXES
        and "submission" not in file.name.lower()  # Kaggle's example, whose labels are made up
        and (suffix_of(file) != ".txt" or label_tables.mentions(file, suffixes))
        and label_tables.is_narrow(file)
    ]
