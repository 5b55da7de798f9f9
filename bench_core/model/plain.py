"""Plain data: arrays, numbers, text and `None`, in any nesting of lists, tuples and dicts.

It is stored as an .npz file, in which one array holds the nesting as JSON. Loading it runs no code.
"""

import io
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from bench_core.sdk import Array

LEAVES = (type(None), bool, int, float, str)


class NotPlainError(TypeError):
    """The value holds an object of another type."""


def copied(value: Any) -> Any:
    """Returns a deep copy, or raises `NotPlainError`."""
    arrays: dict[str, Array] = {}
    tree = _encode(value, arrays)
    return _decode(tree, {name: array.copy(order="K") for name, array in arrays.items()})


def dumps(value: Any) -> bytes:
    arrays: dict[str, Array] = {}
    text = json.dumps(_encode(value, arrays)).encode()
    stream = io.BytesIO()
    np.savez(stream, allow_pickle=False, json=np.frombuffer(text, np.uint8), **arrays)
    return stream.getvalue()


def loads(content: bytes) -> Any:
    with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
        return _decode(json.loads(arrays["json"].tobytes()), arrays)


def _encode(value: Any, arrays: dict[str, Array]) -> Any:
    """Returns a JSON value: a leaf as it is, or else a pair of a type's name and the content."""
    kind = type(value)
    if kind in LEAVES:
        return value
    if kind in (list, tuple):
        return [kind.__name__, [_encode(each, arrays) for each in value]]
    if kind is dict:
        return ["dict", [[_encode(k, arrays), _encode(v, arrays)] for k, v in value.items()]]
    if (kind is np.ndarray or isinstance(value, np.generic)) and not value.dtype.hasobject:
        name = f"array{len(arrays)}"
        arrays[name] = np.asarray(value)
        return ["array" if kind is np.ndarray else "scalar", name]
    raise NotPlainError(f"{kind.__name__} is not plain data")


def _decode(tree: Any, arrays: Mapping[str, Array]) -> Any:
    if not isinstance(tree, list):
        return tree
    kind, content = tree
    if kind in ("array", "scalar"):
        return arrays[content] if kind == "array" else arrays[content][()]
    if kind == "dict":
        return {_decode(key, arrays): _decode(value, arrays) for key, value in content}
    items = [_decode(each, arrays) for each in content]
    return items if kind == "list" else tuple(items)
