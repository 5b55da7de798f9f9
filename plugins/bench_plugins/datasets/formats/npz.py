"""Reads NumPy's .npy and .npz files. Nothing is unpickled."""

import io
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePath
from tokenize import TokenError
from typing import IO
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib import format as npy

from bench_core.sdk import Array, UserError
from bench_plugins.datasets.arrays import LazyArray, Part
from bench_plugins.datasets.files import joined, opened, some_of, suffix_of
from bench_plugins.datasets.formats.headers import column_key
from bench_plugins.datasets.limits import check_size
from bench_plugins.datasets.names import parse, splits_to_test_on
from bench_plugins.datasets.options import ReadOptions

SUFFIXES = (".npy", ".npz")
DAMAGE = (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, TokenError)
SELECTORS = {"is", "mask", "idx", "index", "indices"}  # as in is_test and train_idx
UNNAMED = {"samples": "arr_0", "labels": "arr_1"}  # what numpy.savez calls its arguments
Arrays = Mapping[str, Callable[[], LazyArray]]  # by name; each is opened only if it is needed


def arrays_in(file: Path) -> Arrays:
    """Returns the arrays of an .npz file, or the one array of an .npy file."""
    if suffix_of(file) == ".npy":
        return {"arr_0": partial(_array, file, None)}
    with _explained(file), ZipFile(file) as archive:
        members = archive.namelist()
    return {member.removesuffix(".npy"): partial(_array, file, member) for member in members}


def read_sample(source: PurePath, content: bytes) -> Array | dict[str, Array]:
    """Decodes a small NumPy file. Returns its only array, or else its arrays by name."""
    try:
        loaded = np.load(io.BytesIO(content), allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return loaded
        arrays = dict(loaded)
    except (*DAMAGE, MemoryError) as error:
        raise UserError(
            f"{source} cannot be read as NumPy arrays of numbers. It is damaged, or it holds "
            "Python objects, which are unsafe to load."
        ) from error
    return next(iter(arrays.values())) if len(arrays) == 1 else arrays


def named_splits(
    source: object, arrays: Arrays, options: ReadOptions, outside_labels: Callable[[int], Array]
) -> list[Part]:
    """Finds the training split among named arrays, and the test split if there is one.

    If the arrays have no labels, `outside_labels` is called with the number of samples.
    """
    if options.split_column is not None:
        raise UserError("The option split_column does not apply to arrays. Leave it out.")
    choices = {
        "samples": options.data_array,
        "labels": options.label_column,
        "groups": options.group_column,
    }
    used, notes = set(), []

    def key_of(split: str | None, content: str) -> str | None:
        return _key(source, arrays, split, content, choices[content])

    def read(split: str | None, content: str) -> LazyArray | None:
        key = key_of(split, content)
        used.add(key)
        return None if key is None else arrays[key]()

    def part(split: str | None) -> Part:
        samples, labels, groups = (read(split, content) for content in choices)
        assert samples is not None
        if not samples.shape:
            raise _wrong_keys(source, arrays, "an array of samples")
        if labels is None and len(arrays) > 1 and split in (None, "train"):
            raise _wrong_keys(source, arrays, "an array of labels")
        column = outside_labels(len(samples)) if labels is None else labels.whole(source)
        return Part(samples, column, None if groups is None else groups.whole(source))

    splits = [split for split in ("train", None, "test", "validation") if key_of(split, "samples")]
    if not splits:
        raise _wrong_keys(source, arrays, "an array of samples")
    parts = [part(splits[0])]
    for split in splits_to_test_on(options.test_split):
        if split in splits[1:] and key_of(split, "labels"):
            parts.append(part(split))
            if split != "test":
                notes.append(f"The array {key_of(split, 'samples')} is the test split.")
            break
    if unused := [key for key in arrays if key not in used]:
        notes.append(f"Arrays left out: {some_of(unused)}.")
    train = parts[0]._replace(note=joined(*notes), split_question=_split_question(source, unused))
    return [train, *parts[1:]]


def _split_question(source: object, unused: list[str]) -> str:
    """Returns a message if an array such as `split` or `test_idx` is left out, or else ""."""
    for key in unused:
        name = parse(key)
        selects_samples = name.split and not SELECTORS.isdisjoint(name.rest)
        if selects_samples or column_key(key) == "split":
            return (
                f"{source}: the array {key} seems to give the splits. Save them as x_train, "
                "y_train, x_test and y_test, or leave it out with --read test_split=none."
            )
    return ""


def _key(
    source: object, arrays: Arrays, split: str | None, content: str, choice: str | int | None
) -> str | None:
    """Finds the array with this content of this split. `choice` is the user's name for it."""
    keys = [key for key in arrays if parse(key).split == split]
    if len(arrays) == 1:
        keys = keys if content == "samples" else []
    elif choice is not None:
        wanted = parse(str(choice))
        keys = [key for key in keys if parse(key).rest == wanted.rest]
        keys = [key for key in keys if parse(key).content == wanted.content]
        keys = [key for key in keys if key == choice] or keys
    else:
        keys = [key for key in keys if _holds(key, content)]
    if len(keys) > 1:
        raise _wrong_keys(source, arrays, f"a single array of {content}")
    return keys[0] if keys else None


def _holds(key: str, content: str) -> bool:
    name = parse(key)
    if name.split and not name.content and not name.rest:  # just "train" or "test"
        return content == "samples"
    return key == UNNAMED.get(content) or (name.content == content and not name.rest)


def _wrong_keys(source: object, arrays: Arrays, missing: str) -> UserError:
    return UserError(
        f"{source} lacks {missing}. It has: {', '.join(list(arrays)[:20]) or 'none'}. Name the "
        "arrays images and labels, or x_train, y_train, x_test and y_test, or say which they are "
        "with --read data_array=NAME and --read label_column=NAME."
    )


def _array(file: Path, member: str | None) -> LazyArray:
    """Reads the header of an array. `member` is its name inside an .npz file."""

    @contextmanager
    def open_at(place: int) -> Iterator[IO[bytes]]:
        with _explained(file), _opened(file, member) as stream:
            stream.read(place)  # Seeking would turn off the check of a zip file's checksum.
            yield stream

    with open_at(0) as stream:
        is_short = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_short else npy.read_array_header_2_0
        shape, is_by_column, dtype = read_header(stream)
        open_values = partial(open_at, stream.tell())
    if dtype.hasobject:
        raise UserError(
            f"{file}: {(member or 'the array').removesuffix('.npy')} holds Python objects, which "
            "are unsafe to load. Save numbers or text, as in labels.astype(str)."
        )
    check_size(file, shape)
    if is_by_column:  # Its samples do not lie one after another, so it must be read whole.
        flipped = LazyArray.stored(file, open_values, shape[::-1], dtype)
        return LazyArray.of(flipped.whole(file).T)
    return LazyArray.stored(file, open_values, shape, dtype)


@contextmanager
def _opened(file: Path, member: str | None) -> Iterator[IO[bytes]]:
    if member is None:
        with opened(file) as stream:
            yield stream
    else:
        with ZipFile(file) as archive, archive.open(member) as stream:
            yield stream


@contextmanager
def _explained(file: Path) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        raise UserError(
            f"{file} cannot be read as a NumPy file ({error}). Write it with numpy.save or "
            "numpy.savez."
        ) from error
