"""Stored fits: what is reused, what users get back, and what never travels with the results."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from sklearn.linear_model import LogisticRegression

import bench_core
from bench_core import FittedModel
from bench_core.api import stored_results
from bench_core.errors import UserError
from bench_core.model import plain
from bench_core.sdk import Events, Frames
from tests.core.test_faults import until

MEANS = ["--model", "means.py:Means"]
TWO_TESTS = ["--test", "noise", "--test", "basic"]
MODELS = """
import threading
from typing import Annotated
import numpy as np
from bench_core.sdk import AT_TEST, PRETRAINED, log
from means import Means

KEPT = {}

class InGlobal(Means):
    def fit(self, X, y):
        super().fit(X, y)
        KEPT["means"] = vars(self).pop("means")
    def predict(self, X):
        return ((X[:, None] - KEPT["means"]) ** 2).sum(2).argmin(1)

class Noisy(Means):
    def fit(self, X, y):
        self.rng = np.random.default_rng(0)
        super().fit(X, y)
    def predict(self, X):
        return super().predict(X + self.rng.normal(0, 0.5, X.shape))

class Locked(Means):
    def fit(self, X, y):
        self.lock = threading.Lock()
        super().fit(X, y)

class LockedNoisy(Locked, Noisy): ...

class Forgetful(Noisy):
    predict = Means.predict
    def __getstate__(self):
        return vars(self) | {"means": 0 * self.means}

class Shifted(Means):
    def __init__(self, shift: Annotated[int, AT_TEST] = 0):
        super().__init__()
        self.shift = shift
    def fit(self, X, y):
        super().fit(X, (y + self.shift) % 3)
        log(1, loss=0.5)
        log(2, loss=0.25)
    def predict(self, X):
        return (super().predict(X) + self.shift) % 3

class ThroughFile(Means):
    def fit(self, X, y):
        super().fit(X, y)
        np.save("best.npy", vars(self).pop("means"))
    def predict(self, X):
        return ((X[:, None] - np.load("best.npy")) ** 2).sum(2).argmin(1)

class Saved(Means):
    def __init__(self, weights: Annotated[str, PRETRAINED] = ""):
        self.power, self.means = 1, np.load(weights)
    def fit(self, X, y): ...
