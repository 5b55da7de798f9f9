"""Finds the splits and classes of a data set that has a file for each sample, from its folders."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from bench_core.sdk import UserError
from bench_plugins.datasets.files import some_of
from bench_plugins.datasets.names import parse, splits_to_test_on
from bench_plugins.datasets.options import ReadOptions
from bench_plugins.datasets.splits import Sample

# The files of each folder. A key lists the folders that lead to it, from the outermost.
Tree = dict[tuple[str, ...], list[Path]]


class Listing(NamedTuple):
    """The samples of each split, and what had to be assumed to find them."""

    train: list[Sample]
    test: list[Sample] | None = None
    notes: tuple[str, ...] = ()

    @property
    def splits(self) -> list[list[Sample]]:
        return [self.train] if self.test is None else [self.train, self.test]

    @property
    def files(self) -> set[Path]:
        return {sample.file for split in self.splits for sample in split}


class NoClassesError(UserError):
    """Files are not in a folder for each class."""


def find_samples(root: Path, files: Sequence[Path], options: ReadOptions) -> Listing:
    """Labels the files below `root` by their class folders, which may lie in split folders."""
    by_parent = defaultdict(list)
    for file in files:
        by_parent[file.parent].append(file)
    tree = {parent.relative_to(root).parts: inside for parent, inside in by_parent.items()}
    tree = _unwrapped(tree)
    splits = _split_folders(tree)
    if not splits:
        return Listing(_labelled(root, tree, options))
    train_folder = _folder_of("train", root, splits)
    assert train_folder is not None
    train = _labelled(root, _unwrapped(splits[train_folder]), options)
    classes = {str(sample.label).casefold() for sample in train}
    notes = []
    for split in splits_to_test_on(options.test_split):
        if folder := _folder_of(split, root, splits):
            inside = _unwrapped(splits[folder], classes)
            if any(inside):
                if split != "test":
                    notes.append(f"The folder {folder} is the test split.")
                return Listing(train, _labelled(root, inside, options), tuple(notes))
            notes.append(f"The folder {folder} has no class folders, so it is not used.")
    return Listing(train, None, tuple(notes))


def _children(tree: Tree, level: int = 0) -> dict[str, Tree]:
    """Divides a tree by its folders at one level, and takes that level out."""
    children: dict[str, Tree] = defaultdict(dict)
    for folders, files in tree.items():
        if len(folders) > level:
            children[folders[level]][folders[:level] + folders[level + 1 :]] = files
    return dict(children)


def _unwrapped(tree: Tree, classes: Collection[str] = ()) -> Tree:
    """Skips outer folders that hold everything, as in archives, unless they name a class."""
    while len(children := _children(tree)) == 1:
        [(name, inside)] = children.items()
        if name.casefold() in classes:
            break
        tree = inside
    return tree


def _split_folders(tree: Tree) -> dict[str, Tree]:
    """Returns the split folders by name, if the tree has train/cat or else cat/train."""
    outer, inner = _children(tree), _children(tree, level=1)
    for name, inside in outer.items():
        # A class may be called "train", but then it has no classes inside it.
        if parse(name).split == "train" and _children(_unwrapped(inside)):
            return outer
    splits = [parse(name).split for name in inner]
    return inner if "train" in splits and None not in splits else {}


def _folder_of(split: str, root: Path, folders: Collection[str]) -> str | None:
    names = [name for name in folders if parse(name).split == split]
    fewest = min((len(parse(name).rest) for name in names), default=0)
    names = [name for name in names if len(parse(name).rest) == fewest]  # train, not train_old
    if len(names) > 1:
        raise UserError(
            f"{root} has several folders for the {split} split: {some_of(names)}. Keep one there."
        )
    return names[0] if names else None


def _labelled(root: Path, tree: Tree, options: ReadOptions) -> list[Sample]:
    if options.class_level is None:
        _refuse_parents_as_classes(root, tree)
    level = options.class_level or 1
    samples = [
        Sample(file, folders[level - 1])
        for folders, files in tree.items()
        if len(folders) >= level
        for file in files
    ]
    if not samples and options.class_level:
        raise UserError(f"{root} has no class folders at level {level}.")
    if not samples:
        example = next(iter(tree.values()))[0]
        raise NoClassesError(
            f"{example} and the files beside it have no labels. Put them in a folder for each "
            "class, or add a labels.csv with the columns filename and label."
        )
    return samples


def _refuse_parents_as_classes(root: Path, tree: Tree) -> None:
    """Refuses a folder that could be a class, but also a split or a parent of classes."""
    children = _children(tree)
    has_train = any(parse(name).split == "train" for name in children)
    for name, inside in children.items():
        if parse(name).split == "test" and not parse(name).rest and not has_train:
            raise NoClassesError(
                f"{root}: {name} could be a split or a class. Move the classes into a folder "
                "named train, or say that it is a class with --read class_level=1."
            )
        below = _children(inside)
        if len(below) > 1 and () not in inside:
            raise NoClassesError(
                f"{root}: the classes could be folders such as {name}, or the folders inside it "
                f"({some_of(below)}). Say which with --read class_level=1 or "
                "--read class_level=2, or give the path of the folder that holds the classes."
            )
