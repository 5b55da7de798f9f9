import csv
import gzip
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench_core.sdk import UserError
from bench_plugins.datasets import limits
from bench_plugins.datasets.own.reader import OwnData
from tests.data.samples import IMAGES, LABELS, assert_holds, groups_of, load, table, write

HEADED = table(header="label")
LINES = HEADED.splitlines()


def read(folder, content, name="set.csv", **options):
    return load(write(folder, {name: content}) / name, **options)


def each_line(change, text=HEADED):
    return "".join(change(number, line) + "\n" for number, line in enumerate(text.splitlines()))


@pytest.mark.parametrize("header", [None, "Label", "animal"])
@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize(
    ("sep", "cell"),
    [
        (",", str),
        (", ", lambda value: f"{value / 255:.4f}"),
        (";", lambda value: f"{value / 255:.6f}".replace(".", ",")),
        ("\t", lambda value: f"{value:.18e}"),
    ],
)
def test_dialects_give_the_same_data(tmp_path, header, first, sep, cell):
    for labels in (LABELS, ["big cat", "#1", "NA", "NA", "=é", "3"]):
        text = table(labels=labels, sep=sep, first=first, header=header, cell=cell)
        assert_holds(read(tmp_path, text), labels=labels)


SAVED = {
    "bom and crlf": "\ufeff" + HEADED.replace("\n", "\r\n"),
    "bom without a header": "\ufeff" + table(),
    "comma and space": table(sep=", "),
    "spaces around commas": table(sep=" , "),
    "old mac": HEADED.replace("\n", "\r"),
    "no last newline": HEADED.rstrip(),
    "excel's sep": "sep=;\n" + HEADED.replace(",", ";"),
    "title": "My digits, March" + "," * 35 + "\n\n" + HEADED,
    "title without a header": "My digits\n" + table(),
    "units": "\n".join([LINES[0], ",level" * 36, *LINES[1:]]),
    "empty rows": each_line(lambda _, line: line + "\n" + "," * 36),
    "spare columns": each_line(lambda _, line: f",{line},,"),
    "spare columns without a header": each_line(lambda _, line: f"{line},", table()),
    "all quoted": each_line(lambda _, line: '"' + line.replace(",", '","') + '"'),
    "pandas index": each_line(lambda number, line: f"{number or ''},{line}"),
    "pandas names": ",".join(map(str, range(37))) + "\n" + table(),
    "pandas names after a label named 0": ",".join(map(str, [0, *range(36)])) + "\n" + table(),
    "pandas names read back": ",".join(map(str, [0, 0.1, *range(1, 36)])) + "\n" + table(),
    "pandas names and label": HEADED.replace("pixel", ""),
    "savetxt": "# " + HEADED + "# the end\n",
    "another column": each_line(lambda number, line: f"{line},{'a.png' if number else 'file'}"),
    "columns reordered": each_line(lambda _, line: ",".join(np.roll(line.split(",")[::-1], 9))),
    "float labels": table(labels=LABELS.astype(float)),
}


@pytest.mark.parametrize("how", SAVED)
def test_as_programs_save_it(tmp_path, how):
    assert_holds(read(tmp_path, SAVED[how]))


def test_commas_between_spaces_are_no_delimiters(tmp_path):
    shares = table(sep=" ", cell=lambda value: f"{value / 255:.5f}".replace(".", ","))
    assert_holds(read(tmp_path, shares))
    labels = ["a,b"] * 3 + ["c"] * 3
    assert_holds(read(tmp_path, table(labels=labels, sep=" ")), labels=labels)


def test_gzipped(tmp_path):
    assert_holds(read(tmp_path, gzip.compress(HEADED.encode()), "SET.CSV.GZ"))


