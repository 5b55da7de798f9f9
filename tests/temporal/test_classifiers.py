"""The networks for spike trains, on small tasks whose answers are known."""

import numpy as np
import pytest
import torch

from bench_core.sdk import Events, Frames, Latencies, UnsupportedError, UserError, as_frames
from bench_plugins.models.temporal.adlif import AdLif
from bench_plugins.models.temporal.delays import Delays
from bench_plugins.models.temporal.gru import Gru
from bench_plugins.models.temporal.layers.delayed import DelayedSynapses
from bench_plugins.models.temporal.layers.forms import plain_forms
from bench_plugins.models.temporal.lif_conv import LifConv
from bench_plugins.models.temporal.lif_rnn import LifRnn

WINDOW_MS, STEPS, INPUTS, HIDDEN = 40.0, 10, 6, 32
SMALL = {"steps": STEPS, "hidden": HIDDEN, "epochs": 1, "batch_size": 32}
UPDATES = {LifRnn: 200, AdLif: 80, Delays: 80, Gru: 60}


def sweeps(count, seed):
    """Every input fires once. The order is upwards in class 0, and downwards in class 1."""
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % 2
    places = np.where(labels[:, None] == 0, np.arange(INPUTS), np.arange(INPUTS)[::-1])
    times_ms = 4 * places + rng.uniform(0, 8, (count, 1)) + rng.uniform(0, 2, places.shape)
    trains = [(times, np.arange(INPUTS)) for times in times_ms]
    return Events.from_trains(trains, (INPUTS,), WINDOW_MS), labels


@pytest.fixture(scope="module")
def fitted():
    train = sweeps(128, 0)
    return {kind: kind(**SMALL, min_updates=count).fit(*train) for kind, count in UPDATES.items()}


@pytest.mark.parametrize("kind", UPDATES)
def test_learns_what_only_timing_tells(fitted, kind):
    events, labels = sweeps(64, 1)
    assert np.mean(fitted[kind].predict(events).labels == labels) >= 0.95


@pytest.mark.parametrize("kind", UPDATES)
def test_scores_are_the_same_for_frames_and_in_the_plain_form(fitted, kind):
    events, _ = sweeps(8, 2)
    scores = fitted[kind].predict(events).scores
    np.testing.assert_array_equal(fitted[kind].predict(as_frames(events, STEPS)).scores, scores)
    with plain_forms():
        np.testing.assert_allclose(fitted[kind].predict(events).scores, scores, atol=1e-3)


@pytest.mark.parametrize(
    ("kind", "architecture", "synapses", "others", "neurons"),
    [
        (LifRnn, "6-32R-2", 6 * 32 + 32 * 32 + 32 * 2, 0, 32),
        # Each hidden neuron has a bias, two time constants, a and b.
        (AdLif, "6-32R-32R-2", 6 * 32 + 3 * 32 * 32 + 32 * 2, 5 * 64 + 2, 64),
        # Each synapse has a delay, and each hidden neuron a scale and a bias.
        (Delays, "6-32-32-2", 6 * 32 + 32 * 32 + 32 * 2, 1280 + 2 * 64, 64),
        (Gru, "6-32GRU-2", 3 * (6 * 32 + 32 * 32) + 32 * 2, 6 * 32 + 2, 0),
    ],
)
def test_sizes(fitted, kind, architecture, synapses, others, neurons):
    costs = fitted[kind].costs(sweeps(2, 3)[0])
    assert fitted[kind].architecture() == architecture
    assert (costs.synapses, costs.zero_synapses) == (synapses, 0)
    assert (costs.parameters, costs.neurons) == (synapses + others, neurons)


def test_a_spike_costs_one_operation_for_each_synapse_whatever_the_delays(fitted):
    costs = fitted[Delays].costs(sweeps(2, 3)[0])
    # Each layer of synapses adds four steps, for the spikes that are still on their way.
    first = costs.firing_rates["hidden1"] * HIDDEN * (STEPS + 4)
    second = costs.firing_rates["hidden2"] * HIDDEN * (STEPS + 8)
    assert costs.acs == pytest.approx(INPUTS * HIDDEN + first * HIDDEN + second * 2)
    assert costs.dense_acs == STEPS * 6 * 32 + (STEPS + 4) * 32 * 32 + (STEPS + 8) * 32 * 2
    assert costs.macs == 0


