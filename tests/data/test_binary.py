import gzip
import io
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pydantic import TypeAdapter

from bench_core.sdk import UserError, concatenate
from bench_plugins.datasets.own.reader import OwnData
from tests.data.samples import (
    IMAGES,
    LABELS,
    assert_holds,
    groups_of,
    idx_bytes,
    idx_files,
    load,
    table,
    write,
)

PLAIN = "{}-{}-idx{}-ubyte"
TRAIN = "train-images-idx3-ubyte"
COLOUR = np.stack([IMAGES, IMAGES // 2, 255 - IMAGES], axis=1)[:, :, :5]


def npz(folder, read=None, **contents):
    np.savez(folder / "set.npz", **contents)
    return load(folder / "set.npz", **read or {})


@pytest.mark.parametrize("name", [PLAIN, f"{PLAIN}.gz", "{}-{}.idx{}-ubyte"])
@pytest.mark.parametrize("below", ["", "raw", "MNIST/raw"])
def test_idx_namings_and_layouts(tmp_path, name, below):
    write(tmp_path / below, idx_files(name=name) | {f"._{TRAIN}": b"junk"})
    splits = load(tmp_path)
    assert_holds(splits)
    assert np.array_equal(splits.test_images[:, 0], IMAGES[:2])


def test_idx_without_a_test_split(tmp_path):
    files = {name: body for name, body in idx_files().items() if "train" in name}
    assert load(write(tmp_path, files)).test_images is None


def test_emnist_is_chosen_by_a_file_and_comes_upright(tmp_path):
    write(tmp_path, idx_files(IMAGES.swapaxes(1, 2), name=f"emnist-letters-{PLAIN}", test="test"))
    write(tmp_path, idx_files(IMAGES[::-1], name=f"emnist-digits-{PLAIN}", test="test"))
    with pytest.raises(UserError, match="several data sets"):
        load(tmp_path)
    assert_holds(load(tmp_path / f"emnist-letters-{TRAIN}"))


@pytest.mark.parametrize(
    ("suffix", "body", "message"),
    [
        (".gz", b"<html>404</html>", "error page"),
        (".gz", gzip.compress(idx_bytes(IMAGES))[:-12], "cut short"),
        (".gz", gzip.compress(idx_bytes(IMAGES))[:-8] + bytes(8), "CRC"),
        ("", b"<html>404</html>", "not an IDX file"),
        ("", b"", "not an IDX file"),
        ("", idx_bytes(IMAGES)[:9], "inside its header"),
        ("", idx_bytes(IMAGES)[:-1], "shorter than its header"),
        ("", idx_bytes(IMAGES) + b"\0", "longer than its header"),
    ],
    ids=range(8),
)
def test_a_damaged_idx_file_is_named(tmp_path, suffix, body, message):
    write(tmp_path, idx_files(name=PLAIN + suffix) | {TRAIN + suffix: body})
    with pytest.raises(UserError, match=f"{TRAIN}.*{message}"):
        load(tmp_path)


def test_idx_without_labels(tmp_path):
    with pytest.raises(UserError, match="none with the train labels"):
        load(write(tmp_path, {TRAIN: idx_bytes(IMAGES)}))


@pytest.mark.parametrize("shape", [(20_000_000, 2, 2), (2, 4000, 4000), (2, 40_000, 40_000)])
def test_too_large_is_refused_from_the_header(tmp_path, shape):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "|u1", "fortran_order": False, "shape": shape}
    )
    with zipfile.ZipFile(tmp_path / "big.npz", "w") as archive:
        archive.writestr("images.npy", header.getvalue())
        with archive.open("labels.npy", "w") as member:
            np.save(member, LABELS[:2])
    labels = {"train-labels-idx1-ubyte": idx_bytes(LABELS[:2])}
    write(tmp_path, labels | {TRAIN: struct.pack(">4I", 0x803, *shape)})
    tracemalloc.start()
    try:
        for path in (tmp_path, tmp_path / "big.npz"):
            with pytest.raises(UserError, match=r"too large.*the limit is"):
                load(path)
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "keys",
    [
        "x_train y_train x_test y_test",
        "X_train Y_train X_test Y_test",
        "train_images train_labels test_images test_labels",
        "images labels",
        "X y",
        "arr_0 arr_1",
    ],
)
def test_npz_keys(tmp_path, keys):
    splits = npz(tmp_path, **dict(zip(keys.split(), [IMAGES, LABELS] * 2, strict=False)))
    assert_holds(splits)
    assert (splits.test_images is not None) == ("test" in keys)


