"""The rule and the neurons, against plain NumPy and formulas."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench_core.sdk import Events, Rates, as_events
from bench_plugins.kernels.simd import padded_rows
from bench_plugins.models.stop_learning.neurons import Layer
from bench_plugins.models.stop_learning.rule import Rule, learn, pack

SEEDS = st.integers(0, 2**32 - 1)


def packed(images, labels):
    return pack(Rates(images, 100.0), 255, labels)


@given(SEEDS, st.integers(1, 150), st.sampled_from([0.0, 300.0, np.inf]), st.sampled_from([1, 8]))
def test_certain_jumps_match_the_equations(seed, width, reach, steps):
    rng = np.random.default_rng(seed)
    images = (255 * rng.integers(0, 2, (20, width))).astype(np.uint8)
    labels, order = rng.integers(0, 3, 20), rng.permutation(20)
    x = rng.random((12, width), np.float32)
    hidden, taught = padded_rows(x), 0
    for s, label in zip(images[order], labels[order], strict=True):
        h = ((x > 0.5) - 0.5) @ s
        own = np.arange(12) // 4 == label
        up, down = own & (h < 500) & (h >= h[own].max() - reach), ~own & (h > 100)
        x = (x + np.outer(1.0 * up - down, s > 0).astype(np.float32) / steps).clip(0, 1)
        taught += (up | down).any()
    rule = Rule(4, 0.5, 100.0, 500.0, reach, 1.0, 1.0, 1 / steps)
    assert learn(hidden, packed(images, labels), order, rule, np.uint64([seed])) == taught
    np.testing.assert_array_equal(hidden[:, :width], x)


@given(SEEDS, st.integers(1, 150))
def test_the_drive_weighs_every_digit_of_the_activities(seed, width):
    rng = np.random.default_rng(seed)
    image, x = rng.integers(0, 256, (1, width)), rng.random((1, width))
    training, first = packed(image, np.zeros(1)), np.zeros(1, np.int64)
    h = float((((x > 0.5) - 0.25) * image).sum())
    for high, taught in ((h, 0), (h + 0.25, 1)):
        rule = Rule(1, 0.25, 0.0, high, np.inf, 1.0, 1.0, 1.0)
        assert learn(padded_rows(x), training, first, rule, np.uint64([seed])) == taught


def test_rare_jumps_reach_the_drive_and_so_stop_learning():
    training, order = packed(np.full((1, 64), 255), np.zeros(1)), np.zeros(2000, np.int64)
    hidden, rule = (
        padded_rows(np.zeros((1, 64))),
        Rule(1, 0.0, 0.0, 20 * 255.0, 1e9, 1e-3, 1.0, 1.0),
    )
    learn(hidden, training, order, rule, np.uint64([0]))
    assert 20 <= hidden.sum() <= 22


@pytest.mark.parametrize(("up", "down"), [(0.3, 0.2), (0.01, 0.008)])
def test_synapses_jump_independently_with_probability_q_times_activity(up, down):
    image, pool = np.repeat(np.uint8([0, 51, 255]), 640)[None], 1500
    hidden = np.repeat(np.float32([0, 1]), pool * 1920).reshape(-1, 1920)
    rule, first = Rule(pool, 0.5, 0.0, 1.0, np.inf, up, down, 1.0), np.zeros(1, np.int64)
    learn(hidden, packed(image, first), first, rule, np.uint64([1]))
    blocks, others = hidden.reshape(2, pool, 3, 640).astype(float)
    np.testing.assert_allclose(1 - others.mean(axis=(0, 2)), [0, down / 5, down], rtol=0.08)
    np.testing.assert_allclose(blocks.mean(axis=(0, 2)), [0, up / 5, up], rtol=0.08)
    assert blocks[:, 2].sum(axis=1).var() == pytest.approx(640 * up * (1 - up), rel=0.2)
    assert blocks[:, 2].sum(axis=0).var() == pytest.approx(pool * up * (1 - up), rel=0.2)


@given(SEEDS, st.integers(1, 140))
def test_the_neurons_match_a_plain_simulation(seed, width):
    rng = np.random.default_rng(seed)
    inputs = as_events(Rates(rng.uniform(0, 300, (3, 5)) * [[1], [0], [1]], 60.0))
    w = rng.choice(np.float32([-0.6, 0.4, 0.4]), (5, width))
    counts, volts = Layer(w.T > 0, 0.6, 0.05, 1.1).respond(inputs)
    for sample in range(3):
        arriving, v, fired = inputs[sample : sample + 1], np.zeros(width), np.zeros(width)
        for gap, i in zip(np.diff(arriving.times_ms, prepend=0), arriving.afferents, strict=True):
            v = ((v - 0.05 * gap).clip(0) + w[i]).clip(0)
            fired += v >= 1.1
            v[v >= 1.1] = 0
        np.testing.assert_array_equal(counts[sample], fired)
        np.testing.assert_allclose(volts[sample], v, atol=1e-4)


def test_the_rate_is_the_drive_above_the_leak_over_the_threshold():
    inputs = Events([0, 10_000], np.arange(10_000) / 10, np.zeros(10_000), 1, 1000.0)
    layers = [Layer(np.ones((1, 1), bool), 1 - weight, 1.0, 20.0) for weight in (0.05, 0.2, 0.4)]
    counts = [layer.respond(inputs)[0].item() for layer in layers]
    np.testing.assert_allclose(counts, [0, (2000 - 1000) / 20, (4000 - 1000) / 20], atol=1)
