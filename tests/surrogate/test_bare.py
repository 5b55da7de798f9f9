"""Modules without a subclass of the trainer: their parameters, inputs, outputs and checkpoints."""

import argparse
import inspect
import subprocess
import sys

import numpy as np
import pytest
import snntorch
import torch
from torch import nn

from bench_core.sdk import Frames, Images, UserError
from bench_plugins.surrogate.bare import wrap

LABELS = np.arange(24) % 3
CENTRES = np.random.default_rng(0).random((3, 2, 4, 4))
IMAGES = Images(CENTRES[LABELS] ** 3)
FRAMES = Frames(np.random.default_rng(0).poisson(2 * IMAGES.values[:, None], (24, 5, 2, 4, 4)), 50)
QUICK = {"min_updates": 25, "learning_rate": 0.05}


class Rows(nn.Module):
    def __init__(self, input_size, hidden: int = 8, num_classes=1000, weight_decay=0.5):
        super().__init__()
        self.first, self.last = nn.Linear(input_size, hidden), nn.Linear(hidden, num_classes)

    def forward(self, x):
        return self.last(self.first(x).relu())


class Spiking(nn.Module):
    """Takes one step. Its subclasses loop over time in the ways that users do."""

    def __init__(self):
        super().__init__()
        self.fc, self.lif = nn.Linear(32, 3), snntorch.Leaky(0.9, init_hidden=True)

    def step(self, x):
        return self.lif(self.fc(x))

    def forward(self, x):
        return self.step(x)


class TimeFirst(Spiking):
    def forward(self, x):
        return [self.step(frame) for frame in x]


class SamplesFirst(Spiking):
    def forward(self, x):
        _, steps, _ = x.shape
        return {"spikes": torch.stack([self.step(x[:, t]) for t in range(steps)], dim=1)}


class AllCurrentsAtOnce(Spiking):
    def forward(self, x):
        currents = self.fc(x)
        return x.new_zeros(2, 6), torch.stack([self.lif(current) for current in currents])


class LoopOverLayers(Spiking):
    def forward(self, x):
        for layer in (self.fc, self.lif):
            x = layer(x)
        return x


class FixedLoop(Spiking):
    def forward(self, x):
        return sum(self.step(x[t]) for t in range(4))


def test_the_constructors_parameters_stand_beside_the_trainers():
    parameters = inspect.signature(wrap(Rows)).parameters
    assert {"hidden", "epochs", "steps", "weights", "seed"} <= parameters.keys()
    assert parameters["hidden"].annotation is int
    assert all(each.default is not each.empty for each in parameters.values())
    model = wrap(Rows)(hidden=20, **QUICK).fit(IMAGES, LABELS)
    assert (model.architecture(), model.weight_decay) == ("32-20-3", 0.5)
    assert np.array_equal(model.predict(IMAGES), LABELS)


@pytest.mark.parametrize("kind", [TimeFirst, SamplesFirst, AllCurrentsAtOnce, LoopOverLayers])
def test_every_way_to_loop_over_spikes_gives_the_same_fit(kind):
    expected, found = (
        wrap(each)(steps=5, min_updates=6).fit(FRAMES, LABELS) for each in (Spiking, kind)
    )
    np.testing.assert_allclose(found.state_["fc.weight"], expected.state_["fc.weight"], atol=1e-5)
    assert np.array_equal(found.predict(FRAMES).scores, expected.predict(FRAMES).scores)
    assert found.predict(FRAMES).scores.any()


@pytest.mark.parametrize("batch_first", [False, True])
def test_torchs_recurrent_layers_get_time_where_they_want_it(batch_first):
    module = nn.GRU(32, 3, batch_first=batch_first)
    model = wrap(module)(steps=5, learning_rate=1e-12, min_updates=0).fit(FRAMES, LABELS)
    one_by_one = [
        module(torch.tensor(each).flatten(1))[0].sum(0).detach() for each in FRAMES.values
    ]
    np.testing.assert_allclose(model.predict(FRAMES).scores, np.stack(one_by_one), atol=1e-5)
    assert model.costs(FRAMES).steps == 5


def test_convolutions_get_the_sensors_shape_or_time_as_their_length():
    rows = Frames(FRAMES.values.reshape(24, 5, 32), 50)
    over_time = wrap(nn.Conv1d(32, 3, 3))(steps=5, **QUICK).fit(rows, LABELS)
    assert np.array_equal(over_time.predict(rows), LABELS)
    timeless = wrap(nn.Sequential(nn.Conv2d(2, 3, 4), nn.Flatten()))
    assert np.array_equal(timeless(**QUICK).fit(FRAMES, LABELS).predict(FRAMES), LABELS)
    with pytest.raises(UserError, match="steps has no effect"):
        timeless(steps=5).fit(FRAMES, LABELS)


