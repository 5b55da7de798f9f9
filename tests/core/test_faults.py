import errno
import signal
import time
from pathlib import Path

import psutil
import pytest

from bench_core.execute.cores import cpu_quota

MEANS = ["--model", "means.py:Means"]
FAULTY = """
import ctypes, os, subprocess, sys, time
import numpy as np
from bench_core.sdk import UnsupportedError
from means import Means

def fitting(action):
    return type("Model", (Means,), {"fit": lambda self, X, y: (print("last words"), action())})

def predicting(change):
    return type("Model", (Means,), {"predict": lambda self, X: change(Means.predict(self, X))})

def refuse():
    raise UnsupportedError("needs larger images")

def hang():
    child = subprocess.Popen(["sleep", "300"])
    with open("pids.part", "w") as file:
        print(os.getpid(), child.pid, file=file)
    os.rename("pids.part", "pids")
    ctypes.PyDLL(None).sleep(300)  # holds the interpreter, as a kernel may

Raises = fitting(lambda: 1 / 0)
Exits = fitting(lambda: sys.exit(3))
Vanishes = fitting(lambda: os._exit(0))
Segfaults = fitting(lambda: ctypes.string_at(0))
Killed = fitting(lambda: os.kill(os.getpid(), 9))
Hangs = fitting(hang)
Refuses = fitting(refuse)
Short = predicting(lambda y: y[1:])
Nan = predicting(lambda y: y * np.nan)
Unknown = predicting(lambda y: y + 7)
Words = predicting(lambda y: ["cat"] * len(y))
Column = predicting(lambda y: y[:, None].astype(float))
"""
CAUSES = {
    "Raises": "ZeroDivisionError",
    "Exits": "SystemExit: 3",
    "Vanishes": "exited with status 0",
    "Segfaults": "Segmentation fault",
    "Killed": "memory",
    "Short": "shape (29,)",
    "Nan": "NaN",
    "Unknown": "unknown label",
    "Words": "unknown label 'cat'",
}


@pytest.fixture(autouse=True)
def faulty(project):
    project.write("faulty.py", FAULTY)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_each_fault_costs_its_own_cell_and_is_retried(project):
    models = [f"--model=faulty.py:{name}" for name in (*CAUSES, "Refuses", "Column")]
    _, err = project.run(*models, *MEANS, "--jobs", "2", status=1)
    rows = {row["model"]: row for row in project.rows()}
    for name, cause in CAUSES.items():
        assert rows[name]["status"] == "failed"
        assert cause in rows[name]["reason"]
        assert f"{name} failed" in err
    assert (rows["Refuses"]["status"], rows["Refuses"]["reason"]) == (
        "skipped",
        "needs larger images",
    )
    assert rows["Column"]["accuracy"] == rows["Means"]["accuracy"] != ""
    kept = [path.read_text() for path in Path("results/failures").iterdir()]
    assert sum("last words" in text for text in kept) == 5
    assert any("Traceback" in text and "faulty.py" in text for text in kept)
    project.fits()
    project.run("--model", "faulty.py:Short", *MEANS, status=1)
    assert project.fits() == ["Model 30 0"]


def test_a_timeout_ends_the_model_and_its_children(project):
    project.run("--model", "faulty.py:Hangs", "--timeout", "2", status=1)
    assert "time limit of 2 s" in project.rows()[0]["reason"]
    until(lambda: all(map(gone, Path("pids").read_text().split())))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_keeps_finished_cells_and_leaves_no_process(project, stop):
    run = project.start(*MEANS, "--model", "faulty.py:Hangs")
    until(Path("pids").exists)
    assert project.bench("status")[0].split("Hangs")[1].split()[:2] == ["0", "1"]  # running
    run.send_signal(stop)
    _, err = run.communicate(timeout=60)
    assert run.returncode == (130 if stop == signal.SIGINT else -9)
    assert "Traceback" not in err
    until(lambda: all(map(gone, Path("pids").read_text().split())))
    assert project.bench("status")[0].split("Hangs")[1].split()[:2] == ["0", "0"]
    assert "0 computed, 1 cached" in project.run(*MEANS)[1]


def test_two_runs_share_a_folder(project):
    runs = [project.start(*MEANS, "--seeds", "20") for _ in range(2)]
    assert [(run.communicate(), run.returncode)[1] for run in runs] == [0, 0]
    project.run(*MEANS, "--seeds", "20", "--results", "alone")
    assert project.records() == project.records("alone")


def test_a_full_disk_is_one_message_and_harms_nothing(project, monkeypatch):
    project.run(*MEANS)
    before, write = project.records(), Path.write_bytes

    def half(path, content):
        if "records" not in path.parts:
            return write(path, content)
        write(path, content[:10])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", half)
    assert "No space left" in project.run(*MEANS, "--force", status=2)[1]
    assert project.records() == before
    assert not list(Path("results").rglob("*.part"))


@pytest.mark.parametrize("option", ["--results", "--reports"])
def test_an_unwritable_folder_is_refused_before_any_work(project, option):
    assert "Cannot write to toy.npz/x" in project.run(*MEANS, option, "toy.npz/x", status=2)[1]
    assert project.fits() == []


def test_the_tightest_cpu_quota_counts(project):
    assert cpu_quota(project.folder, "a/b") is None
    project.write("cpu.max", "max 100000")
    project.write("a/cpu.max", "250000 100000")
    project.write("a/b/cpu.max", "800000 100000")
    assert cpu_quota(project.folder, "a/b") == 3
