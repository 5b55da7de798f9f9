"""Writes docs/options.md and docs/components.md from the code."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from typer.core import TyperArgument, TyperGroup, TyperOption
from typer.main import get_group

from bench_core.cli import app
from bench_core.cli.browse import kinds, parameter_rows, reader_options
from bench_core.hooks import Model
from bench_core.model.components import make_stage
from bench_core.registry.catalog import STAGES, Catalog
from bench_core.suite.schema import Suite

DOCS = Path(__file__).parents[1] / "docs"
NOTICE = "This page is generated from the code by `nox -s docs`."
EXIT_STATUS = (
    "A command exits with the status 0 if it succeeds, with 1 if a cell or a check fails, and "
    "with 2 if its options or its input are wrong."
)


def table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Returns a Markdown table, or an empty text if there are no rows."""
    body = [[" ".join(text.replace("|", r"\|").split()) for text in row] for row in rows]
    if not body:
        return ""
    lines = [headers, ["---"] * len(headers), *body]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def parameter_table(heading: str, parameters: Iterable[Sequence[str]]) -> str:
    """Returns a table of parameters, each given as its name, its default and its meaning."""
    rows = [(f"`{name}`", f"`{default}`", meaning) for name, default, meaning in parameters]
    return table((heading, "Default", "Meaning"), rows)


def option_row(option: TyperOption | TyperArgument) -> tuple[str, str]:
    """Returns how an option is written on the command line, and what it means."""
    if isinstance(option, TyperArgument):
        form = str(option.name).upper()
    else:
        form = f"{option.opts[0]} {option.metavar or ''}".strip()
    default = "" if option.default in (None, False) else f" Default: `{option.default}`."
    return f"`{form}`", f"{option.help}{default}"


def commands(group: TyperGroup, group_name: str) -> Iterator[str]:
    """Yields the paragraphs on each command of a group, such as `bench` or `bench data`."""
    for name, command in group.commands.items():
        if isinstance(command, TyperGroup):
            yield from commands(command, f"{group_name} {name}")
            continue
        options = [each for each in command.params if isinstance(each, TyperOption | TyperArgument)]
        yield f"## {group_name} {name}"
        yield command.help or ""
        yield table(("Option", "Meaning"), map(option_row, options))


def toml_default(field: FieldInfo) -> str:
    """Returns a key's default as it is written in TOML, or an empty text if it has none."""
    if not field.default or not isinstance(field.default, str | int | float | list):
        return ""
    return f"`{json.dumps(field.default, ensure_ascii=False)}`"


def sections(annotation: Any, path: str, seen: set[type]) -> Iterator[str]:
    """Yields the paragraphs on each section of a suite file that a type annotation leads to."""
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        for inner in get_args(annotation):
            yield from sections(inner, path, seen)
    elif annotation not in seen:
        seen.add(annotation)
        fields = annotation.model_fields.items()
        rows = [(f"`{key}`", toml_default(field), field.description or "") for key, field in fields]
        yield f"## Suite files: `{path}`" if path else "## Suite files: top level"
        yield table(("Key", "Default", "Meaning"), rows)
        for key, field in fields:
            yield from sections(field.annotation, f"{path}.{key}" if path else key, seen)


def built_in(catalog: Catalog, kind: str) -> list[Any]:
    """Returns our own components of one kind, sorted by name."""
    ours = [entry for entry in catalog.entries if entry.plugin.endswith("(spikegrid)")]
    return sorted((entry.item for entry in ours if entry.kind == kind), key=lambda item: item.name)


def model_row(model: Model) -> tuple[str, str, str, str]:
    chain = " → ".join(model.chain)
    if model.params:
        chain += ", with " + ", ".join(f"`{key}={value}`" for key, value in model.params.items())
    return f"`{model.name}`", model.summary, chain, str(model.citation or "")


def components() -> Iterator[str]:
    """Yields the paragraphs on the built-in models, suites, data sets, variants and stages."""
    catalog = Catalog()
    yield "## Models"
    yield table(("Name", "Summary", "Chain", "Source"), map(model_row, built_in(catalog, "model")))
    for kind, title in (("suite", "Suites"), ("dataset", "Data sets"), ("variant", "Variants")):
        rows = [(f"`{item.name}`", item.summary) for item in built_in(catalog, kind)]
        yield f"## {title}"
        yield table(("Name", "Summary"), rows)
    for item in built_in(catalog, "dataset"):
        if options := parameter_table("Option", reader_options(item, catalog)):
            yield f"## Options of `{item.name}` for `--read`"
            yield options
    for kind in STAGES:
        yield f"## {kind.title()}s"
        for item in built_in(catalog, kind):
            stage = make_stage(item.name, catalog)
            yield f"### {item.name}"
            yield f"{item.summary}. {kinds(stage)}."
            yield parameter_table("Parameter", parameter_rows(stage))


def pages() -> dict[Path, str]:
    """Returns the text of each generated page, by its path."""
    paragraphs = {
        DOCS / "options.md": [
            "# Options",
            NOTICE,
            EXIT_STATUS,
            *commands(get_group(app), "bench"),
            *sections(Suite, "", set()),
        ],
        DOCS / "components.md": ["# Components", NOTICE, *components()],
    }
    return {path: "\n\n".join(filter(None, texts)) + "\n" for path, texts in paragraphs.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