"""


@pytest.fixture(autouse=True)
def models(project):
    project.write("models.py", MODELS)


def accuracies(project):
    return {row["test_set"]: row["accuracy"] for row in project.rows()}


@pytest.mark.parametrize("name", ["Means", "InGlobal", "Noisy"])
def test_a_further_test_set_fits_nothing_and_meets_the_model_as_fitted(project, name):
    model = ["--model", f"models.py:{name}"]
    project.run(*model, *TWO_TESTS, "--results", "together")
    together = accuracies(project)
    project.run(*model)
    (alone,) = project.rows()
    project.fits()
    assert "1 computed, 1 cached" in project.run(*model, *TWO_TESTS)[1]
    assert (project.fits(), accuracies(project)) == ([], together)
    assert {(row["fit_s"], row["peak_bytes"]) for row in project.rows()} == {
        (alone["fit_s"], alone["peak_bytes"])
    }


@pytest.mark.parametrize(
    ("name", "like", "fits", "said"),
    [
        ("Locked", "Means", 1, "cannot be pickled"),
        ("Forgetful", "Means", 1, "does not repeat its predictions"),
        ("LockedNoisy", "Noisy", 3, "fitted again for each test set"),
    ],
)
def test_a_fit_that_does_not_survive_storing_is_not_stored(project, name, like, fits, said):
    assert said in project.run("--model", f"models.py:{name}", *TWO_TESTS)[1]
    assert (len(project.fits()), list(Path("results").glob("models/*"))) == (fits, [])
    found = accuracies(project)
    with pytest.raises(UserError, match="does not hold"):
        bench_core.load_model()
    project.run("--model", f"models.py:{like}", *TWO_TESTS)
    assert accuracies(project) == found


def test_a_fit_that_lives_in_a_file_is_not_used_once_another_has_replaced_that(project):
    model = ["--model", "models.py:ThroughFile", "--seeds", 2]
    project.run(*model)
    with pytest.raises(UserError, match="a file that its fit wrote"):
        bench_core.load_model(seed=0)
    project.run(*model, *TWO_TESTS)
    found = [row["accuracy"] for row in project.rows()]
    project.run(*MEANS, "--seeds", 2, *TWO_TESTS)
    assert found == [row["accuracy"] for row in project.rows()]


def test_a_model_does_not_load_once_its_configuration_has_changed(project):
    project.write("net.py", "import means\nclass Net(means.Means): k = open('config').read()")
    project.write("config", "1")
    project.run("--model", "net.py:Net")
    bench_core.load_model()
    project.write("config", "2")
    with pytest.raises(UserError, match="config changed since its fit"):
        bench_core.load_model()


@pytest.mark.parametrize("convert", [lambda x: x // 128, lambda x: x.astype(np.uint16) * 16])
def test_a_loaded_model_takes_pixels_in_the_scale_of_its_training_files(project, convert):
    x, y, x_test, y_test = project.arrays.values()
    np.savez("toy.npz", x_train=convert(x), y_train=y, x_test=convert(x_test), y_test=y_test)
    project.run(*MEANS)
    predicted = bench_core.load_model().predict(convert(x_test))
    assert predicted.tolist() == bench_core.load_predictions().prediction.tolist()


def test_a_damaged_fit_is_made_again(project):
    project.run(*MEANS)
    (path,) = Path("results").glob("models/*")
    path.write_bytes(path.read_bytes()[:-50])
    project.run(*MEANS, *TWO_TESTS)
    assert project.fits() == ["Means 30 0"] * 2


def test_a_test_time_sweep_fits_once_at_the_default(project):
    project.run("--model", "models.py:Shifted", "--set", "shift=1,0,2")
    assert project.fits() == ["Shifted 30 0"]
    assert [float(row["accuracy"]) > 0.6 for row in project.rows()] == [False, True, False]
    images, labels = project.arrays["x_test"], project.arrays["y_test"]
    for row in project.rows():
        predicted = bench_core.load_model(model=row["model"]).predict(images)
        assert np.mean(predicted == labels) == float(row["accuracy"])
    cell = stored_results("adhoc", "results").cells[0]
    assert cell.arrays["log/loss"].tolist() == [[1, 2], [0.5, 0.25]]


def test_a_model_and_its_predictions_come_back_with_the_data_sets_own_labels(project):
    names = np.array(["cow", "ant", "bee"])
    x, y, x_test, y_test = project.arrays.values()
    np.savez("named.npz", x_train=x, y_train=names[y], x_test=x_test, y_test=names[y_test])
    bench_core.run(models=LogisticRegression(), data="named.npz", sizes=[30, 90], seeds=1, jobs=1)
    with pytest.raises(UserError, match=r"Choose size \(30, 90\)"):
        bench_core.load_model()
    with pytest.raises(UserError, match="Choose from: 30, 90"):
        bench_core.load_model(size=31)
    peer = LogisticRegression().fit(x.reshape(90, -1) / 255, names[y])
    flat = x_test.reshape(60, -1) / 255
    bench_core.load_model(size=90).save("mine.npz")
    model = FittedModel.load("mine.npz")
    for form in (x_test, x_test[..., None], x_test[:, None] / 255, flat):
        assert model.predict(form).tolist() == peer.predict(flat).tolist()
    for wrong in (x_test[:, :5], x_test * 2.0):
        with pytest.raises(UserError):
            model.predict(wrong)
    rows = bench_core.load_predictions(size=90)
    assert rows.label.tolist() == names[y_test].tolist()
    assert rows.prediction.tolist() == peer.predict(flat).tolist()
    scores = rows[["score_ant", "score_bee", "score_cow"]]
    assert np.allclose(scores, peer.predict_proba(flat), atol=0.01)


def test_someone_elses_results_bring_no_code(project, monkeypatch):
    project.run("--model", "models.py:Noisy")
    assert bench_core.load_model().predict(project.arrays["x_test"]).shape == (60,)
    monkeypatch.setenv("BENCH_CACHE_DIR", str(project.folder / "another-cache"))
    project.write("models.py", "raise SystemExit('this must not run')")
    monkeypatch.setattr(pickle, "loads", pytest.fail)
    with pytest.raises(UserError, match="never bring their own"):
        bench_core.load_model()
    assert len(bench_core.load_predictions()) == 60
    (stored,) = Path("results").glob("models/*")
    assert b"numpy.random" not in stored.read_bytes()


def test_a_checkpoint_claims_no_size_and_one_seed(project):
    x, y = project.arrays["x_train"].reshape(90, -1) / 255, project.arrays["y_train"]
    np.save("w.npy", [x[y == label].mean(0) for label in range(3)])
    project.run("--model", "models.py:Saved", "--set", "weights=w.npy", "--seeds", 3)
    (row,) = project.rows()
    assert (row["train_size"] in ("0", ""), row["train_accuracy"]) == (True, "")
    assert float(row["accuracy"]) > 0.8


def test_the_least_recently_used_fits_and_cache_entries_go_first(project, monkeypatch):
    project.run(*MEANS, "--seeds", 3)
    size = max(path.stat().st_size for path in Path("results").glob("models/*"))
    monkeypatch.setenv("BENCH_MODELS_GB", str(2.5 * size / 1e9))
    monkeypatch.setenv("BENCH_CACHE_GB", "0")
    project.write("results/models/thesis.npz", "the user's own" * 10_000)
    project.run(*MEANS, *TWO_TESTS)  # uses seed 0's fit, so seed 1's is now the oldest
    assert [path.parent.name for path in Path("cache").glob("*/[cdrsv]*/*")] == ["datasets"]
    project.fits()
    assert "2 computed, 4 cached" in project.run(*MEANS, *TWO_TESTS, "--seeds", 3)[1]
    assert project.fits() == ["Means 30 1"]
    assert Path("results/models/thesis.npz").exists()


RESUMING = """
import os, time
from bench_core.sdk import checkpoint_path
from means import Means

