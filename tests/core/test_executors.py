from hypothesis import given
from hypothesis import strategies as st

from bench_core.execute.slurm import MAX_JOBS, pack
from bench_core.suite.schema import Slurm


@given(st.lists(st.floats(0, 3000), max_size=50), st.integers(1, 100), st.integers(1, 500))
def test_packs_hold_every_task_once_and_fit_the_time_limit(seconds, copies, minutes):
    seconds *= copies
    packs = pack(list(range(len(seconds))), seconds, Slurm(minutes=minutes))
    assert [task for tasks in packs for task in tasks] == list(range(len(seconds)))
    assert len(packs) <= MAX_JOBS
    if sum(seconds) < minutes * 60 * MAX_JOBS / 4:
        assert all(sum(seconds[t] for t in p) < minutes * 60 for p in packs if len(p) > 1)


def test_short_tasks_share_a_job():
    assert len(pack(list(range(100)), [1.0] * 100, Slurm())) == 2


def test_a_local_dask_cluster_gives_the_local_results(project):
    project.write("raises.py", "from means import Means\nclass Raises(Means): predict = None")
    grid = ["--model", "means.py:Means", "--model", "raises.py:Raises", "--seeds", "2"]
    project.run(*grid, "--results", "local", status=1)
    project.run(*grid, "--executor", "dask", status=1)
    assert [row["status"] for row in project.rows()] == ["ok", "ok", "failed", "failed"]
    assert project.records() == project.records("local")
