import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch

from bench_core.sdk import Images, UserError
from bench_plugins.encoders.encoders import Latency
from bench_plugins.models.csnn.tempotron import Tempotron
from bench_plugins.models.csnn.tuned.extractor import TunedCnn
from bench_plugins.models.csnn.tuned.plugin import bench_models
from bench_plugins.variants.images import bg

QUICK = TunedCnn(max_updates=10)
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]


def noise(*shape):
    return Images(np.random.default_rng(0).random(shape))


def test_the_model_halves_the_papers_error_from_100_images_on_photographs(digits):
    train, labels, test, truth = digits
    rng = np.random.default_rng(0)
    train, labels, test = bg(train[:100], rng), labels[:100], bg(test, rng)
    params = bench_models()[0].params
    extractor = TunedCnn().fit(train, labels)
    encoder = Latency(floor=params["latency.floor"])
    known, unknown = (encoder.transform(extractor.transform(part)) for part in (train, test))
    readout = Tempotron(margin=params["tempotron.margin"]).fit(known, labels)
    assert np.mean(readout.predict(unknown).labels != truth) <= (1 - 0.22) / 2  # Table 1
    assert readout.costs(unknown).neurons <= 100
    assert encoder.costs(extractor.transform(test)).neurons <= 196


@pytest.mark.parametrize("device", DEVICES)
def test_the_seed_alone_decides_the_fit(device):
    images, labels, state = noise(40, 1, 28, 28), np.arange(40) % 4, torch.get_rng_state()
    first, again, other = (
        replace(QUICK, seed=seed, device=device).fit(images, labels).transform(images).values
        for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize("device", DEVICES)
def test_features_survive_order_batch_and_pickling(device):
    images = noise(150, 1, 28, 28)
    fitted = replace(QUICK, device=device).fit(images, np.arange(150) % 3)
    saved, whole = pickle.dumps(fitted), fitted.transform(images).values
    assert pickle.dumps(fitted) == saved
    for rows in (np.random.default_rng(0).permutation(150), np.array([77]), np.arange(0)):
        np.testing.assert_array_equal(
            pickle.loads(saved).transform(images[rows]).values, whole[rows]
        )


@pytest.mark.parametrize("shape", [(3, 32, 32), (1, 9, 40), (1, 1, 1)])
def test_any_image_shape_and_fewer_images_than_a_batch(shape):
    images = noise(5, *shape)
    fitted = replace(QUICK, features=7).fit(images, np.array([0, 1, 2, 0, 1], np.int32))
    found = fitted.transform(images).values
    assert found.shape == (5, 7)
    assert 0 <= found.min() < found.max() <= 1
    assert 0 < fitted.costs(images).macs <= fitted.costs(images).dense_macs


def test_training_length_is_five_passes_within_limits():
    assert [TunedCnn().updates(size) for size in (100, 6400, 40_000)] == [600, 1000, 2000]


def test_other_channels_are_refused():
    fitted = replace(QUICK).fit(noise(4, 1, 8, 8), np.arange(4))
    with pytest.raises(UserError, match=r"1 channel.*have 3"):
        fitted.transform(noise(4, 3, 8, 8))


def test_divergence_is_reported():
    with pytest.raises(UserError, match="learning_rate"):
        replace(QUICK, learning_rate=1e20).fit(noise(4, 1, 8, 8), np.arange(4))


def test_a_missing_gpu_is_reported(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(UserError, match="needs a GPU"):
        TunedCnn(device="cuda").fit(noise(4, 1, 8, 8), np.arange(4))
