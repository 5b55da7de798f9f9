import inspect

import h5py
import nir
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench_core.sdk import Events, Features, Frames, UnsupportedError, UserError, as_frames
from bench_plugins.surrogate.nir.classifier import classifier_for, read_out
from tests.nir.graphs import lif, node, ports, save, simulate

TWO_CLASSES = np.array([0, 1])
STILL = Features(np.array([[0.9, 0.2], [0.1, 0.6]]))


def counters(size=2):
    return node(nir.IF, size, r=1, v_threshold=0.75)


@pytest.mark.parametrize(
    ("neurons", "expected"),
    [
        (node(nir.IF, r=1, v_threshold=1), (1, "exponential", "exact")),  # Sinabs
        (node(nir.IF, r=1e4, v_threshold=1), (0.1, "euler", "reset")),  # SpikingJelly
        (lif(tau=2e-4), (0.1, "euler", "reset")),  # SpikingJelly
        (lif(tau=0.01, r=100), (0.1, "euler", "reset")),  # snntorch, with beta = 0.99
        (lif(tau=0.01), (1, "euler", "reset")),  # Norse
        (lif(tau=1e-5), (0.001, "euler", "reset")),  # Norse's exporter
        (lif(tau=20), (1000, "exponential", "multiple")),  # Sinabs
        (lif(tau=0.0025), (0.1, "exponential", "exact")),  # the NIR paper's neuron
    ],
)
def test_the_defaults_are_those_of_the_graphs_maker(tmp_path, neurons, expected):
    settings = save(tmp_path, neurons)().settings
    assert (settings.dt_ms, settings.integration, settings.spike_rule) == expected


def test_a_setting_without_effect_is_an_error(tmp_path):
    model = save(tmp_path, counters())
    assert not {"dt_ms", "integration"} & set(inspect.signature(model).parameters)
    with pytest.raises(UserError, match="bin_ms has no effect on images"):
        model(bin_ms=5).fit(STILL, TWO_CLASSES)
    with pytest.raises(UserError, match="image_steps has no effect on spike trains"):
        model(image_steps=5).fit(Frames(np.ones((2, 3, 2)), 3), TWO_CLASSES)


def test_an_image_is_a_constant_current(tmp_path):
    decision = save(tmp_path, counters())(image_steps=11).fit(STILL, TWO_CLASSES).predict(STILL)
    assert decision.scores.tolist() == np.floor(STILL.values * 11 / 0.75).tolist()
    assert decision.labels.tolist() == [0, 1]


@pytest.fixture(scope="module")
def leaky_model(tmp_path_factory):
    weight = np.random.default_rng(0).normal(2, 4, (3, 4))
    return save(tmp_path_factory.mktemp("leaky"), nir.Linear(weight), lif(3, tau=0.005))(bin_ms=2)


@given(st.integers(0, 2**32 - 1), st.integers(1, 40))
def test_events_and_frames_agree_in_any_order(leaky_model, seed, samples):
    rng = np.random.default_rng(seed)
    trains = [(rng.uniform(0, 19, n), rng.integers(4, size=n)) for n in rng.poisson(20, samples)]
    events = Events.from_trains(trains, (4,), 19)  # the last bin is filled up to 2 ms
    frames = as_frames(Events.from_trains(trains, (4,), 20), 10)
    expected = simulate(leaky_model, frames.values.swapaxes(0, 1)).sum(axis=0)
    order = rng.permutation(samples)
    assert np.array_equal(leaky_model.predict(frames).scores, expected)
    assert np.array_equal(leaky_model.predict(events[order]).scores, expected[order])


def test_the_potential_settles_a_silent_sample(tmp_path):
    decision = save(tmp_path, node(nir.IF, 2, r=1, v_threshold=99))().predict(STILL)
    assert decision.silent.all()
    assert decision.labels.tolist() == [0, 1]


@pytest.mark.parametrize(("readout", "label"), [("sum", 0), ("max", 1), ("last", 2), ("first", 3)])
def test_readouts(readout, label):
    votes = np.array([[0, 0, 0, 1], [3, 4, 0, 0], [3, 0, 0, 0], [1, 0, 2, 0]])[:, None]
    assert read_out(votes, votes, readout)[0].argmax() == label


