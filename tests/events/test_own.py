import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import wavfile
from scipy.signal import windows

from bench_core.sdk import UserError, as_frames
from bench_plugins.datasets import spool
from bench_plugins.datasets.events import bundles, own, recordings, sound
from bench_plugins.datasets.options import ReadOptions
from bench_plugins.datasets.own.reader import OwnData
from tests.events.made import (
    TONIC,
    bin_file,
    joined,
    npy_file,
    trains,
    wav_file,
    write_hdf5,
    written,
)

EVENTS = [(4, 2, 1, 50_000), (0, 1, 0, 1500)]  # x, y, polarity, µs
EXPECTED = [[(1.5, 5), (50, 29)], []]  # on a sensor of (2, 3, 5)


def from_arrays(*arrays, **options):
    samples = [(np.asarray(array), "a", None) for array in arrays]
    return joined(own.read_held([samples], ReadOptions(**options)).train)[0]


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    st.lists(st.lists(st.tuples(st.integers(0, 900), st.integers(0, 9)), max_size=9), max_size=4),
    st.sampled_from([("s", 0.001), ("ms", 1), ("us", 1000)]),
)
def test_unsorted_empty_and_uneven_recordings_in_every_unit(samples, unit):
    samples = [[(0, 0), (900, 9)], *samples]
    arrays = [np.reshape(sample, (-1, 2)) * [unit[1], 1] for sample in samples]
    events = from_arrays(*arrays, columns="tx", time_unit=unit[0])
    assert trains(events) == [sorted(sample, key=lambda spike: spike[0]) for sample in samples]
    assert events.shape == (10,)


@pytest.mark.parametrize(
    ("suffix", "save", "options"),
    [
        (".bin", bin_file, {}),
        (".npy", lambda events: npy_file(np.array(events, TONIC)), {}),
        (".npy", lambda events: npy_file(np.array(events)), {"columns": "xypt"}),
    ],
)
def test_class_folders_in_each_format(tmp_path, suffix, save, options):
    written(tmp_path, {f"a/1{suffix}": save(EVENTS), f"b/1{suffix}": save([])})
    splits = OwnData(**options).load(tmp_path)
    events, labels, _ = joined(splits.train)
    assert (trains(events), labels, events.shape) == (EXPECTED, ["a", "b"], (2, 3, 5))
    assert "microseconds" in splits.note


def test_clock_times_start_at_zero():
    late = np.array(EVENTS, TONIC)
    late["t"] += 1_700_000_000_000_000
    assert trains(from_arrays(late)) == [[(0, 5), (48.5, 29)]]


@pytest.mark.parametrize(
    ("array", "options", "message"),
    [
        ([[0.1, 3]], {}, "columns=xypt"),
        ([[0.1, 3]], {"columns": "tx"}, "time_unit=s"),
        (np.array([(1, 1, 0, 300)], TONIC), {}, "time_unit=s"),
        (np.array([(3, 1)], [("t_ms", int), ("x", int)]), {"time_unit": "s"}, "milliseconds"),
        ([[0.1, 3]], {"columns": "xt"}, "whole numbers"),
        ([[0.1, 3]], {"columns": "xypt"}, "4 columns"),
        ([[np.nan, 3]], {"columns": "tx"}, "NaN"),
        ([[-1, 3]], {"columns": "tx"}, "negative"),
        ([[1, 3, 7]], {"columns": "txp"}, "polarities"),
        ([[1, 10**9]], {"columns": "tx", "time_unit": "s"}, "limit"),
        ([[1, 3]], {"columns": "tx", "time_unit": "s", "shape": (3,)}, "from 0 to 2"),
        (np.array(EVENTS, TONIC), {"shape": (2, 3, 3)}, "outside a sensor"),
        ([], {}, "not one spike"),
    ],
)
def test_what_is_unclear_or_wrong_is_named(array, options, message):
    with pytest.raises(UserError, match=message):
        from_arrays(array, **options)


