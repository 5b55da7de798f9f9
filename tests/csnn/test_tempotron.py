import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench_core.sdk import Events, Latencies, Rates, UserError, as_events
from bench_plugins.encoders.encoders import Latency, Poisson
from bench_plugins.models.csnn import tempotron
from bench_plugins.models.csnn.tempotron import Tempotron
from tests.csnn.reference import potential, psp, spike_counts

WIDTH = 12
seeds = st.integers(0, 2**32 - 1)
taus = st.sampled_from([(10.0, 2.5), (15.0, 5.0), (5.0, 4.0), (20.0, 1.0)])


def spike_train(rng, count, window, step):
    """Spikes on a grid: the coarser it is, the more of them coincide."""
    times = np.sort(rng.integers(0, window // step + 1, count) * step)
    return Events([0, count], times, rng.integers(0, WIDTH, count), WIDTH, window)


def with_weights(weights, **parameters):
    model = Tempotron(pool=1, **parameters)
    model.weights_ = np.array(weights, np.float32)
    return model


@given(seeds, taus, st.integers(0, 40), st.sampled_from([10, 100, 5000]), st.sampled_from([1, 50]))
def test_peaks_match_a_fine_grid(seed, tau, count, window, coarseness):
    rng = np.random.default_rng(seed)
    events = spike_train(rng, count, window, window * coarseness / 200)
    model = with_weights(rng.normal(0, 0.5, (WIDTH, 37)), tau_m_ms=tau[0], tau_s_ms=tau[1])
    # A grid that starts anew at each input, as maxima may be corners, and skips the long silences.
    ages = np.concatenate((np.arange(0, 10, 0.02), np.arange(10, 100, 0.5)))
    grid = np.append(np.unique(events.times_ms)[:, None] + ages, 0)
    grid = grid.clip(max=model.duration_ms(window))
    expected = potential(model, events, model.weights_, grid).max(axis=0)
    np.testing.assert_allclose(model.respond(events)[1][0], expected, atol=3e-4)


@settings(max_examples=12)
@given(seeds, taus, st.sampled_from([0.5, 3.0]), st.sampled_from([0.25, 5.0]))
def test_spike_counts_match_a_clock_driven_neuron(seed, tau, refractory, step):
    rng = np.random.default_rng(seed)
    events = spike_train(rng, 25, 20, step)
    weights = rng.normal(0.15, 0.4, (WIDTH, 200))
    model = with_weights(weights, tau_m_ms=tau[0], tau_s_ms=tau[1], refractory_ms=refractory)
    counts, expected = model.respond(events)[0][0], spike_counts(model, events, dt=0.005)
    assert expected.max() > 1
    assert np.abs(counts - expected).max() <= 1  # the grid may miss a graze of the threshold
    assert (counts == expected).mean() >= 0.97


def test_volleys_far_apart_in_a_long_window_act_alone():
    rng = np.random.default_rng(0)
    model = with_weights(rng.normal(0.2, 0.4, (WIDTH, 50)))
    volley = replace(spike_train(rng, 20, 10, 0.25), window_ms=100)
    times = np.concatenate([volley.times_ms + delay for delay in (0, 2000, 60_000)])
    thrice = Events([0, 60], times, np.tile(volley.afferents, 3), WIDTH, 60_100)
    expected = spike_counts(model, volley, dt=0.01)
    assert expected.sum() > 50
    np.testing.assert_array_equal(model.respond(thrice)[0][0], 3 * expected)


def test_one_spike_peaks_at_its_weight():
    model = with_weights([[0.99, 1.01, -1]])
    counts, peaks = model.respond(Latencies([[30.0]], 30))
    assert counts.tolist() == [[0, 1, 0]]
    np.testing.assert_allclose(peaks, [[0.99, 1.01, 0]], rtol=1e-5)
    assert model.neuron.v_base == pytest.approx(2.1165, abs=1e-4)


@given(seeds, st.sampled_from([0.0, 0.5]), st.sampled_from([0.25, 5.0]))
def test_an_error_moves_the_weights_by_equation_7(seed, margin, step):
    events = spike_train(np.random.default_rng(seed), 20, 30, step)
    model = Tempotron(pool=8, epochs=1, rate=0.1, margin=margin, initial_sd=0.5, seed=seed)
    before = replace(model, rate=1e-30).fit(events, np.array([1])).weights_
    after = model.fit(events, np.array([1])).weights_
    grid = np.arange(0, 40_001) / 1000
    volts = potential(model, events, before, grid)
    for neuron, (peak, t_max) in enumerate(zip(volts.max(0), grid[volts.argmax(0)], strict=True)):
        sign = int(peak < 1 + margin) if neuron >= 8 else -int(peak >= 1 - margin)
        if peak <= 0:
            t_max = events.times_ms[-1] + model.neuron.rise
        change = np.bincount(events.afferents, psp(model, t_max - events.times_ms), WIDTH)
        np.testing.assert_allclose((after - before)[:, neuron], sign * 0.1 * change, atol=2e-4)


def test_learns_two_random_patterns_per_synapse():
    """The capacity task of Gütig and Sompolinsky: 500 afferents, one spike each in 500 ms."""
    rng = np.random.default_rng(0)
    patterns, labels = Latencies(rng.random((1000, 500)) * 500, 500), rng.integers(0, 2, 1000)
    model = Tempotron(pool=1, epochs=1000, presentations=10**6, rate=0.05).fit(patterns, labels)
    counts, _ = model.respond(patterns)
    np.testing.assert_array_equal(counts > 0, labels[:, None] == [0, 1])


@given(seeds)
def test_latencies_act_as_their_events(seed):
    rng = np.random.default_rng(seed)
    code = Latencies(rng.choice([-0.0, 0, 1.5, 7, 30, np.inf], (9, WIDTH)), 30)
    model = with_weights(rng.normal(0.1, 0.4, (WIDTH, 5)))
    for ours, theirs in zip(model.respond(code), model.respond(as_events(code)), strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_spikes_decide_then_peaks_then_the_lot():
    model = Tempotron(pool=2)
    code = Latencies(np.arange(203.0)[:, None], 300)
    counts, peaks = np.zeros((2, 203, 4))
    counts[:2] = [[1, 1, 1, 0], [2, 0, 1, 1]]
    peaks[:3] = [[1, 1, 9, 0], [2, 0, 1.1, 1.1], [0.5, 0, 0.3, 0.3]]
    decision = model.decide(code, counts, peaks)
    assert decision.labels[:3].tolist() == [0, 1, 1]
    assert decision.tied[:3].tolist() == [False, True, False]
    assert decision.silent[:3].tolist() == [False, False, True]
    assert 0.4 < decision.labels[3:].mean() < 0.6


def test_samples_without_spikes_are_silent():
    code = Latencies([[np.inf, np.inf], [0, np.inf], [np.inf, 0], [np.inf, np.inf]], 30)
    model = Tempotron(rate=0.1).fit(code, np.array([0, 0, 1, 1]))
    decision = model.predict(code)
    assert decision.silent.tolist() == [True, False, False, True]
    assert decision.labels[1:3].tolist() == [0, 1]
    assert model.predict(code[:1]).silent.all()


def test_recordings_on_disk_are_read_by_the_batch(monkeypatch):
    """The class is which of two pixels of a sensor fires first. Some recordings are empty."""
    monkeypatch.setattr(tempotron, "BATCH_SPIKES", 40)
    rng, labels = np.random.default_rng(0), np.arange(120) % 2
    trains = [(rng.uniform(0, 5000) + np.array([0, 6]), [[1, 7], [7, 1]][y]) for y in labels]
    trains[0] = trains[61] = trains[-1] = [], []
    events, largest = Events.from_trains(trains, (2, 2, 3), 5010.0), []

    def read(rows):
        largest.append(len(rows))
        return events[rows]

    model = Tempotron(rate=0.05).fit(Events.on_disk(120, read), labels)
    decision = model.predict(events)
    assert max(largest) < 30
    assert np.flatnonzero(decision.silent).tolist() == [0, 61, 119]
    np.testing.assert_array_equal(decision.labels[~decision.silent], labels[~decision.silent])
    assert not model.trace(events[:1]).volts.any()


@pytest.mark.parametrize("encoder", [Latency(), Poisson()])
def test_predictions_are_good_repeatable_and_independent_of_the_batch(digits, encoder):
    train, labels, test, truth = digits
    train, test = encoder.transform(train[:300]), encoder.transform(test[:300])
    model, again = (Tempotron(epochs=5).fit(train, labels[:300]) for _ in range(2))
    predicted = model.predict(test).labels
    assert (predicted == truth[:300]).mean() > 0.55
    rows = np.arange(299, 0, -7)
    copy = pickle.loads(pickle.dumps(again))
    np.testing.assert_array_equal(copy.predict(test[rows]).labels, predicted[rows])


@pytest.mark.parametrize(
    ("limits", "passes"),
    [({"epochs": 3}, 3), ({"presentations": 2}, 2), ({"epochs": 4, "anneal": True}, 2.5)],
)
def test_the_schedule_sets_how_far_a_weight_moves(limits, passes):
    model = Tempotron(pool=1, initial_sd=0, **limits).fit(Latencies([[0.0]], 30), np.array([0]))
    assert model.weights_[0, 0] == pytest.approx(passes * model.rate, rel=1e-4)


def test_costs_count_spikes_and_synapses():
    model = with_weights([[1.5, 0.0], [0.1, 0.1], [0.1, 0.1]])
    costs = model.costs(Latencies([[0, 5, np.inf], [np.inf, np.inf, 5]], 30))
    assert (costs.neurons, costs.synapses, costs.zero_synapses, costs.bytes) == (2, 6, 1, 24)
    assert (costs.spikes, costs.dense_acs, costs.acs, costs.macs) == (0.5, 6, 2.5, 0)
    assert (costs.parameters, costs.updates, model.architecture()) == (6, 3, "3-2")
    assert model.costs(Rates([[10, 10, 10]], 100)).dense_acs is None


def test_trace_shows_each_pools_highest_neuron():
    rng = np.random.default_rng(1)
    events = spike_train(rng, 20, 30, 0.5)
    model = with_weights(rng.normal(0.1, 0.3, (WIDTH, 6)))
    model.pool = 3
    highest = model.respond(events)[1].reshape(2, 3).max(axis=1)
    np.testing.assert_allclose(model.trace(events).volts.max(axis=1), highest, atol=0.02)


def test_bad_input_is_named():
    model = with_weights(np.ones((3, 2)))
    with pytest.raises(UserError, match="fitted on 3 inputs, but these data have 4"):
        model.predict(Latencies(np.zeros((1, 4)), 30))
    with pytest.raises(UserError, match="tau_s_ms"):
        Tempotron(tau_s_ms=10).fit(Latencies([[0.0]], 30), np.array([0]))
