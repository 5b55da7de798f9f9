"""The Spikegrid harness. The names in `__all__` are its Python API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bench_core.api import load, load_model, load_predictions, run
    from bench_core.contract import check
    from bench_core.model.fitted import FittedModel

__all__ = ["FittedModel", "check", "load", "load_model", "load_predictions", "run"]
_MODULES = {"check": "contract", "FittedModel": "model.fitted"}


def __getattr__(name: str) -> Any:  # imported on first use, to keep commands and workers light
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'api')}"), name)
