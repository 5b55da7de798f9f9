"""Applies variants. The random numbers for a sample depend only on its position in its split.

Images are changed in fixed blocks of a split, and the result is cached. Spikes are changed one
sample at a time whenever they are read, since they may exist only in the middle of a chain.
"""

import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bench_core.data.dataset import Dataset, SplitName
from bench_core.data.names import AppliedVariant
from bench_core.data.storage import (
    Part,
    PartWriter,
    as_images,
    draft_folder,
    finish_folder,
    is_intact,
)
from bench_core.errors import UserError
from bench_core.files import digest
from bench_core.identity.inputs import Checker
from bench_core.identity.keys import harness_key_parts
from bench_core.identity.loader import Namespace, verify
from bench_core.identity.recording import Recording
from bench_core.identity.reuse import reused_or_made
from bench_core.identity.watcher import watcher
from bench_core.sdk import Array, Data, concatenate

BLOCK_IMAGES, BLOCK_BYTES = 4000, 64 << 20


def load_variant(variant: AppliedVariant) -> Callable[..., Data]:
    """Returns the variant as ``change(data, *stream)``, seeded by its name and those integers."""
    verify(variant.bundle)
    watcher.note(Recording.look_for_names, variant.bundle)
    namespace = Namespace(variant.bundle)
    function = namespace.load()
    level = () if variant.level is None else (variant.level,)
    name_seed = zlib.crc32(variant.name.encode())

    def change(data: Data, *stream: int) -> Data:
        with namespace.active():
            changed: Any = function(data, np.random.default_rng([name_seed, *stream]), *level)
        is_same_kind = isinstance(changed, type(data))
        if not is_same_kind or len(changed) != len(data) or changed.shape != data.shape:
            raise UserError(
                f"The variant {variant.name} must return {type(data).__name__} of the number and "
                "shape that it was given."
            )
        return changed

    return change


def varied_images(
    dataset: Dataset,
    split: SplitName,
    variants: Sequence[AppliedVariant],
    checker: Checker,
    forced_run: str,
) -> Part:
    """Returns all images of a split after these variants, in the order of the split."""
    source, rows = dataset.part(split), dataset.split(split).rows

    def make() -> tuple[Path, str]:
        changes = [load_variant(variant) for variant in variants]
        size = min(BLOCK_IMAGES, max(BLOCK_BYTES // source.sample_bytes, 1))
        with draft_folder("variants") as draft:
            writer = PartWriter(draft / "images", "images")
            for start in range(0, len(rows), size):
                stored = source.stored_values(rows[start : start + size])
                images: Any = as_images(stored)
                for position, change in enumerate(changes):
                    images = change(images, split == "test", start, position)
                pixels = images.values.clip(0, 1)
                if stored.dtype == np.uint8:
                    pixels = np.rint(pixels * 255).astype(np.uint8)
                writer.add(pixels)
            return finish_folder(draft, draft.stem.lstrip(".")), writer.dtype

    series = [(str(variant), variant.bundle.key) for variant in variants]
    key = digest(dataset.key, split, series, harness_key_parts())
    folder, dtype = reused_or_made(
        "varied", key, make, checker, usable=lambda made: is_intact(made[0]), forced_run=forced_run
    ).value
    return Part(folder / "images", dataset.spec, dtype)


def varied_spikes(
    spikes: Data, split: SplitName, places: Array, series: Sequence[Sequence[Callable[..., Data]]]
) -> Data:
    """Applies one series of changes to each sample. `places` are the samples' rows in the split."""
    samples = []
    for index, (place, changes) in enumerate(zip(places.tolist(), series, strict=True)):
        sample = spikes[index : index + 1]
        for position, change in enumerate(changes):
            sample = change(sample, split == "test", place, position)
        samples.append(sample)
    return concatenate(samples) if samples else spikes