def test_outputs_are_pooled_only_on_request(tmp_path):
    model = save(tmp_path, nir.Linear(np.eye(2).repeat(3, axis=0)))
    with pytest.raises(UserError, match=r"6 outputs.* 2 classes.*set `pool`"):
        model().fit(STILL, TWO_CLASSES)
    assert model(pool=3).fit(STILL, TWO_CLASSES).predict(STILL).scores == pytest.approx(
        3 * STILL.values
    )


@pytest.mark.parametrize("shape", [(3, 4, 2), (25,)])
def test_another_layout_is_refused(tmp_path, shape):
    model = save(tmp_path, nir.Flatten(np.array([2, 3, 4]), 0, -1))()
    with pytest.raises(UnsupportedError, match=r"shape \(2, 3, 4\)"):
        model.fit(Features(np.zeros((2, *shape))), TWO_CLASSES)


def test_a_declared_batch_of_one_does_no_harm(tmp_path):
    nodes = {
        "input": nir.Input(np.array([1, 2])),
        "flat": nir.Flatten(np.array([1, 2]), 1, -1),
        "dense": nir.Linear(np.eye(2)[::-1].copy()),
        "output": nir.Output(np.array([1, 1, 2])),
    }
    model = save(tmp_path, nodes, edges=[("input", "flat"), ("flat", "dense"), ("dense", "output")])
    assert model().fit(STILL, TWO_CLASSES).predict(STILL).labels.tolist() == [1, 0]


def test_one_misnamed_node_is_found_and_two_are_not(tmp_path):
    nodes = ports(2, 2) | {"lif1": counters()}
    model = save(tmp_path, nodes, edges=[("input", "lif"), ("lif", "output")])
    assert model().predict(STILL).labels.tolist() == [0, 1]
    with pytest.raises(UserError, match="nodes that do not exist: a, b"):
        save(tmp_path, nodes, edges=[("input", "a"), ("a", "b"), ("b", "output")])


def test_unsupported_nodes_are_named(tmp_path):
    save(tmp_path, counters())
    with h5py.File(tmp_path / "graph.nir", "r+") as file:
        file["node/nodes/if/type"][()] = "Izhikevich"
    with pytest.raises(UserError, match=r"graph\.nir.*'if' \(Izhikevich\)"):
        classifier_for(tmp_path / "graph.nir")


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([nir.Linear(np.full((2, 2), np.nan))], "weight of node 'linear' is not finite"),
        ([lif(2, tau=0)], "tau of node 'lif' is not positive"),
        ([nir.Linear(np.ones((3, 2))), counters()], r"'if' \(IF\) does not fit.*\(3,\)"),
        ([lif(2, v_reset=2)], "'lif'.*v_reset below v_threshold"),
    ],
)
def test_a_faulty_node_is_named(tmp_path, nodes, message):
    with pytest.raises(UserError, match=message):
        save(tmp_path, *nodes)().fit(STILL, TWO_CLASSES)


def test_an_unstable_step_is_refused(tmp_path):
    with pytest.raises(UserError, match="longer than a time constant of 10 ms"):
        save(tmp_path, lif(2, tau=0.01))(dt_ms=50).fit(STILL, TWO_CLASSES)


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.99])
def test_a_cut_file_is_refused(tmp_path, share):
    save(tmp_path, counters())
    content = (tmp_path / "graph.nir").read_bytes()
    (tmp_path / "cut.nir").write_bytes(content[: int(share * len(content))])
    with pytest.raises(UserError, match=r"cut\.nir is not a readable NIR graph"):
        classifier_for(tmp_path / "cut.nir")


def test_costs_equal_a_hand_count(tmp_path):
    weights = nir.Affine(np.array([[1.0, 0], [1, 1], [0, 0]]), np.zeros(3))
    model = save(tmp_path, weights, counters(3), nir.Linear(np.ones((2, 3))))()
    # The inputs fire 2 and 1 times, so the neurons get 2, 3 and 0, and fire 2, 3 and 0 times.
    costs = model.costs(Frames(np.array([[[1, 0], [1, 0], [0, 0], [0, 1]]]), 4))
    assert (costs.neurons, costs.spikes, costs.steps) == (3, 5, 4)
    assert (costs.synapses, costs.zero_synapses, costs.parameters) == (12, 3, 12)
    assert (costs.acs, costs.macs) == (2 * 2 + 1 * 1 + 5 * 2, 0)
    assert model.architecture() == "2-3-2"
