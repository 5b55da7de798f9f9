import inspect

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from bench_core.sdk import Features
from bench_plugins.baselines import svm
from bench_plugins.baselines.convnet import ConvNet
from bench_plugins.baselines.logistic import Logistic


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize(("first", "largest"), [(1000, 10_000), (20, 10_000), (20, 30)])
def test_svm_finds_scikit_learns_solution(digits, monkeypatch, classes, first, largest):
    monkeypatch.setattr(svm, "FIRST_WORKING_SET", first)
    monkeypatch.setattr(svm, "LARGEST_KERNEL", largest)
    train, labels, test, _ = digits
    train, labels = train[labels < classes], labels[labels < classes]
    ours, theirs = (
        svm.RbfSvm().fit(train, labels),
        SVC(C=5, break_ties=True).fit(train.flat, labels),
    )
    assert np.mean(ours.predict(test).labels == theirs.predict(test.flat)) >= 0.995
    assert len(ours.vectors_) == pytest.approx(len(theirs.support_), rel=0.02)
    assert ours.weights_.sum() == pytest.approx(abs(theirs.dual_coef_).sum(), rel=0.005)


@pytest.mark.parametrize("classes", [2, 10])
def test_logistic_finds_scikit_learns_solution(digits, classes):
    train, labels, test, _ = digits
    train, labels = train[labels < classes], labels[labels < classes]
    theirs = LogisticRegression(C=0.1, tol=1e-6, max_iter=1000).fit(train.flat, labels)
    found = Logistic().fit(train, labels).predict(test).labels
    assert np.mean(found == theirs.predict(test.flat)) >= 0.99


def test_costs_of_two_points():
    data, labels = Features(np.array([[1, 0, 0], [0, 1, 0]])), np.arange(2)
    logistic, machine = (
        model.fit(data, labels).costs(data) for model in (Logistic(), svm.RbfSvm())
    )
    assert (logistic.synapses, logistic.zero_synapses, logistic.macs) == (3, 1, 1)
    assert (machine.synapses, machine.zero_synapses, machine.macs) == (6 + 2, 4, 1 + 2)


def test_convnet_learns_and_has_no_spikes_or_steps(digits):
    train, labels, test, truth = digits
    model = ConvNet(min_updates=40).fit(train[:300], labels[:300])
    assert np.mean(model.predict(test).labels == truth) > 0.85
    costs = model.costs(test[:3])
    assert (costs.neurons, costs.spikes, costs.dense_acs) == (0, 0, 0)
    assert costs.dense_macs == 24 * 24 * 16 * 25 + 8 * 8 * 32 * 16 * 25 + 512 * 10
    assert "steps" not in inspect.signature(ConvNet).parameters
