"""`bench data`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Typer

from bench_core.cli.options import Plugins, ReadOptions, option
from bench_core.cli.output import print_table
from bench_core.errors import MissingDataError, UserError, printable

if TYPE_CHECKING:
    from bench_core.sdk import Data

SHEET_IMAGES, SHEET_RECORDINGS = 60, 24
app = Typer(help="List, fetch and look at data sets.", no_args_is_help=True, rich_markup_mode=None)


@app.command("list")
def list_sets(plugin: Plugins = None) -> None:
    """List the data sets, and which are on this machine."""
    from bench_core.data.readers import Readers, dataset_names
    from bench_core.folders import data_dir
    from bench_core.registry.catalog import Catalog

    catalog, rows = Catalog(plugin or ()), []
    for name in sorted({*dataset_names(catalog)}):
        try:
            rows.append((name, Readers(catalog).summary(name)))
        except MissingDataError:
            rows.append((name, f"not here: bench data fetch {name}"))
        except UserError as error:
            rows.append((name, str(error)))
    print_table(("data set", "training + test"), rows, f"Data folder: {data_dir()}")
    print(f"Variants, as in mnist+bg: {', '.join(catalog.names('variant'))}")


@app.command()
def fetch(
    names: Annotated[list[str], Argument(help="The names of registered data sets.")],
    plugin: Plugins = None,
) -> None:
    """Download data sets into the data folder, and verify them."""
    from bench_core.data import readers
    from bench_core.registry.catalog import Catalog

    catalog = Catalog(plugin or ())
    for name in names:
        print(f"{name} is in {readers.fetch(name, catalog)}")


@app.command()
def show(
    name: Annotated[str, Argument(help="A name or a path, with any variants.")],
    out: Annotated[
        Path | None,
        option("--out", "FILE.png", "The picture to write. Default: reports/NAME-sheet.png."),
    ] = None,
    read: ReadOptions = None,
    plugin: Plugins = None,
) -> None:
    """Describe a data set, and draw some training samples."""
    import numpy as np

    from bench_core.data.names import DatasetResolver
    from bench_core.data.readers import Readers
    from bench_core.data.samples import Samples
    from bench_core.data.subsets import training_order
    from bench_core.files import write_atomic
    from bench_core.registry.catalog import Catalog
    from bench_core.suite.request import parse_options
    from bench_core.suite.schema import Suite

    if out and out.suffix.lower() != ".png":
        raise UserError(f"The sheet is a PNG file, so --out cannot be {out}.")
    readers = Readers(Catalog(plugin or ()), parse_options(read or ()))
    resolver = DatasetResolver(readers, [*Suite().data])
    spec = resolver.spec(name)
    readers.refuse_unused_options()
    source = resolver.source_of[spec.name]
    dataset = source.dataset
    on_spikes = [variant.name for variant in spec.variants if variant.spikes]
    if on_spikes and dataset.spec.kind == "images":
        raise UserError(f"{on_spikes[0]} acts on spikes, so no image shows it.")
    splits = (dataset.train, dataset.test)
    counts = [np.bincount(split.labels, minlength=len(dataset.classes)) for split in splits]
    rows = zip(dataset.classes, *counts, strict=True)
    print_table(("class", "training", "test"), rows, f"{spec.name}: {dataset.spec}")
    shown = SHEET_IMAGES if dataset.spec.kind == "images" else SHEET_RECORDINGS
    samples = Samples(dataset, spec, "train", training_order(dataset.train.labels, 0)[:shown])
    samples = samples[np.argsort(samples.labels, kind="stable")]
    captions = [dataset.classes[label] for label in samples.labels]
    out = out or Path("reports") / f"{Path(spec.name).absolute().name}-sheet.png"
    write_atomic(out, _sheet(samples.data(), captions, spec.name))
    print(printable("\n".join([*source.about.notes, f"Wrote {out}"])))


def _sheet(data: "Data", captions: list[str], title: str) -> bytes:
    from bench_core.report.figures.contact_sheet import contact_sheet
    from bench_core.sdk import Events, Frames, Images

    if isinstance(data, Images):
        return contact_sheet(data.values, captions, title)
    from bench_core.report.figures.rasters import raster_sheet

    assert isinstance(data, Events | Frames)  # a data set holds no other kinds
    return raster_sheet(data, captions, title)
