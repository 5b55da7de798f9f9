import zlib
from functools import partial

import numpy as np
import pytest
from scipy import ndimage, stats

from bench_core.sdk import Images
from bench_plugins.variants import photographs
from bench_plugins.variants.images import bg, bg_rand, noise, rot

rng = np.random.default_rng
BLACK = Images(np.zeros((300, 1, 28, 28)))


@pytest.mark.parametrize("variant", [bg, bg_rand, rot, partial(noise, level=0.3)])
@pytest.mark.parametrize("shape", [(3, 1, 1, 1), (4, 3, 9, 17), (2, 2, 350, 5), (0, 1, 28, 28)])
def test_any_shape_stays_in_range_and_follows_the_seed(variant, shape):
    images = Images(rng(0).random(shape) / 9)
    first, again, other = (variant(images, rng(seed)).values for seed in (1, 1, 2))
    assert first.shape == shape
    assert ((first >= 0) & (first <= 1)).all()
    assert np.array_equal(first, again)
    assert first.size < 4 or not np.array_equal(first, other)


@pytest.mark.parametrize(("variant", "checksum"), [(bg, 307483241), (bg_rand, 3353103279)])
def test_no_library_has_changed_the_backgrounds_of_the_reference_results(variant, checksum):
    assert zlib.crc32(variant(BLACK, rng(0)).values.tobytes()) == checksum


@pytest.mark.parametrize("variant", [bg, bg_rand])
def test_a_background_is_the_brighter_pixel(variant, digits):
    images = digits[0][:300]
    expected = np.maximum(images.values, variant(BLACK, rng(0)).values)
    assert np.array_equal(variant(images, rng(0)).values, expected)


def test_photographs_are_varied_smooth_and_different():
    patches = bg(BLACK, rng(0)).values[:, 0]
    assert patches.var(axis=(1, 2)).min() > photographs.MIN_VARIANCE - 1e-6
    assert np.corrcoef(patches[:, 1:].ravel(), patches[:, :-1].ravel())[0, 1] > 0.8
    assert len(np.unique(patches, axis=0)) == len(patches)


def test_the_random_background_is_uniform():
    assert stats.kstest(bg_rand(BLACK, rng(0)).values.ravel(), "uniform").pvalue > 0.01


def test_the_noise_level_is_sigma():
    grey = Images(BLACK.values + 0.5)
    assert noise(grey, rng(0), 0.1).values.std() == pytest.approx(0.1, rel=0.01)
    assert np.array_equal(noise(grey, rng(0), 0.0).values, grey.values)


@pytest.mark.parametrize("shape", [(70, 1, 28, 28), (5, 3, 7, 12)])
def test_rotation_agrees_with_scipy(shape):
    images = Images(rng(0).random(shape))
    expected = [
        ndimage.rotate(image, degrees, (2, 1), reshape=False, order=1, mode="grid-constant")
        for image, degrees in zip(images.values, rng(1).uniform(0, 360, len(images)), strict=True)
    ]
    assert np.allclose(rot(images, rng(1)).values, expected, atol=1e-4)