@pytest.mark.parametrize(
    "pixels",
    [
        IMAGES[:, None],
        IMAGES[..., None],
        IMAGES.reshape(6, 36),
        np.asfortranarray(IMAGES),
        IMAGES.astype(">i4"),
        IMAGES.astype(float),
        IMAGES / np.float32(255),
    ],
)
def test_layouts_and_scales_give_one_array(tmp_path, pixels):
    assert_holds(npz(tmp_path, x=pixels, y=LABELS))


def test_channels_first_or_last(tmp_path):
    for pixels in (COLOUR, COLOUR.transpose(0, 2, 3, 1)):
        assert_holds(npz(tmp_path, x=pixels, y=LABELS), COLOUR)


def test_black_and_white_is_full_scale(tmp_path):
    assert_holds(npz(tmp_path, x=IMAGES > 99, y=LABELS), (IMAGES > 99) * 255)


def test_finer_values_are_kept_in_both_splits(tmp_path):
    splits = npz(tmp_path, x_train=IMAGES / 255, y_train=LABELS, x_test=IMAGES / 256, y_test=LABELS)
    assert splits.train_images.dtype == splits.test_images.dtype == np.float32
    assert np.allclose(splits.test_images[:, 0], IMAGES / 256)


def test_a_dim_scale_is_remarked_on(tmp_path):
    assert "only 15 of 255" in npz(tmp_path, x=IMAGES // 16, y=LABELS).note


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (LABELS[:, None], LABELS),
        (LABELS.astype(np.float32), LABELS),
        (np.eye(27)[LABELS], LABELS),
        (["3", "3.0", "-1", "3.000e+00", "1.0e+01", "10"], [3, 3, -1, 3, 10, 10]),
        (["007", "7"] * 3, ["007", "7"] * 3),
        ([b"cat", b"dog"] * 3, ["cat", "dog"] * 3),
    ],
)
def test_labels(tmp_path, labels, expected):
    assert_holds(npz(tmp_path, x=IMAGES, y=labels), labels=expected)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ({"y": LABELS.astype(object)}, "Python objects"),
        ({"y": LABELS[:5]}, "6 training samples but 5 labels"),
        ({"y": LABELS / 2}, "the label 0.5"),
        ({"y": np.ones((6, 2))}, "one-hot"),
        ({"x": IMAGES / 127.5 - 1}, "pixel of -1"),
        ({"x": IMAGES / 255 - 1 / 255}, "pixel of -0.0039"),
        ({"x": IMAGES * 257.0}, "pixel of 65535"),
        ({"x": IMAGES * np.nan}, "pixel of nan"),
        ({"x": IMAGES / 200}, "scale is unclear"),
        ({"x_test": IMAGES / 255, "y_test": LABELS}, "scale is unclear"),
        ({"x_test": IMAGES[:, 1:], "y_test": LABELS}, "one shape"),
        ({"data": IMAGES}, "a single array of samples. It has: x, y, data"),
        ({"x": IMAGES[:0], "y": LABELS[:0]}, "without samples"),
        ({"x": np.zeros((6, 3, 8, 3))}, "first or last"),
        ({"x": np.zeros((6, 35))}, "not form a square image"),
        ({"x": np.zeros((6, 48))}, "plane by plane"),
    ],
)
def test_a_bad_npz_names_the_cause(tmp_path, contents, message):
    with pytest.raises(UserError, match=rf"set\.npz.*{message}"):
        npz(tmp_path, **{"x": IMAGES, "y": LABELS} | contents)


