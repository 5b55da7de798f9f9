"""Compiles the plugins' numba kernels, and caches them safely."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba

from bench_core.sdk import cache_dir


@cache
def _cache_folder(folder: Path) -> str:
    # numba does not notice when a kernel in another file changes. So the cache folder is named
    # after all the code that a kernel may call: the files in its own folder, and those in this one.
    files = sorted({*folder.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files))
    return str(cache_dir() / "numba" / digest.hexdigest()[:16])


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Returns a decorator that compiles a function with numba, and caches the result on disk.

    The compiled function uses one thread. As in NumPy, a division by zero raises no error.

    Parameters
    ----------
    **options
        Further options of `numba.njit`, such as ``inline="always"``. Write ``@kernel()`` if
        there are none.
    """

    def compile_lazily(function: Callable[..., Any]) -> Any:
        config: Any = numba.config
        users_folder = config.CACHE_DIR
        config.CACHE_DIR = _cache_folder(Path(inspect.getfile(function)).parent)
        try:
            return numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function)
        finally:
            config.CACHE_DIR = users_folder

    return compile_lazily
