"""Times the readers, variants and commands on 100 and on 10,000 Fashion-MNIST images.

    python -m benchmarks.everyday [FASHION_MNIST]    # its name, or the path of a copy

The recordings and the sounds are made from the same images.
"""

import os
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from PIL import Image
from scipy.io import wavfile

import bench_core
from bench_core.registry.catalog import Catalog
from bench_core.sdk import Array, Events, Latencies, as_events, as_frames
from benchmarks.datasets import samples_of
from benchmarks.timing import seconds

SIDE = 28
RUN = "run --model s1c1-snn --data d.npz --size all --seeds 1"
COMMANDS = ["--help", "list", "show csnn", "data show d.npz", f"{RUN} --force", RUN]
COMMANDS += [f"{RUN} --dry-run", "status", "report", "report --format all"]


def save_images(images: Array, labels: Array) -> list[str]:
    """Writes the images in every format, and returns the paths."""
    rows = images.reshape(len(images), -1)
    np.savez("d.npz", images=images, labels=labels)
    pd.DataFrame(rows).add_prefix("pixel").assign(label=labels).to_csv("d.csv", index=False)
    np.savetxt("d.amat", np.column_stack([rows / 255, labels]), fmt="%.6g")
    Path("idx").mkdir()
    for name, array in (("images-idx3", images[:, 0]), ("labels-idx1", labels.astype(np.uint8))):
        header = np.array([0x800 + array.ndim, *array.shape], ">u4").tobytes()
        Path(f"idx/train-{name}-ubyte").write_bytes(header + array.tobytes())
    for index, (image, label) in enumerate(zip(images, labels, strict=True)):
        Path(f"png/{label}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image[0]).save(f"png/{label}/{index}.png")
    return ["d.npz", "idx", "d.csv", "d.amat", "png"]


def save_spikes(events: Events, labels: Array) -> list[str]:
    """Writes the recordings in every format of spikes, and returns the paths."""
    trains = [events[row : row + 1] for row in range(len(events))]
    with h5py.File("e.h5", "w") as file:
        times = file.create_dataset("spikes/times", (len(trains),), h5py.vlen_dtype(np.float32))
        units = file.create_dataset("spikes/units", (len(trains),), h5py.vlen_dtype(np.int32))
        for row, train in enumerate(trains):
            times[row], units[row] = train.times_ms / 1000, train.afferents
        file["labels"] = labels
    for row, (train, label) in enumerate(zip(trains, labels, strict=True)):
        Path(f"events/{label}").mkdir(parents=True, exist_ok=True)
        array = np.rec.fromarrays([train.times_ms, train.afferents], names="t_ms,x")
        np.save(f"events/{label}/{row}.npy", array)
        Path(f"bin/{label}").mkdir(parents=True, exist_ok=True)
        Path(f"bin/{label}/{row}.bin").write_bytes(n_mnist_bytes(train))
    counts = as_frames(events, 10).values.astype(np.uint8).reshape(len(events), 10, 1, SIDE, SIDE)
    np.savez("counts.npz", frames=counts, labels=labels)
    return ["e.h5", "events", "bin", "counts.npz"]


def n_mnist_bytes(train: Events) -> bytes:
    """Encodes one recording in N-MNIST's format, with all polarities 0."""
    packed = np.empty((len(train.afferents), 5), np.uint8)
    packed[:, 1], packed[:, 0] = np.divmod(train.afferents, SIDE)
    times_us = (train.times_ms * 1000).astype(">u4")
    packed[:, 2:] = times_us.view(np.uint8).reshape(-1, 4)[:, 1:]
    return packed.tobytes()


def save_sounds(images: Array, labels: Array) -> list[str]:
    """Writes each image's pixels five times over as half a second of sound. Returns the path."""
    for row, (image, label) in enumerate(zip(images, labels, strict=True)):
        Path(f"wav/{label}").mkdir(parents=True, exist_ok=True)
        wavfile.write(f"wav/{label}/{row}.wav", 8000, np.tile(image.ravel(), 5))
    return ["wav"]


def read_anew(name: str) -> None:
    """Converts the data set, applies any variant, and reads the training split."""
    for batch in samples_of(name, forced_run=uuid.uuid4().hex).batches():
        batch.data()


def timed_calls(images: Array, labels: Array) -> Iterator[tuple[str, Callable[[], object]]]:
    # Each bright pixel fires once, which gives about 250 spikes per recording.
    spikes = as_events(Latencies(np.where(images > 127, 255 - images, np.inf), window_ms=128))
    names = [
        *save_images(images, labels),
        *save_spikes(spikes, labels),
        *save_sounds(images, labels),
    ]
    for variant in Catalog().items("variant"):
        names.append(f"{'e.h5' if variant.spikes else 'd.npz'}+{variant.name}")
    for name in names:
        yield f"read {name}", partial(read_anew, name)
    for command in COMMANDS:
        words = [str(Path(sys.executable).with_name("bench")), *command.split()]
        yield f"bench {command}", partial(subprocess.run, words, check=True, capture_output=True)
    options = {"models": "s1c1-snn", "data": "d.npz", "sizes": "all", "seeds": 1, "progress": False}
    yield "run(force=True)", partial(bench_core.run, force=True, **options)
    yield "run()", partial(bench_core.run, **options)
    yield "load_model()", bench_core.load_model
    yield "load_predictions()", bench_core.load_predictions


def main(name: str = "fashion-mnist") -> None:
    train, times = samples_of(name), {}
    images = train.dataset.part("train").stored_values(train.rows)
    for count in (100, 10_000):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            os.environ["BENCH_CACHE_DIR"] = folder
            work = timed_calls(images[:count], train.labels[:count])
            times[count] = {
                what: seconds(call, repeats=1, warm_up=count == 100) for what, call in work
            }
    print(pd.DataFrame(times).round(3).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
