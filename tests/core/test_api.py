import doctest
import subprocess
import sys

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.random_projection import GaussianRandomProjection

import bench_core
from bench_core import api
from bench_core.errors import UserError

GRID = {"data": "toy.npz", "sizes": 30, "seeds": 1, "jobs": 1}
SCRIPT = """
import bench_core
from means import Means

class Shifted(Means):
    def predict(self, X):
        return (super().predict(X) + {shift}) % 3

print(bench_core.run(models=Shifted, data="toy.npz", sizes=30, seeds=1).accuracy[0])
"""


def test_the_api_and_the_command_share_results(project):
    project.run("--model", "means.py:Means")
    frame = bench_core.run(models=["means.py:Means"], **GRID)
    assert project.fits() == ["Means 30 0"]
    assert frame.accuracy.tolist() == [float(project.rows()[0]["accuracy"])]
    assert frame.equals(bench_core.load("adhoc"))


def test_an_object_runs_as_its_class_with_those_parameters_and_stays_unfitted(project):
    model, name = KNeighborsClassifier(1), "sklearn.neighbors:KNeighborsClassifier"
    frame = bench_core.run(models=[model, name], **GRID)
    swept = bench_core.run(models=name, set={"n_neighbors": [1, 5]}, **GRID)
    assert frame.accuracy.tolist() == swept.accuracy.tolist()
    assert frame.train_accuracy[0] == 1 > frame.train_accuracy[1]
    assert not hasattr(model, "classes_")


def test_a_class_in_a_script_is_cached_until_it_changes(project):
    seen = []
    for shift in (0, 0, 1):
        project.write("script.py", SCRIPT.format(shift=shift))
        accuracy = float(subprocess.check_output([sys.executable, "script.py"]))
        seen.append((len(project.fits()), accuracy > 0.6))
    assert seen == [(1, True), (0, True), (1, False)]


def test_a_misspelt_option_is_named(project):
    with pytest.raises(UserError, match="Did you mean 'sizes'"):
        bench_core.run("table1", size=100)


class Derived:
    def __init__(self, label=0, seed=0):
        self.label, self.seed, self.answer = label, seed, (label + seed) % 3

    def fit(self, X, y):
        pass

    def predict(self, X):
        return [self.answer] * len(X)


def test_an_object_is_made_again_for_each_value_and_seed(project):
    bench_core.run(models=Derived(), set={"label": np.arange(2)}, **GRID | {"seeds": 2})
    assert sorted(labels[0] for labels in project.records().values()) == [0, 1, 1, 2]
    altered = Derived()
    altered.answer = 2
    assert "Pass its class" in bench_core.run(models=altered, **GRID).reason[0]


TWEAKED = """
import means

CONFIG = {"shift": 0}

def constant(value):
    return lambda: value

last = constant(0)

class Net(means.Means):
    more = 0
    def predict(self, X):
        return (super().predict(X) + CONFIG["shift"] + self.more + last()) % 3
"""


def test_a_module_counts_as_it_is_when_run_is_called(project, monkeypatch):
    project.write("tweaked.py", TWEAKED)
    monkeypatch.syspath_prepend(project.folder)
    import tweaked

    def is_right():
        return bench_core.run(models=tweaked.Net, **GRID).accuracy[0] > 0.6

    try:
        project.run("--model", "tweaked.py:Net")
        assert (is_right(), len(project.fits())) == (True, 1)  # untouched, it is its file
        tweaked.CONFIG["shift"] = 1
        assert not is_right()
        tweaked.Net.more = 2
        assert is_right()
        tweaked.last = tweaked.constant(1)
        assert not is_right()
        project.write("tweaked.py", TWEAKED.replace("% 3", "% 2"))
        with pytest.raises(UserError, match=r"tweaked\.Net\.predict differs from its file"):
            is_right()
    finally:
        del sys.modules["tweaked"], sys.modules["means"]


NOTEBOOK = """
import functools
import bench_core
from means import Means

@functools.cache
def is_known(neuron):
    return neuron in {{"lif", "alif", "izhikevich", "adex"}}

class Net(Means):
    def predict(self, X):
        {comment}
        assert is_known("lif")
        return (super().predict(X) + SHIFT) % 3

for SHIFT in 1, 0:
    print(bench_core.run(models=Net, data="toy.npz", sizes=30, seeds=1).accuracy[0] > 0.6)
bench_core.load_model()
SHIFT = 2
print(Net.predict.__globals__["SHIFT"])
"""


def test_a_notebooks_globals_count_and_are_left_as_they_were(project):
    for comment, fits in (("", 2), ('"""A docstring."""  # and a comment', 0)):
        project.write("notebook.py", NOTEBOOK.format(comment=comment))
        printed = subprocess.check_output([sys.executable, "notebook.py"], text=True)
        assert (printed.split(), len(project.fits())) == (["False", "True", "2"], fits)


def test_each_seed_reaches_the_steps_of_a_pipeline(project):
    pipeline = make_pipeline(GaussianRandomProjection(2, random_state=0), KNeighborsClassifier())
    frame = bench_core.run(models=pipeline, **GRID | {"sizes": "all", "seeds": 3})
    assert frame.accuracy.nunique() > 1


def test_a_file_that_starts_a_run_when_imported_is_told_so(project):
    project.write("script.py", SCRIPT.format(shift=0))
    assert "__main__" in project.run("--model", "script.py:Shifted", status=2)[1]


def test_a_failed_cell_is_named_on_standard_error(project, capsys):
    project.write("broken.py", "import means\nclass Net(means.Means):\n def fit(s, X, y): 1 / 0")
    bench_core.run(models="broken.py:Net", **GRID)
    assert "Net failed in 1 of its cells: ZeroDivisionError" in capsys.readouterr().err


def test_the_examples_in_the_docstrings_run(project, shared_cache):
    failed, attempted = doctest.testmod(api, globs={"bench_core": bench_core, "np": np})
    assert (failed, attempted > 10) == (0, True)


def test_a_list_that_a_fit_changes_does_not_reach_the_next_fit(project):
    """Quick tasks reach their worker together, and then share their parameters."""

    class Net:
        def __init__(self, layers=None):
            self.layers = layers

        def fit(self, X, y):
            self.layers.append(3)

        def predict(self, X):
            return np.zeros(len(X), int)

        def architecture(self):
            return "-".join(map(str, self.layers))

    frame = bench_core.run(models=Net(), set={"layers": [[20]]}, **GRID | {"seeds": 40})
    assert frame.architecture.tolist() == ["20-3"] * 40
