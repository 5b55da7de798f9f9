"""The Spikegrid harness. `run`, `load` and `check` are its Python API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bench_core.api import load, run
    from bench_core.contract import check

__all__ = ["check", "load", "run"]


def __getattr__(name: str) -> Any:  # imported on first use, to keep commands and workers light
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{'contract' if name == 'check' else 'api'}"), name)