def test_hdf5_is_in_seconds_only_where_that_is_likely(tmp_path):
    file = write_hdf5(tmp_path / "a.h5", [[0.5, 0.25], []], [[3, 1], []], [b"yes", b"no"])
    events, labels, _ = joined(OwnData().load(file).train)
    assert (trains(events), labels) == ([[(250, 1), (500, 3)], []], ["yes", "no"])
    file = write_hdf5(tmp_path / "b.h5", [[500, 250], []], [[3, 1], []], [0, 1])
    with pytest.raises(UserError, match="time_unit=ms"):
        OwnData().load(file)
    assert trains(joined(OwnData(time_unit="ms").load(file).train)[0]) == trains(events)


@pytest.mark.parametrize("name", ["a.h5", "a.pkl", "a/1.bin", "a/1.wav", "a/1.npy"])
def test_a_damaged_file_is_named(tmp_path, name):
    written(tmp_path, {name: b"<html>", name.replace("a", "b", 1): b"<html>"})
    with pytest.raises(UserError, match=name):
        joined(OwnData().load(tmp_path if "/" in name else tmp_path / name).train)


def test_counts_over_time(tmp_path):
    counts = np.random.default_rng(0).integers(4, size=(4, 5, 6))
    np.savez(tmp_path / "good", x=counts, y=[0, 1, 0, 1])
    frames = joined(OwnData(window_ms=50).load(tmp_path / "good.npz").train)[0]
    assert np.array_equal(frames.values, counts)
    assert (frames.shape, frames.window_ms) == ((6,), 50)
    np.savez(tmp_path / "scaled", x=counts / 3, y=[0, 1, 0, 1])
    with pytest.raises(UserError, match="whole numbers"):
        joined(OwnData(window_ms=50).load(tmp_path / "scaled.npz").train)


def test_a_tone_fires_its_band_whatever_the_volume_rate_and_channels(tmp_path):
    files = {
        "a/1.wav": wav_file(1000),
        "a/2.wav": wav_file(1000, 44_100, volume=900, channels=2),
        "b/1.wav": wav_file(1000, volume=0),
    }
    counts = as_frames(joined(OwnData().load(written(tmp_path, files)).train)[0], 1).flat
    low, high, tone = np.log(1 + np.array([100, 3800, 1000]) / 700)
    band = round((tone - low) / (high - low) * (sound.BANDS + 1)) - 1
    assert counts[0, band] == counts[0].max() > 0
    assert np.abs(counts[0] - counts[1]).max() <= 1
    assert not counts[2].any()


def test_a_batch_is_given_before_later_recordings_are_read(monkeypatch):
    monkeypatch.setattr(bundles, "BUNDLE_SPIKES", 20)
    waiting = iter([recordings.Recording("made", np.ones(10), np.zeros(10, int), 0)] * 9)
    assert len(next(recordings.in_batches(waiting, (1,))).data) == 2
    assert len(list(waiting)) == 7


@pytest.mark.parametrize(
    ("held", "options"),
    [
        (np.array(EVENTS, TONIC), {}),
        (np.array(EVENTS), {"columns": "xypt"}),
        (dict(zip("xypt", np.array(EVENTS).T, strict=True)), {}),
    ],
)
def test_event_arrays_from_python_keep_their_groups(held, options):
    splits = OwnData(**options).take(([held] * 3, ["a", "b", "a"], ["ann", "ann", "bob"]))
    events, labels, groups = joined(splits.train)
    assert trains(events) == [EXPECTED[0]] * 3
    assert (labels, groups) == (["a", "b", "a"], ["ann", "ann", "bob"])


def test_a_data_set_with_a_random_transform_is_surveyed_as_it_is_stored():
    class Drifting:
        calls = 0

        def __len__(self):
            return 3

        def __getitem__(self, row):
            self.calls += 1
            return np.array([(self.calls, 0, 1, 50_000)], TONIC), row

    events, labels, _ = joined(OwnData().take(Drifting()).train)
    assert events.afferents.max() == events.width - 1
    assert labels == [0, 1, 2]


def test_a_row_of_inputs_may_be_given_two_polarities():
    events = from_arrays([[30_000, 2, 1]], columns="txp", shape=(2, 1, 4))
    assert (trains(events), events.shape) == ([[(30, 6)]], (2, 1, 4))