@pytest.mark.parametrize("first", [True, False])
def test_class_numbers_are_told_from_a_busy_corner(tmp_path, first):
    images = np.random.default_rng(0).integers(0, 256, (20, 3, 3))
    labels = np.arange(20) % 4
    splits = read(tmp_path, table(images, labels, first=first))
    assert_holds(splits, images, labels)
    assert f"The {'first' if first else 'last'} column" in splits.note


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (table(IMAGES[:, 1:4, 1:4]), "first column or the last.*header"),
        (HEADED.replace("250", "n/a"), "line 2, column 10: 'n/a'"),
        (HEADED.replace("243", ""), "line 3, column 10: ''"),
        (HEADED.replace("250", '"0,5"'), "line 2, column 10: '0,5'"),
        (table().replace(",0\n", ",x\n", 1), "image 1: 'x' is not a pixel"),
        (HEADED + "1,2,3\n", "line 8 does not have 37 cells.* 3"),
        (HEADED + LINES[1] + ",9\n", "line 8 does not have 37 cells.* 38"),
        (HEADED + LINES[1][1:], "sample 7 has no label"),
        (HEADED + "Total" + ",900" * 36, "image 7 of 7 has a pixel of 900"),
        (HEADED.replace("\n1,", '\n"two\nlines",'), "line 2 has an open quote"),
        (HEADED.replace(",pixel35", ""), "the header has 36"),
        (table(IMAGES[:, 1:]), "31 columns"),
        (each_line(lambda _, line: line.partition(",")[2]), "no label"),
        (LINES[0], "no row of pixels"),
        ("", "no row of pixels"),
        (HEADED.encode("utf-16"), "CSV UTF-8"),
        ((table() * 40 + table(labels="éééééé")).encode("cp1252"), "CSV UTF-8"),
    ],
    ids=range(17),
)
def test_a_bad_table_names_the_cause(tmp_path, content, message):
    with pytest.raises(UserError, match=rf"set\.csv.*{message}"):
        read(tmp_path, content)


@pytest.mark.parametrize(
    "limit", ["SAMPLES", "IMAGE_VALUES", "BYTES", "TEXT_BYTES", "LINE_CHARACTERS"]
)
def test_limits(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, f"MAX_{limit}", 5)
    with pytest.raises(UserError, match="limit"):
        read(tmp_path, HEADED)


def test_a_pair_by_folder_or_by_training_file(tmp_path):
    write(tmp_path, {"my_train.csv": HEADED, "my_test.csv": table(IMAGES[4:], [26, 1], header="y")})
    for path in (tmp_path, tmp_path / "my_train.csv"):
        splits = load(path)
        assert_holds(splits)
        assert splits.test_labels.tolist() == [26, 1]
        assert "my_test.csv" in splits.note


def test_an_unlabelled_test_file_is_left_out(tmp_path):
    unlabelled = each_line(lambda _, line: line.partition(",")[2])
    splits = load(write(tmp_path, {"train.csv": HEADED, "test.csv": unlabelled}))
    assert splits.test_images is None
    assert "test.csv has no labels" in splits.note


def test_paths_that_hold_no_one_data_set(tmp_path):
    with pytest.raises(UserError, match="holds no data set"):
        load(tmp_path)
    write(tmp_path, {"a.csv": HEADED, "b.csv": HEADED, "c.xlsx": ""})
    with pytest.raises(UserError, match=r"several data files: a\.csv, b\.csv"):
        load(tmp_path)
    with pytest.raises(UserError, match=r"c\.xlsx is not in a format.*Save the sheet as 'CSV"):
        load(tmp_path / "c.xlsx")


@pytest.mark.parametrize(
    ("name", "transposed"),
    [
        ("mnist_train", False),
        ("mnist_background_images_train", True),
        ("mnist_background_random_train", True),
        ("mnist_all_rotation_normalized_float_train_valid", False),
    ],
)
def test_amat_comes_upright(tmp_path, name, transposed):
    stored = IMAGES.swapaxes(1, 2) if transposed else IMAGES
    labels = [f"{label:.7e}" for label in LABELS]
    text = "#sizes: 36 1 0 0\n" + table(
        stored, labels, "   ", False, cell=lambda v: f"{v / 255:.7e}"
    )
    test = name.removesuffix("_valid").replace("train", "test")
    splits = load(write(tmp_path, {f"{name}.amat": text, f"{test}.amat": text}))
    assert_holds(splits)
    assert np.array_equal(splits.test_images, splits.train_images)


@given(st.text("aΩ1 #,;|\"'\\=", max_size=8), st.sampled_from(",;\t"), st.booleans())
def test_any_text_label_survives(tmp_path_factory, text, delimiter, first):
    labels = [f"{text.lstrip()}x", "other"] * 3
    rows = [["label", *(f"p{i}" for i in range(36))]]
    rows += [[label, *image.ravel()] for label, image in zip(labels, IMAGES, strict=True)]
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows(r if first else r[1:] + r[:1] for r in rows)
    assert_holds(read(tmp_path_factory.mktemp("set"), out.getvalue()), labels=labels)


