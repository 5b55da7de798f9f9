"""The default folders for data sets and for the cache."""

import os
from pathlib import Path

import platformdirs


def data_dir() -> Path:
    """Returns the folder that holds one subfolder per data set. It may be read-only."""
    chosen = os.environ.get("BENCH_DATA_DIR") or platformdirs.user_data_dir("spikegrid")
    return _absolute(chosen)


def cache_dir() -> Path:
    """Returns the folder for files that can be computed again. It may not exist yet.

    It is a subfolder of ``BENCH_CACHE_DIR`` or of the user's cache folder, so that `bench clean`
    deletes nothing else. Files in it never count as a model's inputs, so put all that decides a
    file's content into its name.

    Examples
    --------
    >>> file = cache_dir() / "my-plugin" / "gabor-11x11.npy"
    >>> cache_dir().name
    'spikegrid-cache'
    """
    chosen = os.environ.get("BENCH_CACHE_DIR") or platformdirs.user_cache_dir("spikegrid")
    return _absolute(f"{chosen}/spikegrid-cache")


def _absolute(path: str) -> Path:
    return Path(path) if path.startswith("/") else Path(path).expanduser().absolute()
