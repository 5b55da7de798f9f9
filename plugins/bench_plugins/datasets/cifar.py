"""CIFAR-10 and CIFAR-100 (Krizhevsky 2009), from the pickles that torchvision also fetches."""

from pathlib import Path
from typing import Any

import numpy as np

from bench_core.sdk import Array, Batch, BatchedSplits, UserError
from bench_plugins.datasets.fetching.download import Remote
from bench_plugins.datasets.fetching.members import members
from bench_plugins.datasets.fetching.published import Published
from bench_plugins.datasets.formats.pickles import read_pickle

FOLDER = "https://www.cs.toronto.edu/~kriz/"
SHAPE = (3, 32, 32)


class Cifar(Published):
    """50,000 and 10,000 colour photographs of 32 × 32 pixels. The labels are the class names."""

    folder: str  # what the archive unpacks to
    train_files: tuple[str, ...]
    test_file: str
    names_file: str
    labels_key: bytes
    names_key: bytes

    @property
    def files(self) -> tuple[str, ...]:
        return (*self.train_files, self.test_file, self.names_file)

    def unpacked(self, location: Path) -> list[Path]:
        for folder in (location / self.folder, location):
            if all((folder / name).is_file() for name in self.files):
                return [folder]
        return []

    def read(self, sources: list[Path]) -> BatchedSplits:
        (source,) = sources
        pickles = {
            file.name: read_pickle(file, content)
            for file, content in members(source, "*")
            if file.name in self.files
        }
        try:
            names = np.array(pickles[self.names_file][self.names_key]).astype(str)
            train = [self._batch(pickles[name], names) for name in self.train_files]
            return BatchedSplits(train, [self._batch(pickles[self.test_file], names)])
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise UserError(
                f"{source} is not laid out like {self.name}. Get it with: "
                f"bench data fetch {self.name}"
            ) from error

    def _batch(self, content: dict[bytes, Any], names: Array) -> Batch:
        labels = names[content[self.labels_key]]
        return Batch(content[b"data"].as_uint8().reshape(len(labels), *SHAPE), labels)


class Cifar10(Cifar):
    """CIFAR-10, with ten classes of animals and vehicles."""

    name = "cifar10"
    remotes = (
        Remote.in_folder(FOLDER, "cifar-10-python.tar.gz", "md5:c58f30108f718f92721af3b95e74349a"),
    )
    folder = "cifar-10-batches-py"
    train_files = tuple(f"data_batch_{number}" for number in range(1, 6))
    test_file, names_file = "test_batch", "batches.meta"
    labels_key, names_key = b"labels", b"label_names"


class Cifar100(Cifar):
    """CIFAR-100, labelled with its 100 fine classes."""

    name = "cifar100"
    remotes = (
        Remote.in_folder(FOLDER, "cifar-100-python.tar.gz", "md5:eb9058c3a382ffc7106e4002c42a8d85"),
    )
    folder = "cifar-100-python"
    train_files = ("train",)
    test_file, names_file = "test", "meta"
    labels_key, names_key = b"fine_labels", b"fine_label_names"