def test_a_module_that_starts_from_rest_in_each_call_is_called_once():
    class OneStep(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc, self.lif = nn.Linear(32, 3), snntorch.Leaky(0.9)

        def forward(self, x):
            return self.lif(self.fc(x), self.lif.init_leaky())

    assert wrap(OneStep)(min_updates=0).fit(IMAGES, LABELS).costs(IMAGES).steps == 1


def test_a_loop_that_would_drop_frames_is_refused():
    with pytest.raises(UserError, match=r"got 10 time steps.*took 4"):
        wrap(FixedLoop)().fit(FRAMES, LABELS)


def test_a_failure_names_the_layout_that_works():
    class Unpacks(Spiking):
        def forward(self, x):
            return self.step(x.permute(1, 0, 2)[0])

    with pytest.raises(UserError, match=r"shape \(2, 4, 4\).*permute.*runs with the layout NTF"):
        wrap(Unpacks)(layout="NF").fit(IMAGES, LABELS)
    with pytest.raises(UserError, match=r"10 time steps in the layout NTF.*took 1"):
        wrap(Unpacks)().fit(IMAGES, LABELS)
    assert wrap(Unpacks)(layout="NTF", steps=1, min_updates=0).fit(IMAGES, LABELS).classes_ == 3


def test_a_state_that_nothing_resets_is_refused():
    class Remembers(nn.Linear):
        volts = 0

        def forward(self, x):
            self.volts = self.volts + super().forward(x).detach()
            return self.volts

    with pytest.raises(UserError, match="keeps a state that is not reset"):
        wrap(Remembers(32, 3))().fit(IMAGES, LABELS)


def test_an_object_is_left_as_it_was_and_may_be_compiled():
    module = Spiking()
    before = module.fc.weight.clone()
    plain, compiled = (
        wrap(each)(steps=2, min_updates=2).fit(IMAGES, LABELS)
        for each in (module, torch.compile(module, backend="eager"))
    )
    assert torch.equal(module.fc.weight, before)
    assert np.array_equal(plain.state_["fc.weight"], compiled.state_["_orig_mod.fc.weight"])
    assert plain.costs(IMAGES) == compiled.costs(IMAGES)


def prefixed(prefix, state):
    return {prefix + name: value for name, value in state.items()}


class Trap:
    def __reduce__(self):
        return open, ("sprung", "w")


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(1)
    return Rows(32, num_classes=3)


@pytest.mark.parametrize(
    "wrapping",
    [
        lambda state: state,
        lambda state: prefixed("module.", state),
        lambda state: {"net": prefixed("_orig_mod.", state), "best": np.float64(0.9)},
        lambda state: {"state_dict": prefixed("model.module.", state), "ema": state},
        lambda state: {"snn": state, "args": argparse.Namespace(lr=0.1), "other": Trap()},
    ],
)
def test_a_checkpoint_loads_in_its_usual_wrappings_and_runs_no_code(saved, wrapping, tmp_path):
    torch.save(wrapping(saved.state_dict()), "best.pt")
    model = wrap(Rows)(weights="best.pt", input_mean=0.5, input_std=2).fit(IMAGES[:3], LABELS[:3])
    expected = saved((torch.tensor(IMAGES.flat) - 0.5) / 2).detach()
    np.testing.assert_allclose(model.predict(IMAGES).scores, expected, atol=1e-6)
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("content", "parameters", "message"),
    [
        (lambda net: net, {}, "holds no state dict"),
        (lambda net: net.state_dict(), {"hidden": 9}, r"first.weight has the shape \(8, 32\)"),
        (lambda net: net.first.state_dict(), {}, "the file has no first.weight"),
        (lambda net: net.state_dict() | {"gain": torch.ones(1)}, {}, "the network has no gain"),
        (lambda net: {"a": net.state_dict(), "b": net.state_dict()}, {}, "several sets.*a, b"),
        (lambda net: net.state_dict(), {"epochs": 9}, "epochs has no effect"),
    ],
)
def test_a_checkpoint_that_cannot_serve_is_refused(saved, content, parameters, message):
    torch.save(content(saved), "best.pt")
    with pytest.raises(UserError, match=message):
        wrap(Rows)(weights="best.pt", **parameters).fit(IMAGES, LABELS)


@pytest.mark.parametrize("content", [b"", b"weights", b"PK\x03\x04 cut off", None])
def test_a_damaged_or_missing_checkpoint_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "best.pt").write_bytes(content)
    with pytest.raises(UserError, match=r"best\.pt (cannot be read|does not exist)"):
        wrap(Rows)(weights=str(tmp_path / "best.pt")).fit(IMAGES, LABELS)


def test_the_plain_cnn_needs_no_framework_and_bears_a_users_precision_setting():
    program = """
import sys, numpy as np, torch
from bench_core.sdk import Images
from bench_plugins.models.baselines.convnet import ConvNet
if hasattr(torch.backends.cudnn, "conv"):
    torch.backends.cudnn.conv.fp32_precision = "ieee"
images = Images(np.ones((2, 1, 8, 8)))
assert ConvNet(min_updates=0).fit(images, np.arange(2)).costs(images).units == 16 * 16 + 32 * 4
assert not {"snntorch", "spikingjelly", "norse", "sinabs"} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
