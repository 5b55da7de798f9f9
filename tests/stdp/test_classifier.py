import pickle

import numpy as np
import pytest

from bench_core.sdk import Features, Rates, UnsupportedError, UserError, reporting
from bench_plugins.encoders.encoders import Poisson
from bench_plugins.models.stdp.classifier import Stdp

encode = Poisson(max_hz=63.75, window_ms=350.0).transform


@pytest.fixture(scope="module")
def coded(digits):
    return encode(digits[0]), digits[1], encode(digits[2]), digits[3]


@pytest.fixture(scope="module")
def model(coded):
    return Stdp().fit(*coded[:2])


def accuracy(model, data, labels):
    return (model.predict(data).labels == labels).mean()


def test_learning_is_what_classifies_digits(model, coded):
    untrained = Stdp(passes=0.001).fit(*coded[:2])
    assert accuracy(model, *coded[2:]) > 0.8
    assert accuracy(untrained, *coded[2:]) < 0.65
    np.testing.assert_allclose(model.weights_.sum(axis=1), 78, rtol=1e-4)
    assert model.weights_.min() >= 0 and model.weights_.max() < 1.01


def test_weights_follow_the_seed_and_ignore_the_labels(coded):
    data, labels = coded[0][:100], coded[1][:100]
    first = Stdp(neurons=20, passes=1.5).fit(data, labels)
    relabelled = Stdp(neurons=20, passes=1.5).fit(data, labels[::-1])
    reseeded = Stdp(neurons=20, passes=1.5, seed=1).fit(data, labels)
    np.testing.assert_array_equal(first.weights_, relabelled.weights_)
    assert not np.array_equal(first.weights_, reseeded.weights_)


def test_predictions_ignore_order_and_batch_and_change_nothing(model, coded):
    before = pickle.dumps(model)
    rows = np.random.default_rng(0).permutation(500)[:300]
    whole = model.predict(coded[2]).labels
    np.testing.assert_array_equal(pickle.loads(before).predict(coded[2][rows]).labels, whole[rows])
    assert pickle.dumps(model) == before


def test_blank_and_faint_images_are_given_up_as_silent(model):
    decision = model.predict(Rates(np.full((2, 784), [[0], [0.01]]), 350.0))
    assert decision.silent.all()


def test_dense_images_are_dimmed_to_the_limit(model, coded):
    dense = coded[2].values[:20] + 30
    at_limit = dense * (20 / dense.mean(axis=1, keepdims=True))
    costs = [model.costs(Rates(rates, 350.0)) for rates in (4 * dense, at_limit)]
    assert costs[0].acs == pytest.approx(costs[1].acs, rel=0.2)
    assert costs[0].spikes == pytest.approx(costs[1].spikes, rel=0.2)


@pytest.mark.parametrize(("stride", "channels"), [(3, 1), (1, 3)])
def test_other_image_sizes_learn_too(digits, stride, channels):
    kept = digits[1] < 3
    images = digits[0].values[kept][:, :, ::stride, ::stride].repeat(channels, axis=1)
    data, labels = encode(Features(images)), digits[1][kept]
    fitted = Stdp(neurons=30).fit(data[:200], labels[:200])
    assert accuracy(fitted, data[200:], labels[200:]) > 0.75


def test_costs_count_both_layers_and_all_synapses(model, coded):
    costs = model.costs(coded[2][:50])
    assert costs.neurons == 800
    assert costs.synapses == 784 * 400 + 400 + 400 * 399
    assert costs.parameters == 785 * 400 and model.architecture() == "784-400E-400I"
    assert costs.updates == 800 * costs.steps and 700 <= costs.steps < 1000
    assert costs.spikes >= 2 * model.spike_counts(coded[2][:50]).sum() / 50 >= 10
    once = coded[2].values[:50].sum() / 50 * 0.35 * 400  # input spikes times their targets
    assert 0.8 * once < costs.acs < 1.5 * once < costs.dense_acs


def test_the_trace_crosses_the_threshold_once_for_each_spike(model, coded):
    trace, counts = model.trace(coded[2][:1]), model.spike_counts(coded[2][:1])[0]
    assert trace.volts.shape == (10, len(trace.times_ms)) == (10, 700)
    busiest = (counts[:, None] * model.members_).max(axis=0)
    np.testing.assert_array_equal((trace.volts > trace.threshold).sum(axis=1), busiest)


def test_fit_reports_progress(coded):
    seen = []
    with reporting.listening(reporting.Listener(seen.append)):
        Stdp(neurons=10, passes=1).fit(*coded[:2])
    assert len(seen) > 3 and seen == sorted(seen) and seen[-1] == 1


def test_data_it_cannot_serve_is_refused(model):
    with pytest.raises(UserError, match="784 inputs"):
        model.predict(Rates(np.ones((1, 100)), 350.0))
    with pytest.raises(UnsupportedError, match="window_ms"):
        Stdp().fit(Rates(np.ones((2, 4)), 1e9), np.arange(2))