@given(arrays(np.uint8, st.tuples(st.integers(2, 4), st.integers(1, 5), st.integers(1, 5))))
def test_any_array_comes_back(tmp_path_factory, images):
    images[0, 0, 0], labels = 255, LABELS[: len(images)]
    folder = tmp_path_factory.mktemp("set")
    assert_holds(npz(folder, x=images / 255, y=labels), images, labels)
    assert_holds(load(write(folder, idx_files(images, labels))), images, labels)


@given(st.integers(0, 500), st.integers(1, 255))
def test_a_damaged_npz_is_refused_or_unharmed(tmp_path_factory, place, flip):
    body = io.BytesIO()
    np.savez_compressed(body, x=IMAGES, y=LABELS)
    damaged = bytearray(body.getvalue())
    damaged[place % len(damaged)] ^= flip
    try:
        assert_holds(load(write(tmp_path_factory.mktemp("set"), {"set.npz": damaged})))
    except UserError as error:
        assert "set.npz" in str(error)


def test_npz_splits_in_two_files(tmp_path):
    np.savez(tmp_path / "train.npz", x_train=IMAGES, y_train=LABELS)
    np.savez(tmp_path / "test.npz", x_test=IMAGES[4:], y_test=[26, 1])
    splits = load(tmp_path)
    assert_holds(splits)
    assert splits.test_labels.tolist() == [26, 1]


@pytest.mark.parametrize(
    "names",
    [
        "k49-train-imgs.npz k49-train-labels.npz k49-test-imgs.npz k49-test-labels.npz",
        "X_train.npy y_train.npy X_test.npy y_test.npy",
        "xtrain.npy ytrain.npy xtest.npy ytest.npy",
        "train/images.npy train/labels.npy val/images.npy val/labels.npy",
        "trainImages6.npy trainLabels6.csv testImages2.npy testLabels2.csv",
        "train.csv train_labels.csv test.csv test_labels.txt",
    ],
)
def test_images_and_labels_in_separate_files(tmp_path, names):
    files = [tmp_path / name for name in names.split()]
    for file, array in zip(files, [IMAGES, LABELS, IMAGES[4:], [26, 1]], strict=True):
        file.parent.mkdir(exist_ok=True)
        if file.suffix in (".csv", ".txt"):
            np.savetxt(file, np.reshape(array, (len(array), -1)), "%d", ",")
        else:
            (np.savez if file.suffix == ".npz" else np.save)(file, array)
    for path in (tmp_path, files[0], files[1]):
        splits = load(path)
        assert_holds(splits)
        assert np.array_equal(splits.test_images[:, 0], IMAGES[4:])
        assert splits.test_labels.tolist() == [26, 1]
        assert "Left out" not in splits.note


def test_labels_that_pandas_saved_beside_the_images(tmp_path):
    np.save(tmp_path / "digits.npy", IMAGES)
    write(tmp_path, {"labels.csv": ",0\n" + "".join(f"{i},{y}\n" for i, y in enumerate(LABELS))})
    assert_holds(load(tmp_path / "digits.npy"))
    (tmp_path / "labels.csv").unlink()
    with pytest.raises(UserError, match=r"digits\.npy has samples and no labels"):
        load(tmp_path)


def test_unused_arrays_and_files_are_named(tmp_path):
    arrays = {"x": IMAGES, "y": LABELS, "x_test": IMAGES, "x_val": IMAGES[:2], "y_val": [1, 4]}
    splits = npz(tmp_path, **arrays, names=np.array([None]))
    assert splits.test_labels.tolist() == [1, 4]
    assert splits.note == "The array x_val is the test split. Arrays left out: x_test, names."
    write(tmp_path, {"set_test.csv": table(), "other.csv": table()})
    assert load(tmp_path / "set.npz").note.endswith("Left out: set_test.csv.")


