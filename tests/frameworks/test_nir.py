"""Graphs that other frameworks write run here with no option, and ours run in Norse."""

import nir
import norse.torch
import numpy as np
import pytest
import sinabs
import sinabs.layers
import snntorch
import torch
from snntorch.export_nir import export_to_nir
from spikingjelly.activation_based import neuron, nir_exchange
from torch import nn

from bench_core.sdk import as_frames
from bench_plugins.models.converted.classifier import Converted
from bench_plugins.models.temporal.lif_rnn import LifRnn
from bench_plugins.surrogate.classifiers import SpikingMLP
from bench_plugins.surrogate.nir.classifier import classifier_for
from bench_plugins.surrogate.nir.export import write_nir
from tests.nir.graphs import fitted_model, outputs_of, simulate, spike_trains

STEPS, SAMPLES, INPUTS, NEURONS = 30, 4, 6, 5


@pytest.fixture
def dense():
    torch.manual_seed(0)
    layer = nn.Linear(INPUTS, NEURONS)
    nn.init.normal_(layer.weight, 0.5, 1)
    return layer


@pytest.fixture
def frames(dense):
    return torch.rand(STEPS, SAMPLES, INPUTS)


def assert_same_spikes(folder, graph, frames, expected):
    nir.write(folder / "net.nir", graph, compression=None)
    spikes = simulate(classifier_for(folder / "net.nir")(), frames.numpy())
    assert 0 < np.mean(spikes > 0) < 1
    assert np.array_equal(spikes, expected.detach().numpy())


def test_from_snntorch(tmp_path, dense, frames):
    constants = {"beta": torch.full([NEURONS], 0.9), "threshold": torch.full([NEURONS], 2.0)}
    leaky = snntorch.Leaky(**constants, reset_mechanism="zero", reset_delay=False, init_hidden=True)
    network = nn.Sequential(dense, leaky)
    expected = torch.stack([network(frame) for frame in frames])
    assert_same_spikes(tmp_path, export_to_nir(network, frames[0, 0]), frames, expected)


@pytest.mark.parametrize("kind", [neuron.IFNode, neuron.LIFNode])
def test_from_spikingjelly(tmp_path, dense, frames, kind):
    network = nn.Sequential(dense, kind())
    graph = nir_exchange.export_to_nir(network, frames[0])
    network[1].reset()
    assert_same_spikes(tmp_path, graph, frames, torch.stack([network(frame) for frame in frames]))


@pytest.mark.parametrize("leaky", [False, True])
def test_from_sinabs(tmp_path, dense, frames, leaky):
    network = nn.Sequential(dense, sinabs.layers.LIF(5.0) if leaky else sinabs.layers.IAF())
    expected = network(frames.transpose(0, 1)).transpose(0, 1)
    graph = sinabs.to_nir(network, frames[:1, :1])
    assert_same_spikes(tmp_path, graph, frames, expected)


def test_from_norse(tmp_path, dense, frames):
    network = norse.torch.SequentialState(dense, norse.torch.LIFBoxCell())
    state, expected = None, []
    for frame in frames:
        spikes, state = network(frame, state)
        expected.append(spikes)
    graph = norse.torch.to_nir(network, frames[0, :1])
    assert_same_spikes(tmp_path, graph, frames, torch.stack(expected))


def test_norse_gives_the_mlps_spike_counts(tmp_path, digits):
    train, labels, test, _ = digits
    stage = SpikingMLP(hidden=32, epochs=1, min_updates=30).fit(train, labels)
    write_nir(fitted_model(stage), tmp_path / "net.nir")
    network = norse.torch.from_nir(nir.read(tmp_path / "net.nir"), dt=1e-4)
    counts = outputs_of(network, [test.flat] * stage.steps).sum(axis=0)
    assert np.mean((counts == stage.predict(test).scores).all(axis=1)) >= 0.99


def test_norse_gives_the_recurrent_networks_peaks(tmp_path):
    events, labels = spike_trains()
    stage = LifRnn(hidden=16, steps=12, learning_rate=0.05, epochs=1, min_updates=30)
    write_nir(fitted_model(stage.fit(events, labels), window_ms=30), tmp_path / "net.nir")
    network = norse.torch.from_nir(nir.read(tmp_path / "net.nir"), dt=1e-4)
    peaks = outputs_of(network, as_frames(events, 12).values.swapaxes(0, 1)).max(axis=0)
    assert peaks == pytest.approx(stage.predict(events).scores, abs=1e-3)


def test_sinabs_runs_the_converted_network_to_its_last_layer(tmp_path, digits):
    train, labels, test, _ = digits
    stage = Converted(steps=20, epochs=1).fit(train[:200], labels[:200])
    write_nir(fitted_model(stage), tmp_path / "net.nir")
    network = sinabs.from_nir(nir.read(tmp_path / "net.nir"), num_timesteps=20)
    outputs, _ = network(torch.tensor(test[:30].values).repeat_interleave(20, dim=0))
    found = outputs.reshape(30, 20, 10).sum(dim=1).argmax(dim=1).numpy()
    assert np.mean(found == stage.predict(test[:30]).labels) >= 0.9
