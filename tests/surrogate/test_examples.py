"""The examples in the docstrings of the public calls run, and print what they show."""

import doctest
from pathlib import Path

import nir
import numpy as np
import pytest
import torch

from bench_core.sdk import Images
from bench_plugins.surrogate.bare import wrap
from bench_plugins.surrogate.counting import count
from bench_plugins.surrogate.frameworks import Layer
from bench_plugins.surrogate.nir.classifier import classifier_for
from bench_plugins.surrogate.trainer import TorchClassifier


@pytest.mark.parametrize("public", [TorchClassifier, wrap, count, classifier_for, Layer])
def test_the_example_runs(public, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"np": np, "torch": torch, "nn": torch.nn, "nir": nir, "Images": Images, "Path": Path}
    names[public.__name__] = public
    test = doctest.DocTestParser().get_doctest(public.__doc__, names, public.__name__, None, 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert attempted and not failed
