"""Times every model on data that none was tuned on: Fashion-MNIST, and a 32 × 32 colour version.

Usage: python -m benchmarks.survey [FASHION_MNIST [SIZE ...]], where the first is a name or a path.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import bench_core
from bench_core.data.base import load_base
from bench_core.registry.catalog import Catalog


def save_in_colour(grey: str, path: Path) -> None:
    """Each image is padded, and gets a random tint."""
    base, rng, arrays = load_base(grey, Catalog()), np.random.default_rng(0), {}
    for split, images in base.images.items():
        tints = rng.uniform(0.5, 1, (len(images), 3, 1, 1)).astype(np.float32)
        padded = np.pad(images, [(0, 0), (0, 0), (2, 2), (2, 2)])
        arrays |= {
            f"x_{split}": (padded * tints).astype(np.uint8),
            f"y_{split}": base.labels[split],
        }
    np.savez(path, **arrays)


def main(grey: str = "fashion-mnist", *sizes: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        save_in_colour(grey, colour := Path(folder, "colour.npz"))
        for name, data in (("Fashion-MNIST", grey), ("32 × 32 colour", colour)):
            frame = bench_core.run(
                models=sorted(Catalog().names("model")),
                data=data,
                sizes=list(map(int, sizes or (100, 40_000))),
                seeds=1,
                results=folder,
                force=True,
            )
            frame["peak_gb"] = frame.peak_bytes / 1e9
            shown = ["accuracy", "fit_s", "predict_s", "peak_gb"]
            with pd.option_context("display.width", 200, "display.max_columns", None):
                print(name, frame.pivot(index="model", columns="train_size", values=shown).round(2))
            for row in frame[frame.status != "ok"].itertuples():
                print(row.model, row.train_size, row.status, row.reason)


if __name__ == "__main__":
    main(*sys.argv[1:])
