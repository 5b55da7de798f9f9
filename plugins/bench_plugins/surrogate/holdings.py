"""Searches a user's fitted model for objects whose work a meter cannot watch."""

from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np

SIMULATORS = {"torch", "brian2"}


def holdings(value: object, depth: int = 3) -> Iterator[Any]:
    """Yields the attributes or entries of a value down to this depth, but none of a network."""
    if isinstance(value, list | tuple):
        contents = list(value)
    elif isinstance(value, dict):
        contents = list(value.values())
    else:
        contents = list(getattr(value, "__dict__", {}).values())
    for content in contents:
        yield content
        if depth > 1 and not _simulators(content) and not isinstance(content, type | ModuleType):
            yield from holdings(content, depth - 1)


def is_matrix(part: object) -> bool:
    """Whether it is a NumPy array that may hold weights."""
    return isinstance(part, np.ndarray) and part.ndim == 2 and part.dtype.kind == "f"


def computes_elsewhere(part: object, watched: str) -> bool:
    """Whether it is a fitted estimator, or belongs to another simulator than the watched one."""
    is_estimator = hasattr(type(part), "predict") and hasattr(part, "n_features_in_")
    return is_estimator or bool(_simulators(part) - {watched})


def _simulators(part: object) -> set[str]:
    return {kind.__module__.partition(".")[0] for kind in type(part).__mro__} & SIMULATORS
