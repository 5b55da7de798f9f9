"""`bench report` as users call it, on runs of a tiny model."""

import shutil
from pathlib import Path

import pytest
from sklearn.metrics import f1_score

import bench_core
from tests.core.conftest import project  # noqa: F401

SUITE = """
title = "{title}"
data = "./toy.npz"
models = ["./means.py:Means"]
sizes = 30
seeds = 2
{more}
"""
MACRO_F1 = """
from pathlib import Path
import numpy as np
from bench_core.hooks import Measure, hookimpl

Path("plugin-ran").touch()

def macro_f1(labels, predictions, scores):
    both = np.bincount(labels[labels == predictions], minlength=3)
    return np.mean(2 * both / (np.bincount(labels) + np.bincount(predictions, minlength=3)))

@hookimpl
def bench_measures():
    return [Measure("macro_f1", "Macro F1", macro_f1)]
"""


@pytest.fixture
def user(request):
    return request.getfixturevalue("project")


def run(user, title="First", more="", results="results", status=0):
    user.write("study.toml", SUITE.format(title=title, more=more))
    arguments = ["--suite", "study.toml", "--jobs", 1, "--results", results]
    return user.bench("run", *arguments, status=status)


def markdown(user, *arguments):
    return user.bench("report", "--format", "markdown", *arguments)[0]


def test_edits_to_a_suite_show_without_a_run(user):
    run(user)
    user.fits()
    more = '[report]\nmodels.Means.name = "Ours"\ndata."toy.npz" = "Toy data"'
    user.write("study.toml", SUITE.format(title="Second", more=more))
    for name in ("study.toml", "study"):
        text = markdown(user, "--suite", name)
        assert all(words in text for words in ("# Second", "| Ours", "Data: Toy data"))
    assert user.fits() == []
    Path("study.toml").unlink()
    assert "# First" in markdown(user, "--suite", "study")


def test_a_plugins_measure_is_computed_only_if_the_user_names_its_file(user):
    user.write("f1.py", MACRO_F1)
    out, _ = run(user, more='plugins = "./f1.py"\n[[report.table]]\nshow = "macro_f1"')
    assert "Macro F1 (%)" in out
    predictions = bench_core.load_predictions("study.toml", seed=0)
    expected = f1_score(predictions.label, predictions.prediction, average="macro")
    assert float(user.rows("study")[0]["macro_f1"]) == pytest.approx(expected)
    Path("plugin-ran").unlink()
    assert "No plugin provides the measure macro_f1" in markdown(user, "--suite", "study")
    assert not Path("plugin-ran").exists()
    assert "Macro F1" in markdown(user, "--suite", "study.toml")
    assert "Macro F1" in markdown(user, "--suite", "study", "--plugin", "f1.py")


def test_a_layout_is_checked_before_anything_is_fitted(user):
    _, err = run(user, more='[[report.table]]\nshow = "macro_f1"', status=2)
    assert "Unknown measure 'macro_f1'" in err
    assert user.fits() == []


def test_a_joint_table_needs_results_and_no_source(user):
    run(user, more="set = { power = 3.0 }", results="theirs")
    theirs = bench_core.load("study.toml", results="theirs").accuracy.tolist()
    run(user)
    ours = bench_core.load("study.toml").accuracy.tolist()
    assert ours != theirs
    shutil.copytree("results", "copy")
    Path("means.py").unlink()
    folders = [word for name in ("results", "theirs", "copy") for word in ("--results", name)]
    user.bench("report", "--suite", "study.toml", *folders)
    rows = [(row["model"], float(row["accuracy"])) for row in user.rows("joint")]
    assert rows == list(zip(["Means"] * 2 + ["Means (theirs)"] * 2, ours + theirs, strict=True))
    _, err = user.bench("report", "--suite", "study", *folders, "--results", "none", status=2)
    assert "none holds no run" in err
