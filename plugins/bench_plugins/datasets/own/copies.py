"""Recognises the copies of public data sets that Tonic, SpikingJelly or torchvision has made."""

from pathlib import Path

from bench_core.sdk import BatchedSplits, UserError
from bench_plugins.datasets.cifar import Cifar10, Cifar100
from bench_plugins.datasets.events.braille import Braille
from bench_plugins.datasets.events.fsdd import Fsdd
from bench_plugins.datasets.events.gesture import DvsGesture
from bench_plugins.datasets.events.heidelberg import Shd, Ssc
from bench_plugins.datasets.events.nmnist import NMnist
from bench_plugins.datasets.fetching.published import Published
from bench_plugins.datasets.options import ReadOptions

SPIKE_SETS = (NMnist, Shd, Ssc, DvsGesture, Braille, Fsdd)
IMAGE_SETS = (Cifar10, Cifar100)


def read_copy(folder: Path, options: ReadOptions) -> BatchedSplits | None:
    """Reads the public data set in this folder. Returns None if the folder holds none."""
    readers: list[Published] = [reader(window_ms=options.window_ms) for reader in SPIKE_SETS]
    readers += [reader() for reader in IMAGE_SETS]
    found = [reader for reader in readers if reader.find(folder)]
    if not found:
        return None
    if len(found) > 1:
        names = " and ".join(reader.name for reader in found)
        raise UserError(f"{folder} holds {names}. Give the path of one file or folder in it.")
    usable = ("window_ms",) if isinstance(found[0], SPIKE_SETS) else ()
    options.refuse_all_but(usable, found[0].name)
    return found[0].load(folder)
