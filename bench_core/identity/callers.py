"""Finds from the call stack whose code is opening a file or reading a variable."""

import sys
from functools import lru_cache
from pathlib import Path
from types import FrameType
from typing import NamedTuple

from bench_core.identity.libraries import OURS, STANDARD_LIBRARY, library_of

# These libraries read variables and files only to adapt to the machine's threads, compilers and
# fonts.
PLATFORM = {
    *("numpy", "scipy", "numba", "llvmlite", "torch", "triton", "sympy", "mpmath", "jax", "jaxlib"),
    *("sklearn", "joblib", "threadpoolctl", "pandas", "matplotlib", "PIL", "h5py", "brian2"),
    *("Cython", "setuptools", "_distutils_hack", "tqdm", "rich", "loguru", "pydantic", "psutil"),
    *("platformdirs", "filelock", "pyparsing", "networkx", "dateutil", "pooch", "requests"),
}
# The parts of Python that look at files to import code, show it or find a program.
BOOKKEEPING = (
    "importlib",
    "zipimport",
    "pkgutil",
    "linecache",
    "inspect",
    "sysconfig",
    "gettext",
    "platform",
    "ctypes.util",
    "traceback",
    "warnings",
    "uuid",
    "bdb",
    "pdb",
)
PACKAGE_DATA = ("pkgutil.get_data", "importlib.resources")  # these read files for a model
WATCHER = f"{Path(__file__).parent}/"


class Caller(NamedTuple):
    library: str  # the library that made the call, or "" for the user's code and Spikegrid's
    helpers: set[str]  # the standard library's functions in between, as "module.function"
    importing: str  # the library whose import led to the call, if any

    @property
    def is_bookkeeping(self) -> bool:
        """Whether Python made the call for its own purposes, such as an import."""
        if any(helper.startswith(PACKAGE_DATA) for helper in self.helpers):
            return False
        if "shutil.which" in self.helpers:
            return True
        return any(helper.startswith(BOOKKEEPING) for helper in self.helpers)

    def went_through(self, *functions: str) -> bool:
        return any(helper.rpartition(".")[2] in functions for helper in self.helpers)


def find_caller() -> Caller:
    """Walks up the stack to the first code that is neither Python's nor the watcher's."""
    frame: FrameType | None = sys._getframe(1)
    helpers = set()
    while frame and (owner := _owner(frame.f_code.co_filename)) is None:
        if not frame.f_code.co_filename.startswith(WATCHER):
            helpers.add(f"{frame.f_globals.get('__name__')}.{frame.f_code.co_name}")
        frame = frame.f_back
    library = (owner or "") if frame else ""
    while frame and (owner := _owner(frame.f_code.co_filename)) != "":
        if owner and frame.f_code.co_name == "<module>":
            return Caller(library, helpers, owner)
        frame = frame.f_back
    return Caller(library, helpers, "")


@lru_cache(maxsize=4096)
def _owner(file: str) -> str | None:
    """Returns the library of a source file.

    The result is "" for the user's files and Spikegrid's, and `None` for Python's and this
    folder's.
    """
    if file.startswith((WATCHER, "<frozen")):
        return None
    library = library_of(file)
    if library:
        return "" if library in OURS else library
    return None if file.startswith(STANDARD_LIBRARY) else ""
