"""`bench list` and `bench show`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from bench_core.cli.options import Plugins
from bench_core.cli.output import print_table
from bench_core.errors import unknown

if TYPE_CHECKING:
    from bench_core.hooks import Component
    from bench_core.model.stage import Stage
    from bench_core.registry.catalog import Catalog, Entry


def list_entries(
    kind: Annotated[
        str | None,
        Argument(help="What to list, such as models, suites, datasets or variants. Default: all."),
    ] = None,
    plugin: Plugins = None,
) -> None:
    """List what the plugins offer, and any plugin that is broken."""
    from bench_core.registry.catalog import DESCRIPTORS, Catalog

    if kind and kind.removesuffix("s") not in DESCRIPTORS:
        raise unknown("kind", kind, (f"{each}s" for each in DESCRIPTORS))
    catalog = Catalog(plugin or ())
    listed_kinds = [kind.removesuffix("s")] if kind else list(DESCRIPTORS)
    for each in listed_kinds:
        items = catalog.items(each)
        print_table((f"{each}s", ""), sorted((item.name, item.summary) for item in items))
    for problem in catalog.problems():
        print(f"Problem: {problem}")


def show(
    name: Annotated[str, Argument(help="A registered name, module:Class or file.py:Class.")],
    plugin: Plugins = None,
) -> None:
    """Describe a model, stage, suite, data set or variant."""
    from bench_core.model.components import is_path, make_stage
    from bench_core.registry.catalog import DESCRIPTORS, STAGES, Catalog

    catalog = Catalog(plugin or ())
    if is_path(name, catalog):
        _show_stage(make_stage(name, catalog))
        return
    entries = [entry for entry in catalog.entries if entry.item.name == name]
    if not entries:
        raise unknown("name", name, catalog.names(*DESCRIPTORS), catalog.hint())
    if any(entry.kind == "model" and name in entry.item.chain for entry in entries):
        entries = [entry for entry in entries if entry.kind not in STAGES]  # the model shows it
    for entry in entries:
        _show_entry(entry, catalog)


def _show_entry(entry: "Entry", catalog: "Catalog") -> None:
    from bench_core.model.components import make_stage
    from bench_core.plan.chains import define
    from bench_core.registry.catalog import STAGES

    item = entry.item
    print(f"{item.name} ({entry.kind}): {item.summary}\nPlugin: {entry.plugin}")
    if getattr(item, "citation", None):
        print(f"Source: {item.citation}, {item.citation.title}")
    if entry.kind == "variant" and item.caveat:
        print(item.caveat)
    print()
    if entry.kind == "model":
        for stage in define(item.name, catalog, {}).chain:
            _show_stage(stage)
    elif entry.kind in STAGES:
        _show_stage(make_stage(item.name, catalog))
    elif entry.kind == "dataset":
        _show_reader(item, catalog)
    elif entry.kind == "suite":
        print(Path(item.path).read_text(encoding="utf-8"))


def reader_options(item: "Component", catalog: "Catalog") -> list[tuple[str, str, str]]:
    """Returns the name, the default and the meaning of each option of a reader."""
    from bench_core.identity.targets import resolve
    from bench_core.registry.signature import signature

    options = signature(item.name, resolve(item.target), catalog.checker).parameters
    return [(name, repr(about.default), about.help) for name, about in options.items()]


def _show_reader(item: "Component", catalog: "Catalog") -> None:
    if rows := reader_options(item, catalog):
        print_table(("option for --read", "value", "meaning"), rows)


def kinds(stage: "Stage") -> str:
    """Says what a stage takes and gives, as in `Features → Latencies`."""
    takes = " or ".join(kind.__name__ for kind in stage.signature.takes)
    gives = "labels" if stage.role == "classifier" else stage.signature.gives.__name__
    return f"{takes} → {gives}"


def parameter_rows(stage: "Stage") -> list[tuple[str, str, str]]:
    """Returns the name, the value and the meaning of each parameter of a stage."""
    rows = []
    for name, about in stage.signature.parameters.items():
        value = repr(stage.values[name])
        if about.opaque and name not in stage.given:
            value = "required" if about.required else "an object"
        rows.append((name, value, about.help + (" Set at test time." if about.at_test else "")))
    return rows


def _show_stage(stage: "Stage") -> None:
    title = f"{stage.name} ({stage.role}): {kinds(stage)}"
    print_table(("parameter", "value", "meaning"), parameter_rows(stage), title)
