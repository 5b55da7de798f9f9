"""Turns the arrays or the sample files that were found into a data set of images or of spikes."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from bench_core.sdk import Array, UserError
from bench_plugins.datasets.arrays import Part
from bench_plugins.datasets.events import counts
from bench_plugins.datasets.events import own as spikes
from bench_plugins.datasets.files import suffix_of
from bench_plugins.datasets.formats import npz
from bench_plugins.datasets.formats.pictures import Pictures
from bench_plugins.datasets.images.layout import as_images, stacked_samples
from bench_plugins.datasets.labels import of_one_type, with_plain_labels
from bench_plugins.datasets.options import (
    ARRAY_OPTIONS,
    FOLDER_OPTIONS,
    PIXEL_OPTIONS,
    SPIKE_OPTIONS,
    ReadOptions,
)
from bench_plugins.datasets.own.class_folders import Listing
from bench_plugins.datasets.public import recognised
from bench_plugins.datasets.splits import AnySplits, Sample, in_memory, noted

SMALL_SET_VALUES = 1 << 26  # A set up to this size is read whole, to see if it is a public one.
EVENT_COLUMNS = 4  # A list of events has at most the columns t, x, y and p.


def from_arrays(source: object, parts: list[Part], options: ReadOptions) -> AnySplits:
    """Makes a data set from arrays of images, or of spike counts over time."""
    parts = with_plain_labels(source, parts)
    check_test_split(source, len(parts) > 1, options)
    if len(parts) == 1 and parts[0].split_question and options.test_split != "none":
        raise UserError(parts[0].split_question)
    if counts.are_counts(parts[0], options):
        options.refuse_all_but((*ARRAY_OPTIONS, "window_ms"), "spike counts")
        return noted(counts.read_counts(parts, options), *(part.note for part in parts))
    options.refuse_all_but((*ARRAY_OPTIONS, *PIXEL_OPTIONS), "arrays of images")
    return _images(source, parts, options)


def from_arranged(source: object, parts: list[Part], options: ReadOptions) -> AnySplits:
    """Makes a data set of images that are resized and upright, and have their channels first."""
    arranged = ReadOptions(channels="first", pixel_range=options.pixel_range)
    return _images(source, with_plain_labels(source, parts), arranged)


def from_stacked(source: object, parts: list[Part], options: ReadOptions) -> AnySplits:
    """Makes a data set from arrays that `stacked_samples` has made."""
    if not options.resize:
        return from_arrays(source, parts, options)
    options.refuse_all_but((*ARRAY_OPTIONS, *PIXEL_OPTIONS), "arrays of images")
    return from_arranged(source, parts, options)


def from_pictures(root: Path, listing: Listing, options: ReadOptions) -> AnySplits:
    """Makes a data set from picture files."""
    options.refuse_all_but((*FOLDER_OPTIONS, *PIXEL_OPTIONS, "background"), "pictures")
    pictures = Pictures(options)
    for split in listing.splits:
        for sample in split:
            pictures.add_file(sample.file)
    arrays = pictures.splits([len(split) for split in listing.splits])
    parts = [
        Part(array, _labels(split), _groups(split))
        for array, split in zip(arrays, listing.splits, strict=True)
    ]
    return noted(from_arranged(root, parts, options), pictures.note)


def from_recordings(root: Path, listing: Listing, options: ReadOptions) -> AnySplits:
    """Makes a data set from files of spikes or sound, or from NumPy files of one image each."""
    if options.columns is None and _holds_an_image(listing.train[0].file):
        return _from_image_arrays(root, listing, options)
    options.refuse_all_but((*FOLDER_OPTIONS, *SPIKE_OPTIONS), "recordings")
    columns = of_one_type(root, [_labels(split) for split in listing.splits])
    splits = []
    for split, column in zip(listing.splits, columns, strict=True):
        pairs = zip(split, column.tolist(), strict=True)
        splits.append([sample._replace(label=label) for sample, label in pairs])
    return spikes.read_sample_files(splits, options)


def check_test_split(source: object, is_found: bool, options: ReadOptions) -> None:
    """Refuses data that lacks the validation split which the user wants to test on."""
    if options.test_split == "validation" and not is_found:
        raise UserError(f"{source} has no validation split with labels to test on.")


def _holds_an_image(file: Path) -> bool:
    """Whether a file holds an image or counts over time, and cannot be a list of events."""
    if suffix_of(file) not in npz.SUFFIXES:
        return False
    array = npz.read_sample(file, file.read_bytes())
    if isinstance(array, dict) or array.dtype.names:
        return False
    return array.ndim > 2 or (array.ndim == 2 and min(array.shape) > EVENT_COLUMNS)


def _from_image_arrays(root: Path, listing: Listing, options: ReadOptions) -> AnySplits:
    parts = []
    for split in listing.splits:
        arrays = ((file, npz.read_sample(file, file.read_bytes())) for file, _, _ in split)
        parts.append(Part(stacked_samples(arrays, options), _labels(split), _groups(split)))
    return from_stacked(root, parts, replace(options, class_level=None, label_file=None))


def _labels(split: list[Sample]) -> Array:
    return np.array([sample.label for sample in split])


def _groups(split: list[Sample]) -> Array | None:
    return None if split[0].group is None else np.array([sample.group for sample in split])


def _images(source: object, parts: list[Part], options: ReadOptions) -> AnySplits:
    splits = as_images(source, parts, options)
    values = sum(math.prod(part.samples.shape) for part in parts)
    if values > SMALL_SET_VALUES or options.resize or parts[0].groups is not None:
        return splits
    return recognised(in_memory(splits))
