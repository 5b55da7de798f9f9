"""Opens a data set for the benchmarks, in the same way as a run does."""

from bench_core.data.dataset import SplitName
from bench_core.data.names import DatasetResolver
from bench_core.data.readers import Readers
from bench_core.data.samples import Samples
from bench_core.registry.catalog import Catalog


def samples_of(name: str, split: SplitName = "train", forced_run: str = "") -> Samples:
    """Returns one split of the data set `name`, which may have variants, as for `--train`.

    With a value of `forced_run` that has not been used before, nothing comes from the cache.
    """
    resolver = DatasetResolver(Readers(Catalog(), forced_run=forced_run), [])
    spec = resolver.spec(name)
    dataset = resolver.source_of[spec.name].dataset
    return Samples(dataset, spec, split, forced_run=forced_run)
