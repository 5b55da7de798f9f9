"""Modules that are written as tutorials and the repositories of papers write them."""

import numpy as np
import pytest
import snntorch
import torch
from torch import nn
from torch.nn import functional as F

from bench_core.sdk import Frames, UserError
from bench_plugins.surrogate import frameworks
from bench_plugins.surrogate.bare import wrap
from tests.surrogate.test_bare import FRAMES, IMAGES, LABELS, Rows, SamplesFirst, Spiking

num_steps = 5
batch_size = 128


def integrate(currents):
    """Hand-written neurons that nothing marks, for currents with the steps first."""
    volts, record = 0, []
    for step in range(len(currents)):
        volts = volts + currents[step]
        soft = torch.sigmoid(4 * (volts - 1))
        record.append((volts > 1).float() + soft - soft.detach())
        volts = volts - record[-1].detach()
    return torch.stack(record)


class Unmarked(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(32, 3)

    def forward(self, x):
        return integrate(torch.stack([self.fc(step) for step in x]))


class UnmarkedSamplesFirst(Unmarked):
    def forward(self, x):
        currents = self.fc(x)
        steps = [currents[:, step] for step in range(x.shape[1])]
        return integrate(steps).transpose(0, 1)


class UnmarkedWithoutLayers(Unmarked):
    def forward(self, x):
        currents = torch.einsum("ntf,cf->ntc", x, self.fc.weight) + self.fc.bias
        return integrate([currents[:, step] for step in range(num_steps)]).sum(0)


class GlobalSteps(Spiking):
    def forward(self, x):
        return sum(self.step(x[step]) for step in range(num_steps))


class TimeLast(Spiking):
    def forward(self, x, time_window=5):
        return sum(self.step(x[..., step].reshape(len(x), 32)) for step in range(time_window))


class GlobalBatchSize(Spiking):
    steps = 5

    def forward(self, x):
        return self.step(x.view(batch_size, -1))


class OwnBatchSize(Spiking):
    def __init__(self, batch_size):
        super().__init__()
        self.steps, self.batch_size = 5, batch_size

    def forward(self, x):
        return self.step(x.view(self.batch_size, -1))


class ChangesItsInput(Spiking):
    steps = 5

    def forward(self, x):
        return self.step(x.mul_(2).unsqueeze_(0)[0] / 2)


@pytest.mark.parametrize(
    ("kind", "plain"),
    [
        (UnmarkedSamplesFirst, Unmarked),
        (UnmarkedWithoutLayers, Unmarked),
        (GlobalSteps, Spiking),
        (TimeLast, Spiking),
        (GlobalBatchSize, Spiking),
        (OwnBatchSize, Spiking),
        (ChangesItsInput, Spiking),
    ],
)
def test_it_is_fitted_as_the_plain_module_is(kind, plain):
    steps = {"steps": 5} if plain is Unmarked else {}
    found = wrap(kind)(min_updates=6, **steps).fit(FRAMES, LABELS)
    expected = wrap(plain)(min_updates=6, steps=5).fit(FRAMES, LABELS)
    np.testing.assert_allclose(found.state_["fc.weight"], expected.state_["fc.weight"], atol=1e-4)
    np.testing.assert_allclose(
        found.predict(FRAMES).scores, expected.predict(FRAMES).scores, atol=1e-4
    )
    assert found.costs(FRAMES).acs == expected.costs(FRAMES).acs > 0
    assert batch_size == 128


def test_time_may_be_last_even_where_the_sensor_is_as_wide_as_there_are_steps():
    class FourSteps(TimeLast):
        def forward(self, x):
            return super().forward(x, 4)

    model = wrap(FourSteps)(steps=4, min_updates=0).fit(FRAMES, LABELS)
    with model.fitted(FRAMES) as runner:
        assert runner.layout == "NCHWT"


def test_a_module_that_moves_time_to_the_front_gets_the_samples_first():
    class Permutes(nn.Module):
        def __init__(self):
            super().__init__()
            self.neurons = snntorch.LeakyParallel(32, 3)

        def forward(self, x):
            return self.neurons(x.permute(1, 0, 2)).mean(0)

    assert wrap(Permutes)(steps=6, min_updates=0).fit(FRAMES, LABELS).costs(FRAMES).steps == 6


def test_a_function_that_builds_a_module_has_parameters_as_a_class_has():
    def build(nb_inputs, nb_outputs, hidden=8):
        return Rows(nb_inputs, hidden, nb_outputs)

    assert wrap(build)(hidden=5, min_updates=0).fit(IMAGES, LABELS).architecture() == "32-5-3"


def test_no_architecture_is_stated_that_would_leave_out_the_pooling():
    class Pools(nn.Conv2d):
        def forward(self, x):
            return F.max_pool2d(super().forward(x), 2).flatten(1)

    assert wrap(Pools(2, 3, 3))(min_updates=0).fit(IMAGES, LABELS).architecture() == ""


def test_no_architecture_is_stated_for_layers_side_by_side():
    class TwoBranches(nn.Module):
        def __init__(self):
            super().__init__()
            self.left, self.right = nn.Linear(32, 3), nn.Linear(32, 3)

        def forward(self, x):
            return self.left(x) + self.right(x)

    assert wrap(TwoBranches)(min_updates=0).fit(IMAGES, LABELS).architecture() == ""


@pytest.mark.parametrize("data", [IMAGES, FRAMES])
def test_a_state_that_is_returned_comes_back_under_its_usual_names(data):
    class ReturnsItsState(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc, self.lif = nn.Linear(32, 3), snntorch.Leaky(0.9)

        def forward(self, x, mem=None):
            return self.lif(self.fc(x), self.lif.init_leaky() if mem is None else mem)

    found, expected = (
        wrap(kind)(min_updates=6).fit(data, LABELS) for kind in (ReturnsItsState, Spiking)
    )
    np.testing.assert_allclose(found.state_["fc.weight"], expected.state_["fc.weight"], atol=1e-5)
    assert found.costs(data).steps == 10


@pytest.mark.parametrize("kind", [UnmarkedWithoutLayers, SamplesFirst])
def test_a_module_for_spike_trains_gets_an_image_at_every_step(kind):
    repeated = Frames(IMAGES.values[:, None].repeat(5, axis=1), 50)
    found, expected = (
        wrap(kind)(steps=5, min_updates=6).fit(data, LABELS) for data in (IMAGES, repeated)
    )
    assert np.array_equal(found.state_["fc.weight"], expected.state_["fc.weight"])


def test_a_module_without_neurons_gets_time_in_the_only_axis_that_works():
    class MeanOverTime(nn.Linear):
        def forward(self, x):
            return super().forward(x.mean(dim=1))

    module = MeanOverTime(32, 3)
    model = wrap(module)(steps=5, learning_rate=1e-12, min_updates=0).fit(FRAMES, LABELS)
    expected = module(torch.tensor(FRAMES.values).flatten(2)).detach()
    np.testing.assert_allclose(model.predict(FRAMES).scores, expected, atol=1e-5)


def test_a_new_framework_needs_only_an_adapter(monkeypatch):
    class Neuron(nn.Module):
        __module__ = "toy.neurons"

        def __init__(self):
            super().__init__()
            self.back, self.volts, self.spikes = nn.Linear(8, 8), 0, torch.zeros(8)

        def clear(self):
            self.volts, self.spikes = 0, torch.zeros(8)

        def forward(self, x):
            self.volts = self.volts + x + self.back(self.spikes)
            self.spikes = integrate([self.volts])[0]
            return self.spikes

    class ToyLayer(frameworks.Layer):
        package = "toy"
        role = "neurons"
        keeps_state = True

        @property
        def feedback(self):
            return self.module.back

        def reset(self, samples):
            self.module.clear()

    def network():
        return nn.Sequential(nn.Linear(32, 8), Neuron(), nn.Linear(8, 3))

    with pytest.raises(UserError):
        wrap(network)(min_updates=0).fit(IMAGES, LABELS)
    monkeypatch.setattr(frameworks, "ADAPTERS", [*frameworks.ADAPTERS, ToyLayer])
    model = wrap(network)(steps=4, min_updates=3).fit(IMAGES, LABELS)
    costs = model.costs(IMAGES)
    assert (model.architecture(), costs.neurons, costs.updates) == ("32-8R-3", 8, 32)


@pytest.mark.parametrize("data", [IMAGES, FRAMES])
def test_the_steps_are_not_taken_for_classes(data):
    class OneLogit(nn.Linear):
        def forward(self, x):
            return super().forward(x).squeeze(-1)

    with pytest.raises(UserError, match=r"2 classes the module returned shape \(3,\)"):
        wrap(OneLogit(32, 1))(min_updates=0).fit(data, LABELS % 2)


def test_a_state_that_is_never_reset_is_not_hidden_by_another_layout():
    class NeverReset(Unmarked):
        volts = torch.zeros(())

        def forward(self, x):
            self.volts = 0.1 * self.volts.detach() + self.fc(x)
            return self.volts

    with pytest.raises(UserError, match="keeps a state"):
        wrap(NeverReset)(min_updates=0).fit(IMAGES, LABELS)


@pytest.mark.parametrize("summed", [False, True])
def test_a_module_that_loops_itself_is_called_once_although_it_returns_a_state(summed):
    class OwnLoop(Unmarked):
        def forward(self, x, mem=None):
            if summed:
                spikes = integrate([self.fc(x) for _ in range(4)]).sum(0)
            else:
                spikes = integrate([self.fc(x)] * 4)
            return spikes, torch.zeros_like(spikes)

    module = OwnLoop()
    nn.init.constant_(module.fc.bias, 1.5)
    model = wrap(module)(learning_rate=1e-12, min_updates=0).fit(IMAGES, LABELS)
    expected = integrate([module.fc(torch.tensor(IMAGES.flat))] * 4).sum(0).detach()
    np.testing.assert_allclose(model.predict(IMAGES).scores, expected, atol=1e-5)


def test_hand_written_feedback_is_not_stated_as_a_further_layer():
    class Recurrent(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc, self.recurrent, self.out = nn.Linear(32, 8), nn.Linear(8, 8), nn.Linear(8, 3)

        def forward(self, x):
            hidden = torch.zeros(8)
            for _ in range(num_steps):
                hidden = torch.tanh(self.fc(x) + self.recurrent(hidden))
            return self.out(hidden)

    assert wrap(Recurrent)(min_updates=0).fit(IMAGES, LABELS).architecture() == "32-8R-3"
