import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import bench_core
from bench_core.suite.request import parse_settings

MEANS = ["--model", "means.py:Means"]
HEAVY = {"torch", "brian2", "numba", "sklearn", "pandas", "matplotlib"}


def modules_after(*arguments):
    code = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules));"
        "from bench_core.cli import main; main()"
    )
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.splitlines()[-1].split())


def test_light_commands_import_nothing_heavy(project):
    project.run(*MEANS)
    for command in (["--help"], ["list"], ["report"], ["status"], project.arguments(*MEANS)):
        assert not modules_after(*command) & HEAVY, command


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("--suite tabel1", "Did you mean 'table1'"),
        ("--model csn", "Did you mean 'csnn'"),
        ("--model means.py", "means.py:MyNet"),
        ("--model means.py:Mean", "Did you mean 'Means'"),
        ("--model nowhere.py:Net", "no file nowhere.py"),
        ("--model nowhere:Net", "no module named 'nowhere'"),
        ("--model pathlib:Path", "no fit and no predict"),
        ("--model means.py:Means --data mnsit", "Did you mean 'mnist'"),
        ("--model means.py:Means --data kmnist", "bench data fetch kmnist"),
        ("--model means.py:Means --test mnist-5k+bgrand", "Did you mean 'bg-rand'"),
        ("--model means.py:Means --test loss@2", "from 0 to 1"),
        ("--model means.py:Means --seeds 1 --seeds 2", "--seeds is given more than once"),
        ("--model means.py:Means --data toy.npz --data=mnist", "--data is given more than once"),
        ("--model means.py:Means --set power=1 --set power=2", "power is set twice"),
        ("--model means.py:Means --read colour=red", "Unknown option for reading"),
        ("--model means.py:Means --threads 0", "--threads"),
        ("--model means.py:Means --set Means.powr=2", "Did you mean 'Means.power'"),
        ("--model means.py:Means --set power=high", "Means.power cannot be 'high'"),
        ("--model means.py:Means --set power", "NAME=VALUE"),
        ("--model means.py:Means --size 0", "sizes"),
        ("--model means.py:Means --seeds 0", "seeds"),
        ("--model means.py:Means --seeds 99999999", "limit"),
        ("--model means.py:Means --jobs 0", "--jobs"),
        ("--model means.py:Means --executor slurn", "Did you mean 'slurm'"),
        ("--model means.py:Means --slurm minuts=5", "Did you mean 'minutes'"),
        ("--model means.py:Means --slurm minutes=5", "--slurm needs --executor slurm"),
        ("--model means.py:Means --size 10,20", "repeat the option"),
        ("--model means.py:Means --size many", 'at least 1, or "all"'),
        ("--model means.py:Means --format tex", "latex"),
        ("--model tempotron", "needs an encoder before it"),
        ("--model latency", "must end in a classifier"),
        ("--model means.py:Means --set Powr=2", "Did you mean 'Means.power'"),
        ("", "Nothing to run"),
    ],
)
def test_a_mistake_gets_one_message_before_any_work(project, arguments, said):
    out, err = project.run(*arguments.split(), status=2)
    assert said in err
    assert (out, err.count("Error:")) == ("", 1)
    assert not Path("results").exists()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('modles = ["csnn"]', "Did you mean 'models'"),
        ('[model.x]\nbse = "csnn"', "Did you mean 'base'"),
        ('[[report.figure]]\nnmae = "a"', "key in [report.figure] 'nmae'. Did you mean 'name'"),
        ('[[report.figure]]\nx = "size"', "The key report.figure.name is missing"),
        ('[model.report]\nbse = "csnn"', "Did you mean 'base'"),
        ('sizes = [100, "many"]', "sizes"),
        ("models = [“csnn”]", "straight quotes"),
        ('data = "C:\\data\\mine"', "Write paths with /"),
        ('[model.x]\nchain = ["latency"]', "must end in a classifier"),
        ('[model.x]\nchain = ["latency", "means.py:Means"]', "would get Latencies"),
        ('[model.x]\nbase = "means.py:Means"\nreplace.encoder = "poisson"', "stage to replace"),
        ('[model.x]\nbase = "y"\n[model.y]\nbase = "x"', "Unknown model 'x'"),
    ],
)
def test_a_bad_suite_file_names_its_fault(project, text, said):
    project.write("bad.toml", text)
    assert said in project.run("--suite", "bad.toml", status=2)[1]


@pytest.mark.parametrize("source", ["raise SystemExit(4)", "def broken(:", "import no_such_thing"])
def test_a_model_file_that_cannot_be_imported_is_named(project, source):
    project.write("broken.py", source)
    assert "broken.py" in project.run("--model", "broken.py:Net", status=2)[1]


def test_a_suite_saved_on_windows_runs_and_large_sizes_are_skipped(project):
    text = 'models = "means.py:Means"\r\ndata = "toy.npz"\r\nsizes = [30, 500]\r\nseeds = 1\r\n'
    Path("win.toml").write_bytes(text.encode("utf-8-sig"))
    project.bench("run", "--suite", "win.toml")
    assert [row["status"] for row in project.rows("win")] == ["ok", "skipped"]


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_cuda_without_a_gpu_is_refused(project):
    assert "needs a GPU" in project.run(*MEANS, "--device", "cuda", status=2)[1]


