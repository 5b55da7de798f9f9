"""Finds the reader of a data set, and runs it unless the converted copy is still current."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench_core import cache
from bench_core.data.convert import Converted, convert
from bench_core.data.dataset import Dataset
from bench_core.data.storage import is_intact
from bench_core.errors import MissingDataError, UserError, unknown
from bench_core.files import digest
from bench_core.folders import data_dir
from bench_core.hooks import Citation
from bench_core.identity.faults import guarded
from bench_core.identity.inputs import Inputs
from bench_core.identity.keys import harness_key_parts
from bench_core.identity.loader import imported
from bench_core.identity.recording import Recording
from bench_core.identity.reuse import reused_or_made
from bench_core.identity.sources import SourceBundle
from bench_core.identity.targets import resolve
from bench_core.identity.watcher import watcher
from bench_core.registry.catalog import Catalog
from bench_core.registry.signature import signature, validated
from bench_core.sdk import Splits

PATH_READER = "path"  # the registered reader of users' own files and objects
OBJECT_NAME = "arrays"  # what the tables call data that was passed as an object


@dataclass(frozen=True, eq=False)
class NamedDataset:
    """A data set with the name that it has in a run."""

    name: str
    dataset: Dataset
    about: Converted
    citation: Citation | None
    inputs: Inputs  # the files that it was read from


def dataset_names(catalog: Catalog) -> list[str]:
    return [name for name in catalog.names("dataset") if name != PATH_READER]


def fetch(name: str, catalog: Catalog) -> Path:
    """Downloads a registered data set unless it is on this machine, and returns its folder."""
    if name not in dataset_names(catalog):
        raise unknown("data set", name, dataset_names(catalog), catalog.hint())
    with imported(resolve(catalog.find(name, "dataset").item.target)) as reader:
        if not hasattr(reader, "fetch"):
            raise UserError(f"{name} comes with its plugin: there is nothing to fetch.")
        reader().fetch(data_dir() / name)
    return data_dir() / name


class Readers:
    """Opens the data sets of one command. `options` are those of ``--read``."""

    def __init__(
        self,
        catalog: Catalog,
        options: Mapping[str, Any] | None = None,
        download: bool = False,
        forced_run: str = "",
    ) -> None:
        self.catalog, self.checker, self.options = catalog, catalog.checker, options or {}
        self.download, self.forced_run = download, forced_run
        self._known_options: set[str] = set()

    def open(self, name: str) -> NamedDataset:
        """Returns the data set with this registered name or path."""
        registered = name in dataset_names(self.catalog)
        location = data_dir() / name if registered else Path(name).expanduser()
        if not registered and not location.exists():
            hint = f"There is no such file or folder either. {self.catalog.hint()}"
            raise unknown("data set", name, dataset_names(self.catalog), hint)
        item = self.catalog.find(name if registered else PATH_READER, "dataset").item
        try:
            about, inputs = self._converted(name, resolve(item.target), location)
        except MissingDataError as missing:
            if not (self.download and registered):
                raise
            with imported(resolve(item.target)) as reader:
                if not hasattr(reader, "fetch"):
                    raise missing from None
            about, inputs = self._converted(name, resolve(item.target), fetch(name, self.catalog))
        return NamedDataset(name, Dataset(about.folder), about, item.citation, inputs)

    def take(self, data: object) -> NamedDataset:
        """Converts data from a Python program. That happens each time, as it may have changed."""
        bundle = resolve(self.catalog.find(PATH_READER, "dataset").item.target)
        about = self._read(OBJECT_NAME, bundle, lambda reader: reader.take(data))
        return NamedDataset(OBJECT_NAME, Dataset(about.folder), about, None, {})

    def summary(self, name: str) -> str:
        """Describes the size of a registered data set, if that needs no conversion of all of it."""
        bundle = resolve(self.catalog.find(name, "dataset").item.target)
        entry = cache.read("readers", self._key(name, bundle, data_dir() / name))
        if entry and is_intact(entry.value.folder) and not self.checker.changes(entry.inputs):
            dataset = Dataset(entry.value.folder)
            return f"{len(dataset.train):,} + {len(dataset.test):,} samples, as {dataset.spec}"
        with guarded(f"The data set {name}"), imported(bundle) as reader:
            splits = reader().load(data_dir() / name)
        if isinstance(splits, Splits) and splits.test_labels is not None:
            return f"{len(splits.train_labels):,} + {len(splits.test_labels):,} images"
        return f"here: bench data show {name}"

    def refuse_unused_options(self) -> None:
        """Raises `UserError` for an option that none of the opened readers has."""
        if unused := sorted(self.options.keys() - self._known_options):
            raise unknown("option for reading this data:", unused[0], self._known_options)

    def _converted(
        self, name: str, bundle: SourceBundle, location: Path
    ) -> tuple[Converted, Inputs]:
        def make() -> Converted:
            watcher.note(Recording.depends_on, [location])
            watcher.note(Recording.look_for_names, bundle, list(options.values()))
            return self._read(name, bundle, lambda reader: reader.load(location))

        options = self._options_of(name, bundle)
        entry = reused_or_made(
            "readers",
            self._key(name, bundle, location),
            make,
            self.checker,
            usable=lambda about: is_intact(about.folder),
            forced_run=self.forced_run,
        )
        return entry.value, entry.inputs

    def _key(self, name: str, bundle: SourceBundle, location: Path) -> str:
        options = repr(self._options_of(name, bundle))
        return digest(bundle.key, name, str(location.absolute()), options, harness_key_parts())

    def _read(self, name: str, bundle: SourceBundle, call: Callable[[Any], Any]) -> Converted:
        options = self._options_of(name, bundle)
        with guarded(f"The data set {name}"), imported(bundle) as reader:
            return convert(name, call(reader(**options)))

    def _options_of(self, name: str, bundle: SourceBundle) -> dict[str, Any]:
        if not self.options:
            return {}
        parameters = signature(name, bundle, self.checker).parameters
        self._known_options.update(parameters)
        return {
            option: validated("--read", bundle, self.checker, option, [value])[0]
            for option, value in sorted(self.options.items())
            if option in parameters
        }
