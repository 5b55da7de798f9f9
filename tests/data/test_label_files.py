import pytest

from bench_core.sdk import UserError
from bench_plugins.datasets.own.reader import OwnData
from tests.data.samples import IMAGES, LABELS, assert_holds, groups_of, load, write, write_pictures


def listed(header, row, labels=LABELS):
    """A label file for the pictures 9.png, 10.png and so on."""
    rows = [row.format(n=9 + i, y=label, i=i) for i, label in enumerate(labels)]
    return "\n".join([header, *rows]) + "\n"


PLAIN = listed("filename,label", "{n}.png,{y}")


@pytest.fixture
def folder(tmp_path):
    return write_pictures(tmp_path, labels=["images"] * 6)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("labels.csv", PLAIN),
        (
            "labels.csv",
            "\ufeffMy pictures;\r\n\r\n" + PLAIN.replace(",", ";").replace("\n", "\r\n"),
        ),
        ("labels.csv", listed("", "{n}.png, {y}")),
        ("train.csv", listed("id,species", "{n},{y}")),
        ("index.csv", listed(",breed,file", "{i},{y},images/{n}.png")),
        ("meta.tsv", listed("Width\tClass ID\tPath", "6\t{y}\tC:\\old\\images\\{n}.png")),
        ("train.txt", listed("", "./images/{n}.png {y}")),
    ],
)
def test_label_files_as_people_write_them(folder, name, text):
    assert_holds(load(write(folder, {name: text})))


def test_the_label_file_stands_for_its_folder(folder):
    write(folder, {"labels.csv": PLAIN, "old.csv": listed("file,label", "{n}.png,x{y}")})
    with pytest.raises(UserError, match=r"gives 9\.png two labels"):
        load(folder)
    assert_holds(load(folder / "labels.csv"))
    assert_holds(load(folder, label_file="labels.csv"))


def test_a_table_for_each_split_with_the_same_file_names(tmp_path):
    write_pictures(tmp_path, labels=["train"] * 6)
    write_pictures(tmp_path, IMAGES[4:], ["test"] * 2)
    test = listed("id,label", "{n},{y}", [26, 1])
    write(tmp_path, {"train.csv": listed("id,label", "{n},{y}"), "sample_submission.csv": test})
    splits = load(tmp_path)
    assert splits.test_images is None
    assert splits.note == "Left out: sample_submission.csv, test/."
    splits = load(write(tmp_path, {"test.csv": test}))
    assert_holds(splits)
    assert (splits.test_images[:, 0] == IMAGES[4:]).all()
    assert splits.test_labels.tolist() == [26, 1]


def test_columns_of_splits_and_groups(folder):
    labels = [f"{y},{split}" for y, split in zip(LABELS, ["Train", "test"] * 3, strict=True)]
    write(folder, {"labels.csv": listed("file,label,split,group", "{n}.png,{y},g{i}", labels)})
    assert_holds(load(folder), IMAGES[::2], LABELS[::2])
    assert (load(folder).test_images[:, 0] == IMAGES[1::2]).all()
    assert groups_of(OwnData().load(folder)) == ["g0", "g2", "g4"]


def test_users_name_the_label_column(folder):
    write(folder, {"labels.csv": listed("file,age,dx", "{n}.png,5{i},{y}")})
    with pytest.raises(UserError, match=r"it has age, dx.*label_column"):
        load(folder)
    splits = load(folder, label_column="dx")
    assert_holds(splits)
    assert splits.note == "Columns of labels.csv left out: age."


def test_a_picture_without_a_row_is_named(folder):
    splits = load(write(folder, {"labels.csv": PLAIN.replace("14.png,26\n", "")}))
    assert_holds(splits, IMAGES[:5], LABELS[:5])
    assert splits.note == "Left out: images/14.png."


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN + "99.png,4\n", r"names '99\.png', but there is no such file"),
        ("99.png,4\n" + PLAIN.partition("\n")[2], r"names '99\.png'"),
        (PLAIN.replace("10.png,1", "10.png,"), r"10\.png has no label"),
        (PLAIN.replace(",26", ",é").encode("cp1252"), "CSV UTF-8"),
        ("", "no labels.*labels.csv"),
    ],
    ids=range(5),
)
def test_a_bad_label_file_names_the_cause(folder, text, message):
    with pytest.raises(UserError, match=message):
        load(write(folder, {"labels.csv": text}))


@pytest.mark.parametrize(
    "text", [listed("file,camera", "{n}.png,c{i}"), listed("file,label", "{n}.png,{y}", "ab")]
)
def test_other_lists_do_not_replace_class_folders(tmp_path, text):
    splits = load(write(write_pictures(tmp_path), {"list.csv": text}))
    assert_holds(splits)
    assert splits.note == "Left out: list.csv."


def test_a_table_of_names_and_splits_is_asked_for_its_labels(tmp_path):
    write_pictures(tmp_path / "images", labels=["all"] * 6)
    rows = "".join(f"{number}.png,train\n" for number in range(9, 15))
    write(tmp_path, {"labels.csv": "filename,split\n" + rows})
    with pytest.raises(UserError, match="no column of labels"):
        load(tmp_path, label_file="labels.csv")