def test_broken_plugins_stop_only_the_runs_that_need_them(project, monkeypatch):
    hook = "from bench_core.hooks import *\n@hookimpl\ndef {}(): return [Model('twin', '', ())]"
    sources = {"quits": "raise SystemExit", "typo": hook.format("bench_modles")}
    sources |= {"one": hook.format("bench_models"), "two": hook.format("bench_models")}
    for name, source in sources.items():
        project.write(f"site/plugin_{name}.py", source)
    points = "".join(f"{name} = plugin_{name}\n" for name in (*sources, "absent"))
    project.write("site/theirs-1.dist-info/METADATA", "Name: theirs\nVersion: 1\n")
    project.write("site/theirs-1.dist-info/entry_points.txt", f"[spikegrid]\n{points}")
    monkeypatch.syspath_prepend(project.folder / "site")
    out, _ = project.bench("list", "models")
    for said in ("csnn", "SystemExit", "'bench_models'", "plugin_absent", "one (theirs) and two"):
        assert said in out
    project.run(*MEANS)
    assert "claimed by" in project.run("--model", "twin", status=2)[1]


def test_show_and_data_describe_things(project):
    assert "window_ms" in project.bench("show", "latency")[0]
    assert project.bench("show", "logistic")[0].count("(classifier)") == 1
    assert "sizes" in project.bench("show", "table1")[0]
    assert "4,000 + 1,000" in project.bench("data", "list")[0]
    project.bench("data", "show", "toy.npz+rot")
    assert Path("reports/toy.npz+rot-sheet.png").read_bytes().startswith(b"\x89PNG")


words = st.from_regex("[a-e][a-z-]{0,5}", fullmatch=True)


@given(st.lists(st.integers(-99, 99) | st.floats(allow_nan=False) | words, min_size=1))
def test_values_are_read_as_they_were_written(values):
    assert parse_settings([f"a.b = {', '.join(map(str, values))}"]) == {"a.b": values}


def test_a_script_with_a_hyphen_a_parser_and_child_processes_runs(project):
    source = """
        import argparse, multiprocessing
        from means import Means

        argparse.ArgumentParser().parse_args()

        def same(X):
            return X

        class Net(Means):
            def fit(self, X, y):
                with multiprocessing.get_context("spawn").Pool(1) as pool:
                    super().fit(pool.apply(same, [X]), y)
        """
    project.write("my-net.py", source)
    project.run("--model", "my-net.py:Net", "--timeout", "60")
    assert float(project.rows()[0]["accuracy"]) > 0.6


def test_a_swept_infinity_reads_the_same_in_a_later_report(project):
    project.run("--model", "means.py:Means", "--set", "power=1,inf")
    first = project.rows()
    project.bench("report", "--suite", "adhoc", "--format", "csv")
    assert project.rows() == first
    assert [row["Means.power"] for row in first] == ["1.0", "inf"]


def test_a_test_time_parameter_keeps_a_default_that_is_an_object(project):
    source = """
    from dataclasses import dataclass
    from typing import Annotated, Any
    import numpy as np
    from bench_core.sdk import AT_TEST

    @dataclass
    class Fill:
        fill: Annotated[Any, AT_TEST] = np.ones
        def fit(self, X, y): ...
        def predict(self, X):
            return self.fill(len(X))
    """
    project.write("fill.py", source)
    project.run("--model", "fill.py:Fill")
    assert list(project.records().values()) == [[1] * 60]


def test_suite_files_of_one_name_stay_apart(project):
    for folder, size in (("a", 30), ("b", 60), (".", 90)):
        text = f'models = "{project.folder}/means.py:Means"\nsizes = {size}\nseeds = 1'
        project.write(f"{folder}/suite.toml", text)
        project.bench("run", "--suite", f"{folder}/suite.toml", "--data", "toy.npz")
    for folder, size in (("a", 30), ("b", 60), (".", 90)):
        assert bench_core.load(f"{folder}/suite.toml").train_size.tolist() == [size]
    assert [project.rows(name)[0]["train_size"] for name in ("suite", "b-suite")] == ["30", "60"]


def test_the_version_is_that_of_the_project(project):
    settings = tomllib.loads(Path(__file__).parents[2].joinpath("pyproject.toml").read_text())
    assert project.bench("--version")[0] == f"Spikegrid {settings['project']['version']}\n"


def test_a_value_that_looks_like_a_date_is_text():
    assert parse_settings(["run=2024-05-01,7"]) == {"run": ["2024-05-01", 7]}


def test_no_value_of_a_sweep_is_lost_behind_another_that_looks_the_same(project):
    project.write("net.py", "import means\nclass Net(means.Means):\n def __init__(self, a=0): ...")
    assert "look the same" in project.run("--model=net.py:Net", '--set=a=1,"1"', status=2)[1]


def test_suite_keys_without_effect_are_named(project):
    text = 'models = "means.py:Means"\npairs = "matched"\ntest = "rot"\n'
    project.write("s.toml", text + "[model.Mean]\nset.power = 2\n[model.Means]\nnote = 'used'")
    _, err = project.run("--suite", "s.toml", "--dry-run")
    assert "[model.Mean] has no effect" in err
    assert "`test` has no effect" in err
    assert err.count("no effect") == 2


@pytest.mark.parametrize("variable", ["BENCH_MODELS_GB", "BENCH_CACHE_GB"])
def test_a_faulty_limit_is_refused_before_any_work(project, monkeypatch, variable):
    monkeypatch.setenv(variable, "lots")
    assert variable in project.run(*MEANS, status=2)[1]
    assert project.fits() == []
