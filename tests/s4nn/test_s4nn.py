import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits

from bench_core.sdk import Images, Latencies, UserError
from bench_plugins.encoders.encoders import Latency
from bench_plugins.models.s4nn.classifier import S4nn
from bench_plugins.models.s4nn.dynamics import learn, new_layer, respond

STEPS, MARGIN, RATES, SHRINK = 16, 3, (0.2, 0.1), 0.99


def plain_layer(times, weights, threshold):
    """The firing times from every neuron's potential at every step."""
    volts = (times <= np.arange(STEPS)[:, None]) @ weights
    above = volts > threshold
    return np.where(above.any(axis=0), above.argmax(axis=0) + 1, STEPS)


def plain_update(times, label, weights, thresholds):
    hidden = plain_layer(times, weights[0], thresholds[0])
    output = plain_layer(hidden, weights[1], thresholds[1])
    first = output.min()
    targets = np.where(output < first + MARGIN, min(first + MARGIN, STEPS), output)
    targets[label] = first if first < STEPS else STEPS - MARGIN

    def unit(vector):
        return vector / (np.linalg.norm(vector) or 1)

    output_gradient = (hidden[:, None] < output) * unit(targets - output)
    weights[1] -= RATES[1] * output_gradient
    hidden_errors = unit((output_gradient * weights[1]).sum(axis=1))
    weights[0] -= RATES[0] * (times[:, None] < hidden) * hidden_errors
    for layer in weights:
        layer *= SHRINK
    return hidden, output


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.integers(1, 70), st.integers(2, 12), st.floats(0.5, 12))
def test_spikes_and_learning_equal_a_dense_simulation(seed, hidden, classes, threshold):
    rng = np.random.default_rng(seed)
    times = rng.integers(STEPS + 4, size=(4, 30)).clip(max=STEPS)  # STEPS stands for silence
    labels = rng.integers(classes, size=4)
    shapes = (30, hidden), (hidden, classes)
    weights = tuple(rng.normal(0.4, 1, shape).astype(np.float32) for shape in shapes)
    thresholds = (threshold, threshold / 2)
    spikes = S4nn(steps=STEPS)._spikes(Latencies(np.where(times < STEPS, times, np.inf), STEPS))

    plain = [layer.astype(float) for layer in weights]
    order = np.array([2, 0, 3, 1])
    expected = [plain_update(times[row], labels[row], plain, thresholds) for row in order]

    layers = list(map(new_layer, weights, thresholds))
    hidden_at, output_at, _ = respond(spikes, *layers, STEPS)
    np.testing.assert_array_equal(hidden_at[2], expected[0][0])
    np.testing.assert_array_equal(output_at[2], expected[0][1])
    counts = np.zeros(hidden, np.int64)
    learn(spikes, labels, order, *layers, STEPS, MARGIN, RATES, SHRINK, counts)
    np.testing.assert_array_equal(counts, sum(each < STEPS for each, _ in expected))
    for ours, theirs in zip(layers, plain, strict=True):
        np.testing.assert_allclose(ours.weights, theirs, atol=1e-4)


@pytest.fixture
def tiny():
    """Input i makes hidden neuron i fire. The first drives both outputs, the second only one."""
    model = S4nn(hidden=2, steps=10)
    model.weights_ = (2 * np.eye(2, dtype=np.float32), np.array([[2, 3], [2, 0]], np.float32))
    model.thresholds_ = (1.0, 1.0)
    return model


def test_the_first_spike_wins_and_the_potential_settles_a_tie(tiny):
    decision = tiny.predict(Latencies(np.array([[5, 1], [1, 5], [np.inf, np.inf]]), 10))
    assert decision.labels[:2].tolist() == [0, 1]
    assert decision.tied.tolist() == [False, True, False]
    assert decision.silent.tolist() == [False, False, True]


def test_costs_stop_at_the_decision(tiny):
    costs = tiny.costs(Latencies(np.array([[5, 1]]), 10))
    assert (costs.steps, costs.spikes, costs.acs, costs.updates) == (3, 2, 2, 12)


@pytest.mark.parametrize("classes", [2, 10])
def test_it_learns_small_images(classes):
    pixels, labels = load_digits(n_class=classes, return_X_y=True)
    data = Latency().transform(Images(pixels.reshape(-1, 1, 8, 8) / 16))
    held_out = np.arange(len(labels)) % 4 == 0
    model = S4nn().fit(data[~held_out], labels[~held_out])
    assert np.mean(model.predict(data[held_out]).labels == labels[held_out]) > 0.85
    assert model.architecture() == f"64-400-{classes}"


def test_a_collapsed_network_is_refused():
    pixels, labels = load_digits(return_X_y=True)
    data = Latency().transform(Images(pixels.reshape(-1, 1, 8, 8) / 16))
    with pytest.raises(UserError, match="collapsed"):
        S4nn(hidden=128).fit(data, labels)
