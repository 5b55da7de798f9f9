"""Reads pickles of plain data without running any code that they name."""

import io
import pickle
from typing import Any

import numpy as np

from bench_core.sdk import Array, UserError

NUMPY_MODULES = ("numpy", "numpy.core.multiarray", "numpy._core.multiarray")


class PickledArray:
    """Takes the place of a NumPy array, so that the file gives NumPy nothing but bytes."""

    def __init__(self, *arguments: Any) -> None:
        self.state: Any = None

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def as_uint8(self) -> Array:
        """Returns the array, or raises `ValueError` if its values are not single bytes."""
        _, shape, _, is_fortran, content = self.state
        return np.frombuffer(content, np.uint8).reshape(shape, order="F" if is_fortran else "C")


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module in NUMPY_MODULES and name in ("_reconstruct", "ndarray", "dtype"):
            return PickledArray
        raise pickle.UnpicklingError(f"it asks for {module}.{name}, and no code is run for data")


def read_pickle(source: object, content: bytes) -> Any:
    """Returns lists, dicts, numbers, text and `PickledArray`s. Python 2's text becomes bytes."""
    try:
        return _PlainUnpickler(io.BytesIO(content), encoding="bytes").load()
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise UserError(f"{source} cannot be read as a pickle of plain data: {error}.") from error
