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


def test_a_model_that_forks_or_leaks_costs_no_cell(project):
    source = """
        import os, sys
        import numpy as np
        from means import Means

        class Forks(Means):
            def fit(self, X, y):
                if os.fork() == 0 and self.seed:
                    sys.exit(0)
                super().fit(X, y)

        class Leaks(Means):
            def fit(self, X, y):
                np.leaked = [*getattr(np, "leaked", ()), np.ones(30_000_000)]
                if len(np.leaked) > 2:
                    raise MemoryError
                super().fit(X, y)

        class KilledLater(Means):
            def fit(self, X, y):
                if hasattr(np, "was_here"):
                    os.kill(os.getpid(), 9)
                np.was_here = True
                super().fit(X, y)
        """
    project.write("wild.py", source)
    project.run(
        *(f"--model=wild.py:{name}" for name in ("Forks", "Leaks", "KilledLater")), "--seeds", 4
    )
    assert [row["status"] for row in project.rows()] == ["ok"] * 12


def test_output_is_kept_and_debugging_shows_it_and_stores_nothing(project):
    source = """
        from means import Means

        class Net(Means):
            def fit(self, X, y):
                print("epoch 1")
                if self.power == 2:
                    raise ValueError("\\x1b[2Jbroken")
                super().fit(X, y)
        """
    project.write("net.py", source)
    out, _ = project.run("--model=net.py:Net", "--debug")
    assert ("epoch 1" in out, "accuracy" in out) == (True, True)
    assert "in fit" in project.run("--model=net.py:Net", "--debug", "--set=power=2", status=1)[1]
    assert not Path("results").exists()
    assert not Path("reports").exists()
    project.run("--model=net.py:Net", *MEANS)
    assert [path.read_text() for path in Path("results/logs").iterdir()] == ["epoch 1\n"]
    _, err = project.run("--model=net.py:Net", "--set=power=2", status=1)
    assert ("--debug" in err, "\x1b" in err, "\\x1b[2Jbroken" in err) == (True, False, True)


def test_each_gpu_has_one_worker_and_only_models_with_a_device_get_one(project, monkeypatch):
    source = """
        import os, time
        from means import Means

        class OnCpu(Means):
            def fit(self, X, y):
                seen = map(os.getenv, ("CUDA_VISIBLE_DEVICES", "OMP_NUM_THREADS"))
                print(type(self).__name__, *seen, os.getpid(), file=open("seen.log", "a"))
                super().fit(X, y)

        class OnGpu(OnCpu):
            def __init__(self, device="cpu"):
                super().__init__()
        """
    project.write("net.py", source)
    monkeypatch.setattr("bench_core.session.local_gpus", lambda: ["3", "5"])
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    models = ["--model=net.py:OnGpu", "--model=net.py:OnCpu"]
    project.run(*models, "--device=cuda", "--jobs", 3, "--seeds", 4, "--threads=2")
    workers = {tuple(line.split()) for line in Path("seen.log").read_text().splitlines()}
    assert sorted(each[1] for each in workers if each[0] == "OnGpu") == ["3", "5"]
    assert {each[1:3] for each in workers if each[0] == "OnCpu"} == {("None", "2")}


def test_a_file_system_without_flock_serves_too(project):
    refusal = (
        "import errno, fcntl\ndef flock(*_): raise OSError(errno.ENOSYS, '')\nfcntl.flock = flock"
    )
    project.write("site/sitecustomize.py", refusal)
    project.monkeypatch.setenv("PYTHONPATH", str(project.folder / "site"))
    run = project.start(*MEANS, "--test", "rot", "--seeds", 4, "--jobs", 2)
    _, err = run.communicate(timeout=120)
    assert (run.returncode, "4 computed" in err, "Warning" in err) == (0, True, False), err


QUICK_BUT_ONE = """
    import ctypes, os, time
    from means import Means

    class Net(Means):
        def __init__(self, action: str = "", seed: int = 0):
            super().__init__(seed=seed)
            self.action = action

        def fit(self, X, y):
            super().fit(X, y)
            if self.seed == 30 and self.action == "crash":
                ctypes.string_at(0)
            while self.seed == 30 and self.action == "hang":
                time.sleep(1)
            if self.seed == 30 and self.action == "wait":
                while len(open("fits.log").readlines()) < 80:
                    time.sleep(0.05)
    """


@pytest.mark.parametrize("action", ["crash", "hang", "wait"])
def test_one_task_in_a_batch_neither_fails_nor_delays_the_others(project, action):
    """With "wait", one fit ends only after the other worker has done all other fits."""
    project.write("net.py", QUICK_BUT_ONE)
    grid = ["--model=net.py:Net", f"--set=action={action}", "--seeds", 80, "--jobs", 2]
    project.run(*grid, f"--timeout={60 if action == 'wait' else 3}", status=int(action != "wait"))
    failed = [row["seed"] for row in project.rows() if row["status"] != "ok"]
    assert failed == ([] if action == "wait" else ["30"])
    assert project.fits() == sorted(f"Net 30 {seed}" for seed in range(80))
