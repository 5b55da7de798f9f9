"""Times one seed of table1 with one worker and with two. It uses full MNIST if that is here."""

import tempfile
import time

import bench_core
from benchmarks.timing import compare


def table1(jobs: int, **options: object) -> float:
    """Runs the suite in an empty results folder, and returns the seconds that this took."""
    with tempfile.TemporaryDirectory() as results:
        start = time.perf_counter()
        frame = bench_core.run(
            "table1", seeds=1, jobs=jobs, results=results, force=True, progress=False, **options
        )
        seconds = time.perf_counter() - start
    done = frame[frame.status == "ok"]
    print(
        f"{len(done)} cells, {jobs} workers: {seconds:.1f} s, {done.peak_bytes.max() / 1e9:.2f} GB"
    )
    return seconds


if __name__ == "__main__":
    table1(2, sizes=100)  # compiles the kernels and generates the variants
    compare("table1 on two workers", table1(2), "one worker", table1(1), 1.8)