def test_counts_follow_the_options_shape_and_channels():
    counts = np.random.default_rng(0).integers(4, size=(3, 2, 4, 5, 3))
    for stored, shape in ((counts, None), (counts.reshape(3, 2, 60), (4, 5, 3))):
        reader = OwnData(window_ms=50, shape=shape, channels="last")
        frames = joined(reader.take({"x": stored, "y": [0, 1, 0]}).train)[0]
        assert np.array_equal(frames.values, counts.transpose(0, 1, 4, 2, 3))


@pytest.mark.parametrize("path", ["sounds", "counts.npz", "letters.pkl"])
def test_a_unit_of_time_is_refused_where_it_has_no_effect(tmp_path, path):
    files = {f"sounds/{label}/1.wav": wav_file(1000) for label in "ab"}
    written(tmp_path, files | {"letters.pkl": b""})
    np.savez(tmp_path / "counts", x=np.ones((2, 3, 2, 4, 4), int), y=[0, 1])
    with pytest.raises(UserError, match="time_unit does not apply"):
        OwnData(time_unit="s").load(tmp_path / path)


@pytest.mark.parametrize("bundle_spikes", [1, 3, 100])
@pytest.mark.parametrize(
    ("event", "message"),
    [
        ([-1, 0, 1], "negative"),
        ([1, 0.5, 1], "whole numbers"),
        ([1, 0, -1], "polarities"),
        ([1, 9, 1], "outside a sensor"),
    ],
)
def test_the_faulty_recording_is_named_among_many(monkeypatch, bundle_spikes, event, message):
    monkeypatch.setattr(bundles, "BUNDLE_SPIKES", bundle_spikes)
    good = [[1, 0, 0], [2, 1, 1]]
    with pytest.raises(UserError, match=f"sample 3 .*{message}"):
        from_arrays(good, good, [], [event], good, columns="txp", time_unit="ms", shape=(2, 2))


@pytest.mark.parametrize("bundle_spikes", [1, 3, 100])
def test_each_recording_is_moved_and_cut_on_its_own(monkeypatch, bundle_spikes):
    monkeypatch.setattr(bundles, "BUNDLE_SPIKES", bundle_spikes)
    arrays = [], [[1009, 0], [1000, 1]], [], [[2004, 2], [2001, 0]], []
    events = from_arrays(*arrays, columns="tx", time_unit="ms", window_ms=5)
    assert trains(events) == [[], [(0, 1)], [], [(0, 0), (3, 2)], []]


@pytest.mark.parametrize("suffix", [".csv", ".aedat4"])
def test_events_in_a_format_that_is_not_read_get_advice(tmp_path, suffix):
    written(tmp_path, {f"{label}/1{suffix}": b"t,x,y,p\n100,1,2,0\n" for label in "ab"})
    with pytest.raises(UserError, match=r"numpy\.savez\(FILE, t_us="):
        OwnData().load(tmp_path)


def test_recordings_that_wait_on_disk_are_read_back(monkeypatch):
    monkeypatch.setattr(spool, "IN_MEMORY_BYTES", 1)
    monkeypatch.setattr(bundles, "BUNDLE_SPIKES", 1)
    assert trains(from_arrays(*[np.array(EVENTS, TONIC)] * 3)) == [EXPECTED[0]] * 3


def test_the_loudest_tone_fires_at_the_peak_rate_and_the_gap_to_another_is_halved():
    seconds = np.arange(16_000) / 8000
    signal = np.sin(2 * np.pi * 500 * seconds) + 0.1 * np.sin(2 * np.pi * 2000 * seconds)
    signal *= windows.tukey(len(signal), 0.05)  # An abrupt start would be the loudest moment.
    file = io.BytesIO()
    wavfile.write(file, 8000, signal.astype(np.float32))
    _, bands = sound.sound_spikes("two tones", file.getvalue(), 3800, None)
    rates_hz = np.bincount(bands, minlength=sound.BANDS) / 2
    assert rates_hz[:20].max() == pytest.approx(200, abs=10)
    # The tones are 20 dB apart. Half of that is a third of the range, which spans 200 Hz.
    assert rates_hz[:20].max() - rates_hz[20:].max() == pytest.approx(200 / 3, abs=10)
