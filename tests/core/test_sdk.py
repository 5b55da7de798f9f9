import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import stats

from bench_core.files import digest
from bench_core.sdk import (
    Costs,
    Events,
    Features,
    Rates,
    as_events,
    concatenate,
    sample_seeds,
    winner_take_all,
)
from bench_core.store.records import Record, decode, encode
from bench_plugins.encoders.encoders import Latency, Poisson, Threshold
from bench_plugins.kernels import draws
from bench_plugins.variants.spikes import jitter, loss

activations = arrays(np.float32, (4, 6), elements=st.sampled_from([0, 0.25, 0.5, 0.75, 1]))


def trains(events):
    return [
        list(zip(events.times_ms[a:b], events.afferents[a:b], strict=True))
        for a, b in zip(events.starts, events.starts[1:], strict=False)
    ]


@given(activations)
def test_latencies_follow_equation_3(values):
    expected = [sorted((20 - 20 * a, i) for i, a in enumerate(row) if a) for row in values]
    assert trains(as_events(Latency(window_ms=20).transform(Features(values)))) == expected


@given(activations, st.lists(st.integers(0, 3), max_size=6))
def test_a_sample_has_the_same_poisson_spikes_in_any_batch(values, rows):
    rates, rows = Poisson().transform(Features(values)), np.array(rows, int)
    whole = as_events(rates, 7)
    expected = [trains(whole)[row] for row in rows]
    assert trains(as_events(rates[rows], 7)) == trains(whole[rows]) == expected


@pytest.mark.parametrize("longest", [5, 2000])
@pytest.mark.parametrize("rows", [[4, 0, 0, -1], [2, 3], [], [True, False] * 3])
def test_rows_of_events_are_those_trains(longest, rows):
    rng = np.random.default_rng(0)
    lengths = [longest, 0, 1, longest, longest // 2, 3]
    given = [(rng.random(n), rng.integers(0, 9, n)) for n in lengths]
    events, rows = Events.from_trains(given, (9,), 1), np.array(rows, None if rows else int)
    assert trains(events[rows]) == [trains(events)[row] for row in np.arange(6)[rows]]


@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        (lambda: Features(np.zeros((3, 4)))[0], r"data\[i : i \+ 1\]"),
        (lambda: Events.from_trains([([1], [0, 1])], (2,), 5), "1 spike times but 2 afferents"),
        (lambda: Events([1, 2], [1, 2], [0, 0], 1, 5), "begin with 0"),
        (lambda: Events([0, 2, 1, 2], [1, 2], [0, 0], 1, 5), "never decrease"),
        (lambda: concatenate([Events([0, 0], [], [], 1, 5), Rates([[1]], 5)]), "with Rates"),
    ],
)
def test_a_mistake_that_would_lose_data_is_refused(mistake, said):
    with pytest.raises((TypeError, ValueError), match=said):
        mistake()


def test_poisson_trains_have_their_rates_and_uniform_times():
    rates = Threshold(window_ms=40_000).transform(Features([[0.9, 0.5]]))
    events = as_events(rates)
    counts = np.bincount(events.afferents)
    low, high = stats.poisson.interval(0.9999, [10_000, 40])
    assert (low <= counts).all() and (counts <= high).all()
    assert stats.kstest(events.times_ms[events.afferents == 0] / 40_000, "uniform").pvalue > 0.01


def test_encoders_refuse_unscaled_features():
    with pytest.raises(ValueError, match="span 0 to 255"):
        Latency().transform(Features([[0, 255]]))


def test_damage_has_its_stated_size():
    code, rng = Latency().transform(Features(np.full((200, 50), 0.5))), np.random.default_rng(0)
    for each in (code, as_events(code)):
        moved = as_events(jitter(each, rng, 2.0))
        assert moved.times_ms.std() == pytest.approx(2, rel=0.05)
        assert all(train == sorted(train, key=lambda s: s[0]) for train in trains(moved))
        assert as_events(loss(each, rng, 0.3)).starts[-1] == pytest.approx(7000, rel=0.03)
    assert loss(Rates([[100]], 10), rng, 0.25).values == 75


def test_silence_and_ties_are_counted_and_favour_no_class():
    seeds = sample_seeds(Features(np.arange(3000)[:, None]), 0)
    silent = winner_take_all(np.zeros((3000, 3)), seeds)
    assert (silent.silent.all(), silent.tied.any()) == (True, False)
    assert stats.chisquare(np.bincount(silent)).pvalue > 0.01
    tied = winner_take_all(np.array([[2, 2, 1]]), seeds[:1], np.array([[0.1, 0.2, 9]]))
    assert (tied.labels, tied.tied, tied.silent) == (1, True, False)


def test_the_kernels_generator_is_splitmix64():
    state = np.zeros(1, np.uint64)
    assert [draws.bits(state) for _ in range(2)] == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


def test_an_unknown_cost_stays_unknown_in_a_sum():
    total = Costs.only(neurons=2) + Costs(neurons=3)
    assert (total.neurons, total.synapses) == (5, None)


@given(
    arrays(st.sampled_from(["u1", "<u2", "<f4", "?"]), array_shapes(min_dims=0, min_side=0)),
    st.text(),
)
def test_a_record_survives_storage(array, text):
    back = decode(encode(Record(digest({}), {}, chosen=text, arrays={"a": array})))
    assert (back.chosen, back.arrays["a"].dtype) == (text, array.dtype)
    np.testing.assert_array_equal(back.arrays["a"], array, strict=True)
