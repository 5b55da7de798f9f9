import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench_core.sdk import Events, Frames, as_events, as_frames

SPIKES = st.lists(st.tuples(st.integers(0, 64), st.integers(0, 5)), max_size=30)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(SPIKES, min_size=1, max_size=4), st.integers(1, 70))
def test_frames_are_a_histogram(samples, steps):
    trains = [np.reshape(sample, (-1, 2)).T for sample in samples]
    frames = as_frames(Events.from_trains(trains, (2, 3), 64), steps)
    expected = np.zeros((len(samples), steps, 6))
    for row, sample in enumerate(samples):
        for time, afferent in sample:
            expected[row, min(time * steps // 64, steps - 1), afferent] += 1
    assert np.array_equal(frames.values, expected.reshape(-1, steps, 2, 3))


@pytest.mark.parametrize("width", [3, 5_000, 40_000])
def test_frames_and_events_convert_both_ways_in_blocks_of_any_size(width):
    counts = np.random.default_rng(0).poisson(4 / width, (23, 2, width))
    events = as_events(Frames(counts, window_ms=8))
    samples, steps, afferents = np.repeat(np.argwhere(counts), counts[counts > 0], axis=0).T
    assert np.array_equal(events.sample_index, samples)
    assert np.array_equal(events.times_ms, 2 + 4 * steps)
    assert np.array_equal(events.afferents, afferents)
    assert np.array_equal(as_frames(events, 2).values, counts)


def test_a_spike_outside_the_window_counts_in_the_nearest_step():
    events = Events.from_trains([([-7, 30], [0, 1])], (2,), window_ms=10)
    assert as_frames(events, 2).values.tolist() == [[[1, 0], [0, 1]]]