def test_arrays_and_groups_by_the_users_names(tmp_path):
    np.savez(tmp_path / "set.npz", scans=IMAGES, digit=LABELS, writer=list("aabbcd"))
    with pytest.raises(UserError, match=r"It has: scans, digit, writer.*data_array"):
        load(tmp_path)
    options = {"data_array": "scans", "label_column": "digit", "group_column": "writer"}
    assert_holds(load(tmp_path, **options))
    assert groups_of(OwnData(**options).load(tmp_path)) == list("aabbcd")
    np.savez(tmp_path / "set.npz", x=IMAGES, y=LABELS, groups=LABELS + 1)
    assert groups_of(OwnData().load(tmp_path)) == list(map(str, LABELS + 1))


@pytest.mark.parametrize(
    ("stored", "read", "expected"),
    [
        (COLOUR.reshape(6, -1), {"shape": (3, 5, 6)}, COLOUR),
        (COLOUR.transpose(0, 2, 3, 1).reshape(6, -1), {"shape": (5, 6, 3)}, COLOUR),
        (COLOUR[..., :3].transpose(0, 2, 3, 1)[:, :3], {"channels": "last"}, COLOUR[:, :, :3, :3]),
        (IMAGES[:, :5].swapaxes(1, 2), {"transpose": True}, IMAGES[:, :5]),
        (IMAGES / 127.5 - 1, {"pixel_range": (-1, 1)}, IMAGES),
        (IMAGES.astype(np.uint16) * 257, {}, IMAGES),
        (
            np.arange(6.0)[:, None, None] * np.full((4, 4), 51),
            {"resize": (2, 3)},
            np.arange(6)[:, None, None] * np.full((2, 3), 51),
        ),
    ],
)
def test_users_say_how_images_are_stored(tmp_path, stored, read, expected):
    assert_holds(npz(tmp_path, read, x=stored, y=LABELS), expected)


def test_a_shape_never_scrambles_images_that_have_one(tmp_path):
    with pytest.raises(UserError, match="would scramble them"):
        npz(tmp_path, {"shape": (5, 6, 3)}, x=COLOUR, y=LABELS)


def test_an_option_without_effect_is_refused(tmp_path):
    with pytest.raises(UserError, match="class_level does not apply"):
        npz(tmp_path, {"class_level": 2}, x=IMAGES, y=LABELS)


def test_a_large_set_is_read_in_little_memory(tmp_path):
    count = 70  # of a million values each
    levels = np.arange(100, 100 + count, dtype=np.uint8)
    images = np.broadcast_to(levels[:, None, None], (count, 1000, 1000))
    np.savez(tmp_path / "big.npz", x=images, y=levels)
    tracemalloc.start()
    try:
        batches = OwnData().load(tmp_path).train
        seen = [(batch.data.max(), batch.data.min(), *batch.labels) for batch in batches]
        assert tracemalloc.get_traced_memory()[1] < 8_000_000
    finally:
        tracemalloc.stop()
    assert seen == [(level,) * 3 for level in levels]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ({"shape": "5x6", "resize": 8}, ((5, 6), (8, 8))),
        ({"shape": 30, "resize": "4 × 8"}, ((30,), (4, 8))),
        ({"shape": [5, 6], "resize": [4, 8]}, ((5, 6), (4, 8))),
    ],
)
def test_sizes_as_users_type_them(typed, expected):
    reader = TypeAdapter(OwnData).validate_python(typed)
    assert (reader.shape, reader.resize) == expected


def test_counts_over_time_are_spike_data(tmp_path, monkeypatch):
    monkeypatch.setattr("bench_plugins.datasets.arrays.BLOCK_VALUES", 4 * 120)
    counts = np.random.default_rng(0).integers(0, 4, (6, 5, 2, 3, 4), np.uint8)
    np.savez(tmp_path / "set.npz", x=counts, y=LABELS, notes=[0])
    splits = OwnData(window_ms=50).load(tmp_path)
    batches = list(splits.train)
    frames = concatenate([batch.data for batch in batches])
    assert np.array_equal(frames.values, counts)
    assert frames.window_ms == 50
    assert [label for batch in batches for label in batch.labels] == LABELS.tolist()
    assert "Arrays left out: notes." in splits.note
