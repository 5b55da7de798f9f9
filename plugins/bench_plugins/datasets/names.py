"""Finds out what the name of a file, folder or array says about its split and its content."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

# The words of trainingSet, X_train and TRAIN-IMAGES. A size such as 28x28 is one word.
WORD = re.compile(r"t10k|idx\d|\d+(?:x\d+)*|[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+")
SPLITS = {
    "train": ("train", "training", "trainval", "trn"),
    "test": ("test", "testing", "t10k", "tst", "holdout"),
    "validation": ("val", "valid", "validation", "dev", "eval", "evaluation"),
}
CONTENTS = {
    "labels": ("y", "label", "labels", "target", "targets", "lbl", "lbls"),
    "groups": ("group", "groups"),
    "samples": ("x", "image", "images", "img", "imgs", "data", "features", "inputs", "frames"),
}
SPLIT_WORDS = tuple(chain(*SPLITS.values()))
CONTENT_WORDS = (*chain(*CONTENTS.values()), "set", "split")  # The last two mean nothing.
KNOWN_WORDS = frozenset(SPLIT_WORDS + CONTENT_WORDS)
# Words that are written without a gap, such as xtrain and testlabels.
JOINED_WORDS = re.compile(f"([xy])?({'|'.join(SPLIT_WORDS)})({'|'.join(CONTENT_WORDS)})?")


@dataclass(frozen=True)
class Name:
    """The parts of a name. `mnist_train_labels` has the split "train" and the content "labels"."""

    split: str | None  # a key of SPLITS
    content: str | None  # a key of CONTENTS
    rest: tuple[str, ...]  # the other words, which tell one data set from another


@lru_cache(maxsize=4096)
def parse(name: str) -> Name:
    """Takes a name without its suffix apart."""
    words: list[str] = []
    for word in map(str.lower, WORD.findall(name)):
        match = JOINED_WORDS.fullmatch(word)
        words += filter(None, match.groups()) if match else [word]
    splits, contents = _meanings(words, SPLITS), _meanings(words, CONTENTS)
    if "train" in splits and "test" in splits:  # such as train_test_split
        splits = []
    return Name(
        split=splits[0] if splits else None,
        content=contents[0] if contents else None,
        rest=tuple(word for word in words if word not in KNOWN_WORDS),
    )


def _meanings(words: list[str], synonyms: dict[str, tuple[str, ...]]) -> list[str]:
    present = set(words)
    return [meaning for meaning in synonyms if not present.isdisjoint(synonyms[meaning])]


def splits_to_test_on(test_split: str) -> tuple[str, ...]:
    """Returns the splits that may be tested on under this option, in order of preference."""
    choices = {"test": ("test", "validation"), "validation": ("validation",), "none": ()}
    return choices[test_split]
