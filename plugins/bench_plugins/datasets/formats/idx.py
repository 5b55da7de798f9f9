"""Reads IDX, the format of MNIST. A file has a type code, a shape and then big-endian values."""

import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from bench_core.sdk import UserError
from bench_plugins.datasets.arrays import LazyArray, Part
from bench_plugins.datasets.files import opened, visible
from bench_plugins.datasets.limits import check_size

TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
NAME = re.compile(r"(.*?)(train|t10k|test)[-_.](images|labels)[-_.]idx\d[-_.]\w+(?:\.gz)?")
Files = dict[tuple[str, str], Path]  # by split and content: ("train", "images")


def find(folder: Path, prefix: str | None = None) -> Files:
    """Finds the IDX files in a folder, or in `raw` or `NAME/raw` below it as for torchvision.

    `prefix` picks one set among several by the start of its names, as in "emnist-letters-".
    """
    for places in ([folder], [folder / "raw"], sorted(folder.glob("*/raw"))):
        sets: dict[Path, Files] = {}
        for file in (file for place in places if place.is_dir() for file in visible(place)):
            match = NAME.fullmatch(file.name.lower())
            if match and prefix in (None, match[1]) and file.is_file():
                role = "train" if match[2] == "train" else "test", match[3]
                files = sets.setdefault(file.parent / f"{match[1]}*", {})
                if role not in files or files[role].suffix == ".gz":  # Unpacked is faster.
                    files[role] = file
        if len(sets) > 1:
            raise UserError(
                f"{folder} holds several data sets: {', '.join(map(str, sets))}. "
                "Give the path of one of their files."
            )
        if sets:
            return sets.popitem()[1]
    return {}


def read_parts(folder: Path, files: Files) -> list[Part]:
    """Reads the training split from the files that `find` gave, and any test split too."""
    is_tested = any(split == "test" for split, _ in files)
    parts = []
    for split in ("train", "test") if is_tested else ("train",):
        for content in ("images", "labels"):
            if (split, content) not in files:
                raise UserError(f"{folder} has IDX files, but none with the {split} {content}.")
        images, labels = files[split, "images"], files[split, "labels"]
        parts.append(Part(read(images), read(labels).whole(labels)))
    return parts


def read(file: Path) -> LazyArray:
    """Returns the array in one IDX file, which may be gzipped."""
    with opened(file) as stream:
        magic = stream.read(4)
        # The file starts with two zeros, the code of its type, and its number of axes.
        if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in TYPES or not 0 < magic[3] < 5:
            raise UserError(f"{file} is not an IDX file: it starts with {magic!r}. Get it again.")
        sides = stream.read(4 * magic[3])
    if len(sides) < 4 * magic[3]:
        raise UserError(f"{file} is cut short inside its header. Get it again.")
    shape = struct.unpack(f">{magic[3]}I", sides)
    check_size(file, shape)

    @contextmanager
    def open_values() -> Iterator[IO[bytes]]:
        with opened(file) as stream:
            stream.seek(len(magic) + len(sides))
            yield stream

    return LazyArray.stored(file, open_values, shape, np.dtype(TYPES[magic[2]]))
