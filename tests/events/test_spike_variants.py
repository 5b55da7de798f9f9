import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import stats

from bench_core.report.figures.rasters import raster_sheet
from bench_core.sdk import Events, Frames, Latencies, Rates, UnsupportedError, as_events, as_frames
from bench_plugins.variants.spikes import background, first, jitter, loss, shuffle, stretch

rng = np.random.default_rng
SHAPE, WINDOW = (2, 3, 4), 100.0
TRAINS = st.lists(
    st.lists(st.tuples(st.floats(0, WINDOW, width=32), st.integers(0, 23)), max_size=12),
    min_size=1,
    max_size=3,
)
quick = settings(max_examples=25, derandomize=True, deadline=None)


def events_of(trains):
    pairs = [([time for time, _ in train], [unit for _, unit in train]) for train in trains]
    return Events.from_trains(pairs, SHAPE, WINDOW)


def spikes_of(events):
    return sorted(zip(events.sample_index, events.times_ms, events.afferents, strict=True))


@quick
@given(TRAINS)
def test_every_change_keeps_kind_shape_window_and_order(trains):
    events = events_of(trains)
    latencies = Latencies([[5.0, np.inf, 100.0]], WINDOW)
    changes = [(jitter, 30), (loss, 0.5), (background, 20), (stretch, 1.5), (first, 40), (shuffle,)]
    for code in (events, as_frames(events, 7), latencies):
        for change, *level in changes:
            changed = change(code, rng(0), *level)
            assert (type(changed), changed.shape) == (type(code), code.shape)
            assert (len(changed), changed.window_ms) == (len(code), WINDOW)
            for _, sample in as_events(changed).batches(1):
                assert (np.diff([0, *sample.times_ms, WINDOW]) >= 0).all()


@quick
@given(TRAINS)
def test_first_stretch_and_shuffle_follow_their_definitions(trains):
    events = events_of(trains)
    spikes = spikes_of(events)
    assert spikes_of(first(events, rng(0), 40)) == [s for s in spikes if s[1] <= 40]
    slower = [(row, 2 * time, unit) for row, time, unit in spikes if time <= 50]
    assert spikes_of(stretch(events, rng(0), 2)) == slower
    shuffled = shuffle(events, rng(0))
    assert np.array_equal(as_frames(shuffled, 1).values, as_frames(events, 1).values)


@quick
@given(TRAINS)
def test_neutral_levels_leave_frames_alone(trains):
    frames = as_frames(events_of(trains), 7)
    for change, level in ((jitter, 0), (loss, 0), (background, 0), (stretch, 1), (first, 100)):
        assert np.array_equal(change(frames, rng(0), level).values, frames.values)


def test_a_cut_inside_a_step_keeps_its_share():
    kept = first(Frames(np.full((1, 4, 1), 4000), WINDOW), rng(0), 30).values.ravel()
    assert kept == pytest.approx([4000, 800, 0, 0], rel=0.1)


def test_shuffled_and_background_spikes_are_uniform():
    early = events_of([[(1.0, 3)] * 2000])
    added = background(events_of([[]]), rng(0), 1000)
    assert len(added.times_ms) == pytest.approx(24 * 100, rel=0.06)
    assert stats.chisquare(np.bincount(added.afferents)).pvalue > 0.01
    for events in (shuffle(early, rng(0)), added):
        assert stats.kstest(events.times_ms / WINDOW, "uniform").pvalue > 0.01
    silent = Latencies(np.full((1, 5000), np.inf), WINDOW)
    fired = np.isfinite(background(silent, rng(0), 10).values).mean()
    assert fired == pytest.approx(1 - np.exp(-1), abs=0.02)


def test_rates_change_only_where_the_result_is_still_a_rate():
    rates = Rates([[100]], WINDOW)
    assert background(rates, rng(0), 5).values == 105
    assert stretch(rates, rng(0), 2).values == 50
    for change, level in ((first, 50), (stretch, 0.5)):
        with pytest.raises(UnsupportedError, match="whole window"):
            change(rates, rng(0), level)


@pytest.mark.parametrize("convert", [as_events, lambda events: as_frames(events, 5)])
def test_a_raster_sheet_shows_spikes_and_plain_captions(convert):
    def blue_pixels(trains):
        sheet = raster_sheet(convert(events_of(trains)), [r"$\bad{$"], "$")
        pixels = np.asarray(Image.open(io.BytesIO(sheet)), int)
        return np.count_nonzero(pixels[..., 2] - pixels[..., 0] > 20)

    assert blue_pixels([[(50.0, 12)]]) > blue_pixels([[]]) == 0


def test_spikes_before_the_window_keep_their_times_and_their_order():
    events = Events([0, 4], [-7, -2, 0, 3], [0, 1, 2, 3], 4, window_ms=10)
    kept = loss(events, np.random.default_rng(0), 0)
    assert (kept.times_ms.tolist(), kept.afferents.tolist()) == ([-7, -2, 0, 3], [0, 1, 2, 3])
