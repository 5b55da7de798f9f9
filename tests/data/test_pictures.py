import numpy as np
import pytest
from PIL import Image

from bench_core.sdk import UserError
from tests.data.samples import GLYPH, IMAGES, assert_holds, load, write, write_pictures


@pytest.mark.parametrize("suffix", [".png", ".PNG", ".bmp", ".gif", ".tif", ".pgm"])
def test_formats_give_the_same_array(tmp_path, suffix):
    splits = load(write_pictures(tmp_path, suffix=suffix))
    assert_holds(splits)
    assert splits.test_images is None


def test_litter_shifts_no_label(tmp_path):
    write_pictures(tmp_path)
    for folder in (tmp_path, tmp_path / "1"):
        write(folder, {".DS_Store": "x", "Thumbs.db": "x", "._9.png": "x", "README.txt": "x"})
        write_pictures(folder / ".ipynb_checkpoints")
    write_pictures(tmp_path / "__MACOSX")
    (tmp_path / "0").mkdir()
    splits = load(tmp_path)
    assert_holds(splits)
    assert "not images: 1, such as README.txt" in splits.note


@pytest.mark.parametrize("test", ["test", "Testing", "val"])
def test_a_class_absent_from_the_test_split(tmp_path, test):
    labels = ["ant", "ant", "bee", "bee", "cow", "cow"]
    write_pictures(tmp_path / "train", labels=labels)
    write_pictures(tmp_path / test, IMAGES[4:], labels[4:])
    splits = load(tmp_path)
    assert_holds(splits, labels=labels)
    assert splits.test_labels.tolist() == ["cow", "cow"]
    assert np.array_equal(splits.test_images[:, 0], IMAGES[4:])


def test_a_class_may_be_called_train(tmp_path):
    labels = ["car", "test", "train"] * 2
    assert_holds(load(write_pictures(tmp_path, labels=labels)), labels=labels)


@pytest.mark.parametrize(
    "folders",
    [
        ["train", "test"],
        ["training_set/cat", "training_set/dog", "test_set/cat", "test_set/dog"],
        ["seg_train/seg_train/sea", "seg_test/seg_test/sea", "seg_pred/seg_pred"],
    ],
)
def test_splits_are_not_taken_for_classes(tmp_path, folders):
    write_pictures(tmp_path, IMAGES[: len(folders)], folders)
    with pytest.raises(UserError, match="look like splits, not classes"):
        load(tmp_path)


def test_a_wrapping_folder_is_entered(tmp_path):
    write_pictures(tmp_path / "unzipped")
    assert_holds(load(tmp_path))


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "LA", "P", "16 bits", "alpha", "exif"])
def test_one_grey_picture_stored_otherwise(tmp_path, mode):
    file = write_pictures(tmp_path) / "1" / "9.png"
    if mode == "16 bits":
        Image.fromarray(GLYPH.astype(np.uint16) * 257).save(file)
    elif mode == "alpha":
        Image.fromarray(np.dstack([np.full_like(GLYPH, 255), GLYPH])).save(file)
    elif mode == "exif":
        exif = Image.Exif()
        exif[0x0112] = 6  # to be shown a quarter turn clockwise
        Image.fromarray(np.rot90(GLYPH)).save(file, exif=exif)
    else:
        Image.fromarray(GLYPH).convert(mode).save(file)
    assert_holds(load(tmp_path))


def test_grey_beside_colour_gets_three_channels(tmp_path):
    colour = np.repeat(IMAGES[:, :5, :, None], 3, axis=3)
    colour[3, 1, 2] = 9, 99, 199
    write_pictures(tmp_path, [colour[i] if i == 3 else IMAGES[i, :5] for i in range(6)])
    assert_holds(load(tmp_path), colour.transpose(0, 3, 1, 2))


def test_faults_name_the_file(tmp_path):
    file = write_pictures(tmp_path) / "4" / "bad.png"
    for content in (b"<html>", (tmp_path / "1" / "9.png").read_bytes()[:50]):
        file.write_bytes(content)
        with pytest.raises(UserError, match=r"bad\.png cannot be read"):
            load(tmp_path)
    Image.new("L", (7, 5)).save(file)
    with pytest.raises(UserError, match=r"bad\.png is 7 × 5.*6 × 6"):
        load(tmp_path)


def test_a_large_picture_is_refused_from_its_header(tmp_path):
    write(write_pictures(tmp_path) / "1", {"0.pgm": b"P5 4000 3000 255 "})
    with pytest.raises(UserError, match="12,000,000 values an image"):
        load(tmp_path)


def test_black_ink_on_transparency_is_refused(tmp_path):
    write_pictures(tmp_path, np.stack([0 * IMAGES, IMAGES], axis=3))
    with pytest.raises(UserError, match="transparent"):
        load(tmp_path)
