import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench_plugins.dendritic import spiking
from bench_plugins.dendritic.cells import activations, count_contacts


@given(seed=st.integers(0, 2**32), spikes=st.integers(0, 60), window_ms=st.floats(0.5, 50))
def test_charge_is_the_sum_of_squared_kernels(seed, spikes, window_ms):
    rng = np.random.default_rng(seed)
    wiring = rng.integers(9, size=(3, 5, 4))
    volley = spiking.Volley(rng.integers(9, size=spikes), rng.uniform(0, window_ms, spikes))
    age = np.arange(1, np.ceil(window_ms) + 1) - np.floor(volley.times_ms)[:, None]
    kernels = np.exp(-age.clip(0) / 8) - np.exp(-age.clip(0) / 2)
    currents = np.eye(9)[volley.afferents].T @ kernels
    expected = (currents[wiring].sum(axis=2) ** 2).sum(axis=1).cumsum(axis=1)
    charge = spiking.soma_charge(count_contacts(wiring, 9), volley, window_ms)
    np.testing.assert_allclose(charge, expected, rtol=1e-4, atol=1e-9)


def test_synchronous_spikes_give_a_charge_in_proportion_to_equation_2():
    rng = np.random.default_rng(0)
    wiring, pattern = rng.integers(40, size=(4, 6, 9)), rng.random(40) < 0.4
    contacts = count_contacts(wiring, 40)
    static = (pattern[wiring].sum(axis=2) ** 2).sum(axis=1)
    np.testing.assert_array_equal(activations(contacts, pattern[None])[0], static)
    charge = spiking.soma_charge(contacts, spiking.single_spikes(pattern, 200, 0, rng), 200)
    np.testing.assert_allclose(charge[:, -1], static * spiking.SQUARED_KERNEL_AREA, rtol=0.01)


def test_a_spike_at_the_very_end_of_the_window_counts():
    volley = spiking.Volley(np.array([0]), np.array([10.0]))
    charge = spiking.soma_charge(np.ones((1, 1, 1), np.uint8), volley, 10.0)
    assert charge[0, -1] == pytest.approx((np.exp(-1 / 8) - np.exp(-1 / 2)) ** 2, rel=1e-5)


def test_poisson_counts_have_the_rate_as_mean_and_variance():
    volley = spiking.poisson_trains(np.full(4000, 250.0), 200, np.random.default_rng(0))
    counts = np.bincount(volley.afferents)
    assert counts.mean() == pytest.approx(50, rel=0.01)
    assert counts.var() == pytest.approx(50, rel=0.1)
    assert volley.times_ms.mean() == pytest.approx(100, rel=0.01)


def test_single_spikes_have_the_given_chance_and_jitter():
    volley = spiking.single_spikes(np.full(8000, 0.5), 200, 3, np.random.default_rng(0))
    assert len(set(volley.afferents)) == len(volley.afferents) == pytest.approx(4000, rel=0.05)
    assert volley.times_ms.std() == pytest.approx(3, rel=0.05)
