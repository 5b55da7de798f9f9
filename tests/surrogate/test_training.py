"""The loop: its replaceable parts, its curves, and going on after an interruption."""

import random
from dataclasses import dataclass

import numpy as np
import pytest
import snntorch
import torch
from torch import nn

from bench_core.sdk import Images, UserError
from bench_core.sdk.reporting import Listener, listening
from bench_plugins.surrogate import training
from bench_plugins.surrogate.trainer import TorchClassifier

LABELS = np.arange(24) % 3
IMAGES = Images(np.random.default_rng(0).random((24, 1, 3, 3)))


class Descent(TorchClassifier):
    def build(self, image_shape, classes):
        layer = nn.Linear(9, classes, bias=False)
        nn.init.zeros_(layer.weight)
        return nn.Sequential(nn.Flatten(), layer)

    def make_optimizer(self, module):
        return torch.optim.SGD(module.parameters(), self.learning_rate)

    def make_schedule(self, optimizer, updates):
        return torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5)

    def augment(self, inputs):
        return 1 - inputs

    def after_update(self, module):
        module[1].weight.data.clamp_(min=-0.01)


def test_every_part_can_be_replaced_and_each_epoch_is_logged():
    with listening(Listener()) as heard:
        model = Descent(epochs=3, min_updates=0, learning_rate=1).fit(IMAGES, LABELS)
    weights, inputs = np.zeros((3, 9)), 1 - IMAGES.flat
    for epoch in range(3):
        chances = np.exp(inputs @ weights.T)
        chances /= chances.sum(axis=1, keepdims=True)
        loss = -np.log(chances[range(24), LABELS]).mean()
        assert heard.curves["loss"][epoch + 1] == pytest.approx(loss, rel=1e-5)
        accuracy = np.mean(chances.argmax(axis=1) == LABELS)
        assert heard.curves["train_accuracy"][epoch + 1] == pytest.approx(accuracy)
        gradient = (chances - np.eye(3)[LABELS]).T @ inputs / 24
        weights = np.maximum(weights - 0.5**epoch * gradient, -0.01)
    np.testing.assert_allclose(model.state_["1.weight"], weights, atol=1e-6)
    assert Descent.augmented and not TorchClassifier.augmented


def test_an_optimiser_may_clear_the_gradients_in_its_own_way():
    class Counting(torch.optim.SGD):
        cleared = 0

        def zero_grad(self):
            Counting.cleared += 1
            super().zero_grad()

    class WithCounting(Descent):
        def make_optimizer(self, module):
            return Counting(module.parameters(), self.learning_rate)

    WithCounting(epochs=3, min_updates=0).fit(IMAGES, LABELS)
    assert Counting.cleared == 3


def test_a_parameter_that_the_optimiser_ignores_is_refused():
    with pytest.raises(UserError, match="weight_decay has no effect"):
        Descent(weight_decay=0.3).fit(IMAGES, LABELS)


@dataclass
class Noisy(TorchClassifier):
    """Draws from three generators, and is killed after `lives` updates."""

    lives: int = -1
    one_cycle: bool = False

    def build(self, image_shape, classes):
        hidden = nn.LazyLinear(8), nn.BatchNorm1d(8), snntorch.Leaky(0.9, init_hidden=True)
        return nn.Sequential(nn.Flatten(), *hidden, nn.Dropout(0.3), nn.Linear(8, classes))

    def make_schedule(self, optimizer, updates):
        if self.one_cycle:
            return torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=updates)
        return super().make_schedule(optimizer, updates)

    def augment(self, inputs):
        return inputs + random.random() * np.random.random() * torch.rand_like(inputs)

    def after_update(self, module):
        self.lives -= 1
        if self.lives == 0:
            raise KeyboardInterrupt


@pytest.mark.parametrize("one_cycle", [False, True])
def test_a_resumed_fit_ends_with_the_same_weights(tmp_path, monkeypatch, one_cycle):
    parameters = {"steps": 2, "batch_size": 8, "min_updates": 17, "one_cycle": one_cycle}
    with listening(Listener(find_checkpoint=lambda: tmp_path / "fit")) as whole:
        expected = Noisy(**parameters).fit(IMAGES, LABELS)
    assert not list(tmp_path.iterdir())  # a short fit saves nothing

    monkeypatch.setattr(training, "SAVE_AFTER_S", 0)
    monkeypatch.setattr(training, "SAVING_SHARE", float("inf"))
    for lives in (8, 4):  # each dies in the middle of an epoch of 3 updates
        with (
            listening(Listener(find_checkpoint=lambda: tmp_path / "fit")),
            pytest.raises(KeyboardInterrupt),
        ):
            Noisy(lives=lives, **parameters).fit(IMAGES, LABELS)
    with listening(Listener(find_checkpoint=lambda: tmp_path / "fit")) as resumed:
        found = Noisy(lives=100, **parameters).fit(IMAGES, LABELS)
    assert 100 - found.lives == 17 - 9
    np.testing.assert_equal(found.state_, expected.state_)
    assert resumed.curves == whole.curves