class Net(Means):
    def fit(self, X, y):
        path = checkpoint_path()
        config = open("config").read()
        print("resumed" if path.exists() else "started", file=open("attempts.log", "a"), flush=True)
        if not path.exists():
            time.sleep(0.3)
            path.write_text("epoch 1")
            open("saved.log", "w").close()
            time.sleep(60 * (config == "slow"))
        super().fit(X, y)
"""


@pytest.mark.parametrize(("config", "second"), [("slow", "resumed"), ("edited", "started")])
def test_a_killed_fit_resumes_only_while_its_inputs_are_unchanged(project, config, second):
    project.write("net.py", RESUMING)
    project.write("config", "slow")
    run = project.start("--model", "net.py:Net")
    until(Path("saved.log").exists)
    run.kill()
    run.communicate()
    project.write("config", config)
    project.run("--model", "net.py:Net")
    assert Path("attempts.log").read_text().split() == ["started", second]
    assert float(project.rows()[0]["fit_s"]) > 0.25  # the first attempt's work counts too
    assert not list(Path("cache").glob("*/checkpoints/*"))


leaves = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
numbers = arrays.arrays(
    arrays.integer_dtypes() | arrays.boolean_dtypes(), arrays.array_shapes(min_dims=0)
)
nested = st.recursive(
    leaves | numbers | numbers.map(np.sum),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(leaves, inner),
    max_leaves=8,
)


@given(nested)
def test_plain_data_comes_back_with_its_types(value):
    assert repr(plain.loads(plain.dumps(value))) == repr(plain.copied(value)) == repr(value)


@pytest.mark.parametrize("value", [{1}, [np.array([None])], {"k": print}, np.ma.array([1])])
def test_other_objects_are_not_plain(value):
    with pytest.raises(plain.NotPlainError):
        plain.dumps(value)


def test_new_spikes_are_read_on_the_time_scale_of_training(project):
    labels = np.arange(40) % 2
    trains = [([10 + 40 * label + row / 10], [0]) for row, label in enumerate(labels)]
    events = Events.from_trains(trains, (2,), window_ms=100)
    bench_core.run(models=["means.py:Means"], data=(events, labels), seeds=1, progress=False)
    model = bench_core.load_model()
    for window_ms in (55, 100, 500):
        assert model.predict(Events.from_trains(trains, (2,), window_ms)).tolist() == [*labels]
    with pytest.raises(UserError, match="a spike at 150 ms"):
        model.predict(Events.from_trains([([150], [0])], (2,), 200))
    with pytest.raises(UserError, match=r"sdk\.Events"):
        model.predict(Frames(np.zeros((1, 10, 2)), 100))
