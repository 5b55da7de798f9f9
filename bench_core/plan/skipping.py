"""The reasons to skip a cell. Each function returns a reason for users, or "" if there is none."""

from bench_core.data.names import DatasetResolver, DataSpec
from bench_core.data.readers import NamedDataset, dataset_names
from bench_core.data.storage import KINDS
from bench_core.plan.chains import accepts
from bench_core.plan.sweeps import Competitor
from bench_core.sdk import Features

# Public data sets have a few samples in both splits. More than this many is a leak.
STRAY_SAMPLES, STRAY_SHARE = 2, 0.01


def impossible_size(size: int, source: NamedDataset, resolver: DatasetResolver) -> str:
    """Says why no training subset of this size can be drawn."""
    dataset = source.dataset
    if size > len(dataset.train):
        noun = "images" if dataset.spec.kind == "images" else "recordings"
        advice = _how_to_get_more(source, resolver)
        return f"{source.name} has {len(dataset.train):,} training {noun}{advice}"
    if size < dataset.trained_classes:
        return f"{source.name} has {dataset.trained_classes} classes, and each needs a sample"
    return ""


def _how_to_get_more(source: NamedDataset, resolver: DatasetResolver) -> str:
    if resolver.missing:
        return f"; `bench data fetch {resolver.missing[0]}` gets the full set"
    whole = source.about.stands_for
    if whole not in ("", source.name) and source.name in dataset_names(resolver.catalog):
        return f"; `--data {whole} --download` uses the full set"
    return ""


def mismatch(model: Competitor, train: DataSpec, test: DataSpec, resolver: DatasetResolver) -> str:
    """Says why the model cannot be trained on one set and tested on the other."""
    trained, tested = resolver.source_of[train.name], resolver.source_of[test.name]
    spec = trained.dataset.spec
    if spec != tested.dataset.spec:
        return f"{trained.name} has {spec}, but {tested.name} has {tested.dataset.spec}"
    if trained.dataset.classes != tested.dataset.classes:
        return f"{trained.name} and {tested.name} differ in their classes"
    if not accepts(model.chain[0].signature.takes, KINDS[spec.kind]):
        return f"{model.info.name} cannot read {spec.kind}"
    changes_spikes = any(variant.spikes for variant in (*train.variants, *test.variants))
    has_spikes = any(not issubclass(stage.signature.gives, Features) for stage in model.chain[:-1])
    if changes_spikes and spec.kind == "images" and not has_spikes:
        return f"{model.info.name} has no encoder stage whose spikes could be changed"
    return ""


def leak(trained: NamedDataset, tested: NamedDataset, overlap: int) -> str:
    """Says why a result would be unfair, if `overlap` test samples are in the training split."""
    if tested is trained and trained.about.tests_recall:
        return ""
    count = len(tested.dataset.test)
    if overlap <= max(STRAY_SAMPLES, STRAY_SHARE * count) and overlap < count / 2:
        return ""
    return (
        f"{overlap:,} of the {count:,} test samples of {tested.name} are among the training "
        f"samples of {trained.name}; --allow-overlap gives a figure all the same"
    )
