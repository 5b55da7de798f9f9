"""Computes the harness's own part of every key, and describes how two keys differ."""

import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from bench_core.files import digest
from bench_core.identity.syntax import syntax_of

# The part of the harness that can change what a cell computes.
COMPUTING_CODE = ("sdk/*.py", "data/*.py", "model/*.py", "execute/runner.py")
CHANGES_SHOWN = 3


@cache
def harness_digest() -> str:
    """Returns a digest of `COMPUTING_CODE`, without its comments and docstrings."""
    package = Path(__file__).parents[1]
    files = sorted(file for pattern in COMPUTING_CODE for file in package.glob(pattern))
    return digest([syntax_of(file.read_bytes()).digest for file in files])


def harness_key_parts() -> dict[str, str]:
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return {"version of Python": python, "Spikegrid's harness": f"#{harness_digest()}"}


def differences(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    """Returns a phrase for each part in which two keys differ. A digest starts with #."""
    said = []
    in_both = old.keys() & new.keys()
    for name in (*sorted(in_both), *sorted(old.keys() ^ new.keys())):
        before, after = old.get(name, "none"), new.get(name, "none")
        if before != after:
            is_digest = before.startswith("#") or after.startswith("#")
            said.append(f"{name} changed" if is_digest else f"{name}: {before} → {after}")
    return said


def in_brief(changes: list[str]) -> str:
    """Returns the first few changes as one line."""
    hidden = len(changes) - CHANGES_SHOWN
    return "; ".join(changes[:CHANGES_SHOWN]) + (f"; and {hidden} more" if hidden > 0 else "")
