"""Times 1,000 trivial cells in Spikegrid and in Benchopt, to compare the harnesses' own cost.

Each has one worker. A cold run starts with empty folders, and a cached run repeats the command.
"""

import compileall
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import bench_core
import bench_plugins
from benchmarks.timing import compare, seconds

TRIVIAL = """
class Trivial:
    def __init__(self, index=0): pass
    def fit(self, X, y): pass
    def predict(self, X): return [0] * len(X)
"""
BENCHOPT = {
    "objective.py": """
from benchopt import BaseObjective
class Objective(BaseObjective):
    name = "trivial"
    def set_data(self, y): self.y = y
    def get_objective(self): return {"count": len(self.y)}
    def evaluate_result(self, labels): return {"value": float((self.y == labels).mean())}
    def get_one_result(self): return {"labels": 0}
""",
    "datasets/toy.py": """
import numpy as np
from benchopt import BaseDataset
class Dataset(BaseDataset):
    name = "toy"
    def get_data(self): return {"y": np.arange(20) % 2}
""",
    "solvers/trivial.py": """
from benchopt import BaseSolver
class Solver(BaseSolver):
    name = "trivial"
    sampling_strategy = "run_once"
    parameters = {"index": list(range(VALUES))}
    def set_objective(self, count): self.count = count
    def run(self, _): pass
    def get_result(self): return {"labels": [0] * self.count}
""",
}


def cold_and_cached(folder: Path, program: str, *arguments: str) -> tuple[float, float]:
    """Returns the seconds of the command's first run, and the best of two further runs."""
    command = [str(Path(sys.executable).with_name(program)), *arguments]
    environment = os.environ | {"BENCH_CACHE_DIR": str(folder / "cache")}

    def call() -> None:
        subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)

    return seconds(call, 1, warm_up=False), seconds(call, 2, warm_up=False)


def ours(values: int, seeds: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as name:
        folder, y = Path(name), np.arange(20) % 2
        x, x_test = np.random.default_rng(0).integers(0, 256, (2, 20, 4, 4), np.uint8)
        (folder / "trivial.py").write_text(TRIVIAL)
        np.savez(folder / "toy.npz", x_train=x, y_train=y, x_test=x_test, y_test=y)
        grid = [f"--set=index={','.join(map(str, range(values)))}", f"--seeds={seeds}"]
        options = ["--model=trivial.py:Trivial", "--data=toy.npz", "--size=20", "--jobs=1"]
        return cold_and_cached(folder, "bench", "run", *options, *grid)


def benchopt(values: int, seeds: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as name:
        for path, text in BENCHOPT.items():
            (Path(name) / path).parent.mkdir(exist_ok=True)
            (Path(name) / path).write_text(text.replace("VALUES", str(values)))
        options = ["--no-plot", "--n-jobs=1", f"--n-repetitions={seeds}"]
        return cold_and_cached(Path(name), "benchopt", "run", ".", *options)


if __name__ == "__main__":
    # pip has compiled Benchopt to bytecode. It does not do that for an editable install like ours.
    for package in (bench_core, bench_plugins):
        compileall.compile_dir(package.__path__[0], quiet=1)
    for values, seeds in ((1000, 1), (100, 10)):
        small, peer, large = ours(values, seeds), benchopt(values, seeds), ours(values, 10 * seeds)
        for index, (state, target) in enumerate([("cold", 5), ("cached", 10)]):
            what = f"{values} values x {seeds} seeds, {state}"
            compare(what, small[index], "Benchopt", peer[index], target)
            growth = large[index] / small[index]
            print(f"  ten times the seeds: {large[index]:.3g} s, {growth:.1f}x (target: up to 10x)")
