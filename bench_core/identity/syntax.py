"""Reads facts about a Python file from its syntax tree, without running it."""

import ast
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from sys import version_info
from typing import NamedTuple

from bench_core.cache import cached
from bench_core.files import digest

MAX_STRING = 300  # a longer string is unlikely to be a path


class Syntax(NamedTuple):
    digest: str  # comments, docstrings and layout do not change it
    imports: frozenset[str] = frozenset()  # a relative import starts with its dots
    strings: frozenset[str] = frozenset()  # they may name files or environment variables
    imports_by_computed_names: bool = False
    changes_search_path: bool = False
    knows_its_folder: bool = False


@lru_cache(maxsize=2048)
def syntax_of(source: bytes) -> Syntax:
    key = digest(source, version_info[:2], _own_digest())
    return cached("syntax", key, lambda: _read(source))


@cache
def _own_digest() -> str:
    return digest(Path(__file__).read_bytes())


def _read(source: bytes) -> Syntax:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return Syntax(digest(source))  # importing it reports the error, if it is ever imported
    nodes = list(ast.walk(tree))
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    names |= {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    imports = frozenset(_imports(nodes))
    if not names & {"__doc__", "getdoc"}:  # code that reads docstrings may depend on them
        _drop_docstrings(nodes)
    return Syntax(
        digest(ast.dump(tree).encode()),
        imports,
        frozenset(_strings(tree)),
        imports_by_computed_names=bool(names & {"import_module", "__import__"}),
        changes_search_path="path" in names and "sys" in imports,
        knows_its_folder="__file__" in names,
    )


def _imports(nodes: list[ast.AST]) -> Iterator[str]:
    """Yields every name that may be imported as a module, anywhere in the file."""
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = "." * node.level + (node.module or "")
            prefix = f"{source}." if node.module else source
            yield source
            yield from (prefix + alias.name for alias in node.names)


def _drop_docstrings(nodes: list[ast.AST]) -> None:
    """Removes the statements that do nothing: bare constants, and `pass`."""
    for node in nodes:
        body = getattr(node, "body", None)
        if isinstance(body, list):
            body[:] = [statement for statement in body if not _does_nothing(statement)]


def _does_nothing(statement: ast.AST) -> bool:
    if isinstance(statement, ast.Expr):
        return isinstance(statement.value, ast.Constant)
    return isinstance(statement, ast.Pass)


def _strings(tree: ast.Module) -> Iterator[str]:
    """Yields the short strings of the file, except those under ``if __name__ == "__main__"``."""
    for statement in tree.body:
        if isinstance(statement, ast.If) and "__main__" in ast.dump(statement.test):
            continue
        for node in ast.walk(statement):
            text = node.value if isinstance(node, ast.Constant) else None
            if isinstance(text, bytes):
                text = text.decode(errors="replace")
            if isinstance(text, str) and len(text) <= MAX_STRING:
                yield text
