"""Reads a suite file, and explains what is wrong with a faulty one."""

import os
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench_core.errors import UserError
from bench_core.hooks import Citation
from bench_core.registry.catalog import Catalog
from bench_core.suite.layout import Section
from bench_core.suite.published import with_quoted_rows
from bench_core.suite.schema import Suite
from bench_core.suite.validation import validated_suite

MAX_BYTES = 10 << 20
ADHOC = "adhoc"


@dataclass(frozen=True)
class NamedSuite:
    name: str
    suite: Suite
    citation: Citation | None = None
    file: Path | None = None  # set only for a user's own file


def is_file_name(name: str) -> bool:
    return name.lower().endswith(".toml") or os.sep in name


def suite_name(name: str) -> str:
    """Returns the name of a suite. For a file, that is its name without the suffix."""
    return Path(name).stem if is_file_name(name) else name


def load_suite(name: str | None, catalog: Catalog) -> NamedSuite:
    """Returns the registered suite or the TOML file of this name, or an empty suite for `None`."""
    if name is None:
        return NamedSuite(ADHOC, Suite())
    if is_file_name(name):
        file = Path(name).expanduser()
        return NamedSuite(suite_name(name), read_suite(file), file=file)
    item = catalog.find(name, "suite").item
    return NamedSuite(name, read_suite(Path(item.path)), item.citation)


def read_suite(path: Path) -> Suite:
    """Reads and validates a suite file. Raises `UserError` if it is faulty."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"{path} is over {MAX_BYTES >> 20} MB, the limit for a suite file.")
        text = path.read_text(encoding="utf-8-sig")
        table = tomllib.loads(text)
    except OSError as error:
        raise UserError(f"Cannot read the suite file {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not valid TOML: {error}.{_toml_hint(text, error)}") from error
    suite = validated_suite(table, str(path))
    return with_quoted_rows(_with_paths_from(path.parent, suite))


def _toml_hint(text: str, error: Exception) -> str:
    number = re.search(r"line (\d+)", str(error))
    line = text.split("\n")[int(number[1]) - 1].strip() if number else ""
    if re.search("[“”‘’]", line):
        return f" Use straight quotes in: {line}"
    if re.search(r"[^\S \t]", line):
        return f" Retype the spaces, as one is a no-break or wide space, in: {line}"
    if "\\" in line:
        return f" Write paths with / in: {line}"
    return f" The line is: {line}" if line else ""


def _with_paths_from(folder: Path, suite: Suite) -> Suite:
    """Rewrites the suite's paths, which start at its file's folder, to start at the working one."""
    if folder == Path():
        return suite

    def rewritten(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: rewritten(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [rewritten(inner) for inner in value]
        if isinstance(value, str) and _starts_with_path(value, folder):
            return str(folder / value)
        return value

    def changes(section: Section, *keys: str) -> dict[str, Any]:
        return {key: rewritten(getattr(section, key)) for key in keys}

    models = {
        name: spec.model_copy(update=changes(spec, "base", "chain", "replace", "set"))
        for name, spec in suite.model.items()
    }
    top_level = changes(suite, "data", "models", "train", "test", "plugins", "set")
    return suite.model_copy(update=top_level | {"model": models})


def _starts_with_path(text: str, folder: Path) -> bool:
    """Whether a text such as `./digits+bg` or `net.py:Net` starts with a path in the folder."""
    starts = [text[: separator.start()] for separator in re.finditer("[+:]", text)]
    paths = [start for start in (text, *starts) if "." in start or "/" in start]
    # Path.exists would raise an error for a text that is too long to be a path.
    return any(os.path.exists(folder / path) for path in paths)  # noqa: PTH110
