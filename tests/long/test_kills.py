import random
import time
from pathlib import Path

import psutil

SLOW = """
import time
from means import Means

class Slow(Means):
    def fit(self, X, y):
        time.sleep(0.02)
        super().fit(X, y)
"""


def test_fifty_kills_lose_no_finished_cell_and_make_none_wrong(project):
    project.write("slow.py", SLOW)
    grid = ["--model", "slow.py:Slow", "--seeds", "40", "--test", "basic", "--test", "rot"]
    grid += ["--jobs", "2"]
    start = time.monotonic()
    project.start(*grid, "--results", "undisturbed").communicate()
    duration, expected = time.monotonic() - start, project.records("undisturbed")
    assert len(expected) == 80
    rng, round_, finished, partial = random.Random(0), 0, {}, 0
    for _ in range(50):
        folder = f"results-{round_}"
        run = project.start(*grid, "--results", folder)
        time.sleep(rng.uniform(0, duration))
        family = psutil.Process(run.pid).children(recursive=True)
        run.kill()
        run.communicate()
        _, alive = psutil.wait_procs(family, timeout=5)
        assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)
        stored = project.records(folder)  # raises on a truncated record
        assert finished.items() <= stored.items()
        assert all(predictions == expected[key] for key, predictions in stored.items())
        partial += len(finished) < len(stored) < len(expected)
        round_, finished = (round_ + 1, {}) if len(stored) == len(expected) else (round_, stored)
    assert partial >= 5, "too few kills fell in the middle of a run"
    project.run(*grid, "--results", f"results-{round_}")
    assert project.records(f"results-{round_}") == expected
    assert not list(Path().glob("results-*/failures/*"))