@given(st.integers(0, len(HEADED)), st.integers(0, 30), st.text(',;\n"# x.-1\0', max_size=3))
def test_any_edit_is_read_or_refused_by_name(tmp_path_factory, place, cut, text):
    try:
        splits = read(tmp_path_factory.mktemp("set"), HEADED[:place] + text + HEADED[place + cut :])
    except UserError as error:
        assert "set.csv" in str(error)
    else:
        assert splits.train_images.shape == (len(splits.train_labels), 1, 6, 6)


@pytest.mark.parametrize(
    ("train", "test", "others"),
    [
        ("digits_train_60.csv", "digits_test_10.csv", []),
        ("digits.train.csv", "digits.test.csv", []),
        ("DigitsTrain.csv", "DigitsTest.csv", []),
        ("training_set.csv", "validation_set.csv", []),
        ("train.csv", "test.csv", ["val.csv"]),
        ("fold1_train.csv", "fold1_test.csv", ["fold2_train.csv", "fold2_test.csv"]),
    ],
)
def test_partners_under_their_usual_names(tmp_path, train, test, others):
    write(tmp_path, {test: table(IMAGES[4:], [26, 1])} | dict.fromkeys(others, HEADED))
    splits = read(tmp_path, HEADED, train)
    assert splits.test_labels.tolist() == [26, 1]
    assert f"The test split is {test}." in splits.note
    assert ("Left out: val.csv." in splits.note) == ("val.csv" in others)


def test_a_small_partner_shows_its_label_by_the_classes_of_training(tmp_path):
    images, labels = np.random.default_rng(0).integers(0, 256, (20, 3, 3)), np.arange(20) % 4
    write(tmp_path, {"train.csv": table(images, labels), "test.csv": table(images[:3], labels[:3])})
    assert load(tmp_path).test_labels.tolist() == [0, 1, 2]


def test_another_folds_test_file_is_no_partner(tmp_path):
    write(tmp_path, dict.fromkeys(["fold2_train.csv", "fold2_test.csv"], HEADED))
    assert read(tmp_path, HEADED, "fold1_train.csv").test_images is None


def test_users_choose_the_test_split(tmp_path):
    write(tmp_path, {"train.csv": HEADED, "test.csv": HEADED})
    assert load(tmp_path, test_split="none").test_images is None
    with pytest.raises(UserError, match="no validation split"):
        load(tmp_path, test_split="validation")
    write(tmp_path, {"val.csv": table(IMAGES[4:], [26, 1])})
    assert load(tmp_path, test_split="validation").test_labels.tolist() == [26, 1]


def test_emnist_comes_upright(tmp_path):
    stored, name = table(IMAGES.swapaxes(1, 2)), "emnist-letters-train.csv"
    assert_holds(read(tmp_path, stored, name))
    assert_holds(read(tmp_path, table(), name, transpose=False))


def test_users_name_the_label_the_group_and_the_shape(tmp_path):
    text = table(IMAGES[:, :5], header="class")
    text = each_line(lambda i, line: f"{line},{i % 2},w{i // 3}", text)
    text = text.replace(",0,w0\n", ",label,writer\n", 1)
    with pytest.raises(UserError, match="label could be class or label"):
        read(tmp_path, text)
    for label in ("Class", 1):
        options = {"label_column": label, "group_column": "writer", "shape": (5, 6)}
        splits = read(tmp_path, text, **options)
        assert_holds(splits, IMAGES[:, :5])
        assert splits.note == "Columns of set.csv left out: label."
    assert groups_of(OwnData(**options).load(tmp_path)) == ["w0", "w0", "w1", "w1", "w1", "w2"]
    with pytest.raises(UserError, match="no single column 'kind'"):
        read(tmp_path, text, label_column="kind")


def test_a_long_table_is_read_in_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr("bench_plugins.datasets.formats.rows.BLOCK_VALUES", 2 * 37)
    assert_holds(read(tmp_path, HEADED))
    splits = read(tmp_path, HEADED + "4" + ",127.5" * 36)
    assert np.allclose(splits.train_images[:, 0], [*IMAGES / 255, np.full((6, 6), 0.5)])
