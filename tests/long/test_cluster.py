"""The executors against a real one-node SLURM and a real Dask scheduler, all on loopback."""

import getpass
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

SLURM_CONF = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000
PartitionName=test Nodes={host} Default=YES State=UP
"""
GATED = """
import os, time
from means import Means

class Gated(Means):
    def fit(self, X, y):
        if os.path.exists({gate!r}):
            job = [os.environ.get(f"SLURM_ARRAY_{{part}}_ID") for part in ("JOB", "TASK")]
            with open({gate!r}, "a") as file:
                print("_".join(job) if all(job) else os.getppid(), file=file)
        while os.path.exists({gate!r}):
            time.sleep(0.05)
        super().fit(X, y)
"""
GRID = ["--data", "mnist-5k", "--size", "100", "--seeds", "4", "--test", "basic", "--test", "bg"]
GRID += ["--model", "gated.py:Gated", "--model", "s1c1-snn", "--model", "csnn-brian2"]


def until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.3)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def output(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


def serve(stack, *command, **options):
    process = stack.enter_context(subprocess.Popen(list(map(str, command)), **options))
    stack.callback(process.terminate)
    return process


@pytest.fixture
def expected(project, shared_cache):
    """The local executor's predictions. Then the gate closes, and holds every fit of Gated."""
    project.write("gated.py", GATED.format(gate=str(project.folder / "gate")))
    project.run(*GRID, "--jobs", "2", "--results", "local", "--force")
    Path("gate").touch()
    found = project.records("local")
    assert len(found) == 24
    return found


@pytest.fixture
def slurm(monkeypatch):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "munge.key").chmod(0o600)
        host, ports = socket.gethostname().partition(".")[0], [free_port(), free_port()]
        text = SLURM_CONF.format(host=host, ports=ports, user=getpass.getuser(), folder=folder)
        (folder / "slurm.conf").write_text(text)
        monkeypatch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        serve(stack, "munged", "--foreground", f"--socket={folder}/munge.socket", *files)
        until((folder / "munge.socket").exists)
        serve(stack, "slurmctld", "-D")
        serve(stack, "slurmd", "-D")
        until(lambda: "idle" in output("sinfo", "--noheader"))
        stack.callback(output, "scancel", "--name=spikegrid")
        yield


def test_slurm_finishes_after_a_cancelled_job(project, expected, slurm):
    options = [*GRID, "--executor", "slurm", "--slurm", "throttle=1", "--slurm", "memory_gb=1"]
    options += ["--slurm", "minutes=4"]
    _, err = project.run(*options, "--detach")
    assert "Submitted 2 SLURM jobs" in err  # twelve tasks, packed
    (job,) = until(Path("gate").read_text).split()
    until(lambda: "JobArrayTaskLimit" in output("squeue", "--format=%r"))
    assert project.bench("status")[0].split("Gated")[1].split()[:2] == ["0", "8"]
    assert "Submitted 0 SLURM jobs; 2 were queued" in project.run(*options, "--detach")[1]
    waiting = project.start(*options)
    assert "Submitted 0" in waiting.stderr.readline()
    subprocess.run(["scancel", job], check=True)
    until(lambda: job not in output("squeue", "--format=%i").split(), seconds=60)
    Path("gate").unlink()
    _, err = waiting.communicate(timeout=600)
    assert (waiting.returncode, "cancelled" in err) == (1, True)
    assert 0 < len(project.records()) < len(expected)
    assert "Submitted 1 SLURM" in project.run(*options)[1]
    assert project.records() == expected


def test_dask_finishes_after_a_killed_worker(project, expected, tmp_path_factory):
    address, dask = f"127.0.0.1:{free_port()}", Path(sys.executable).with_name("dask")
    quiet = ["--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    with ExitStack() as stack:
        away = {"cwd": tmp_path_factory.mktemp("elsewhere")}
        serve(stack, dask, "scheduler", f"--host={address}", *quiet, **away)
        command = [dask, "worker", address, "--host=127.0.0.1", "--nthreads=1", "--no-nanny"]
        workers = {p.pid: p for p in (serve(stack, *command, *quiet, **away) for _ in range(2))}
        run = project.start(*GRID, "--executor", "dask", "--scheduler", address, "--force")
        victim = int(until(Path("gate").read_text).split()[0])
        for name in ("gated.py", "means.py"):  # the workers need no copy of the files
            Path(name).unlink()
        workers[victim].kill()
        Path("gate").unlink()
        _, err = run.communicate(timeout=600)
        assert run.returncode == 0, err
    assert project.records() == expected
    assert not list(away["cwd"].glob("results"))