def test_learned_parameters_stay_in_their_ranges(fitted):
    state = fitted[AdLif].state_ | fitted[Delays].state_
    tops = {"hidden1.a": 1, "hidden1.b": 2, "hidden2.place_u": 1, "synapses2.delay": 8}
    for name, top in tops.items():
        assert 0 <= state[name].min() < state[name].max() <= top


def test_a_delay_moves_to_where_its_spike_is_wanted():
    layer = DelayedSynapses(1, 1, max_delay=8)
    layer.weight.data.fill_(1)
    layer.delay.data.fill_(1)
    spikes = torch.zeros(10, 1, 1)
    spikes[2] = 1
    optimizer = torch.optim.Adam([layer.delay], 0.2)
    for sigma in np.geomspace(4, 0.5, 60):
        layer.sigma = sigma
        optimizer.zero_grad()
        (-layer(spikes)[7].sum()).backward()
        optimizer.step()
    assert layer.eval()(spikes).flatten().nonzero().flatten().tolist() == [7]


def test_the_gaussians_narrow_to_half_a_step_in_the_first_quarter():
    model = Delays(max_delay=24, hidden=2)
    network = model.build((2,), 2)
    sigmas = []
    for epoch in (0, 25, 99):
        model.before_epoch(network, epoch, 100)
        sigmas.append(network.synapses1.sigma)
    assert sigmas == pytest.approx([12.27, 0.5, 0.5])


def test_merging_inputs_equals_data_with_fewer_inputs():
    events, labels = sweeps(16, 4)
    fewer = Events(events.starts, events.times_ms, events.afferents // 4, 2, WINDOW_MS)
    merged = AdLif(**SMALL, min_updates=3, merge=4).fit(events, labels)
    expected = AdLif(**SMALL, min_updates=3).fit(fewer, labels)
    np.testing.assert_array_equal(merged.predict(events).scores, expected.predict(fewer).scores)
    assert merged.architecture() == expected.architecture()


@pytest.mark.parametrize("kind", UPDATES)
def test_a_set_on_disk_is_read_by_the_batch(kind):
    events, labels = sweeps(256, 5)
    sizes = []

    def read(rows):
        sizes.append(len(rows))
        return events[rows]

    data = Events.on_disk(len(events), read)
    kind(**SMALL, min_updates=0).fit(data, labels).predict(data)
    assert max(sizes) <= 64


@pytest.mark.parametrize("kind", UPDATES)
def test_silent_input_from_an_encoder_gives_finite_scores(kind):
    silence = Latencies(np.full((4, INPUTS), np.inf), WINDOW_MS)
    model = kind(**SMALL, min_updates=2).fit(silence, np.array([0, 1, 0, 1]))
    assert np.isfinite(model.predict(silence).scores).all()


def test_reversed_time_constants_are_refused():
    with pytest.raises(UserError, match="min_tau_w"):
        AdLif(min_tau_w=500).fit(*sweeps(4, 0))


def bars(count, seed):
    """Frames of one bar at a random place, which lies flat in class 0 and upright in class 1."""
    rng = np.random.default_rng(seed)
    counts, labels = np.zeros((count, 3, 2, 12, 14)), np.arange(count) % 2
    for frames, label in zip(counts, labels, strict=True):
        (frames.swapaxes(2, 3) if label else frames)[:, :, rng.integers(3, 9), 2:10] = 1
    return Frames(counts, 30.0), labels


def test_lif_conv_tells_shapes_apart_and_counts_its_layers():
    model = LifConv(maps=8, hidden=16, epochs=1, min_updates=60, batch_size=16, learning_rate=0.02)
    frames, labels = bars(32, 1)
    assert np.mean(model.fit(*bars(64, 0)).predict(frames).labels == labels) >= 0.95
    costs = model.costs(frames[:2])
    assert model.architecture() == "8C5-P2-16-2"
    assert (costs.neurons, costs.steps, costs.macs) == (8 * 4 * 5 + 16, 3, 0)
    assert costs.synapses == 8 * 2 * 25 + 160 * 16 + 16 * 2


def test_lif_conv_needs_a_sensor_with_two_sides():
    with pytest.raises(UnsupportedError, match="channels, height, width"):
        LifConv().fit(*sweeps(4, 0))
