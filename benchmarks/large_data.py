"""Measures the time and the memory of runs on a data set of 5 GB.

    python -m benchmarks.large_data

It needs about 10 GB of free space in the folder for temporary files.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.timing import seconds

SAMPLES, SIDE = 100_000, 224  # 5.0 GB as bytes
MODEL = """
import numpy as np
from bench_core.sdk import Images

class Streaming:
    takes = Images

    def fit(self, data, labels):
        self.sums = np.zeros((10, data.width), np.float32)
        for rows, batch in data.batches(100):
            self.sums += np.eye(10, dtype=np.float32)[labels[rows]].T @ batch.flat

    def predict(self, data):
        return (data.flat @ self.sums.T).argmax(axis=1)
"""


def write_data(folder: Path) -> None:
    folder.mkdir()
    shape = (SAMPLES, SIDE, SIDE)
    images = np.lib.format.open_memmap(folder / "images.npy", "w+", np.uint8, shape)
    block = np.random.default_rng(0).integers(0, 256, (1000, SIDE, SIDE), np.uint8)
    for number in range(SAMPLES // 1000):
        block[:, 0, 0] = number  # so that no image is a copy of another
        images[number * 1000 : (number + 1) * 1000] = block
    np.save(folder / "labels.npy", np.arange(SAMPLES) % 10)


def peak_megabytes(run: subprocess.Popen[bytes]) -> float:
    """Returns the peak resident memory of the command and its workers, including mapped pages."""
    peak, parent = 0, psutil.Process(run.pid)
    while run.poll() is None:
        try:
            family = [parent, *parent.children()]
            peak = max(peak, sum(process.memory_info().rss for process in family))
        except psutil.Error:
            continue
        time.sleep(0.02)
    assert run.returncode == 0
    return peak / 1e6


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_data(folder / "data")
        (folder / "model.py").write_text(MODEL)
        environment = os.environ | {"BENCH_CACHE_DIR": str(folder / "cache")}
        bench = [str(Path(sys.executable).with_name("bench")), "run", "--data=./data", "--seeds=2"]
        bench += ["--model=model.py:Streaming", "--size=all"]

        def start(*options: str) -> subprocess.Popen[bytes]:
            quiet = subprocess.DEVNULL
            command = [*bench, *options]
            return subprocess.Popen(
                command, cwd=folder, env=environment, stdout=quiet, stderr=quiet
            )

        began = time.perf_counter()
        converting = peak_megabytes(start("--dry-run"))
        print(f"Converting: {time.perf_counter() - began:.0f} s, {converting:.0f} MB")
        one, two = (peak_megabytes(start(f"--jobs={n}", f"--results=r{n}")) for n in (1, 2))
        print(f"One worker: {one:.0f} MB. A second adds {two - one:.0f} MB (target: under 300)")
        cached = seconds(lambda: start("--results=r2").wait(), 3, warm_up=False)
        print(f"A finished run: {cached:.2f} s (target: under 2)")


if __name__ == "__main__":
    main()
