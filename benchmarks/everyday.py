"""Times the readers, variants and commands on 100 and on 40,000 Fashion-MNIST images.

Usage: python -m benchmarks.everyday [FASHION_MNIST], which is a name or a path.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import bench_core
from bench_core.data.base import load_base
from bench_core.data.generate import CHUNK, apply
from bench_core.data.names import Library, Step
from bench_core.registry.catalog import Catalog
from bench_core.sdk import Array, Images
from benchmarks.timing import seconds

RUN = "run --model logistic --data d.npz --size all --seeds 1"
COMMANDS = ["--help", "list", "show csnn", "data show d.npz", f"{RUN} --force", RUN]
COMMANDS += [f"{RUN} --dry-run", "status", "report", "report --format all"]


def save(images: Array, labels: Array) -> list[str]:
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


def vary(step: Step, images: Images) -> None:
    """A chunk at a time, as in a run."""
    for start in range(0, len(images), CHUNK):
        apply(step, images[start : start + CHUNK])


def chores(images: Array, labels: Array) -> Iterator[tuple[str, Callable[[], object]]]:
    catalog, pixels = Catalog(), Images(images / np.float32(255))
    for path in save(images, labels):
        yield f"read {path}", partial(load_base, path, catalog)
    for name in ("bg", "bg-rand", "rot", "noise"):
        (step,) = Library(catalog, ["d.npz"]).recipe(name).steps
        yield f"variant {name}", partial(vary, step, pixels)
    for command in COMMANDS:
        words = [str(Path(sys.executable).with_name("bench")), *command.split()]
        yield f"bench {command}", partial(subprocess.run, words, check=True, capture_output=True)
    options = {"models": "logistic", "data": "d.npz", "sizes": "all", "seeds": 1, "progress": False}
    yield "run(force=True)", partial(bench_core.run, force=True, **options)
    yield "run()", partial(bench_core.run, **options)


def main(name: str = "fashion-mnist") -> None:
    base, times = load_base(name, Catalog()), {}
    for count in (100, 40_000):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            os.environ["BENCH_CACHE_DIR"] = folder
            work = chores(base.images["train"][:count], base.labels["train"][:count])
            times[count] = {what: seconds(call, repeats=1) for what, call in work}
    print(pd.DataFrame(times).round(3).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
