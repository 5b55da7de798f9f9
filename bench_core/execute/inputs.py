"""Notices what a user's model depends on beyond its key: the files that it reads, and modules that
no reading of its source could find."""

import os
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

from bench_core.errors import UserError
from bench_core.files import file_digest
from bench_core.folders import cache_dir
from bench_core.registry.sources import OURS, Code, is_installed


class Inputs:
    """Watches this process from its making on. Each task begins with `start`."""

    def __init__(self) -> None:
        self.roots: set[Path] = set()
        self.read: dict[str, str | None] = {}  # digests by path; None for files to ignore
        self.modules = set(sys.modules)
        sys.addaudithook(self._notice)

    def start(self, codes: Collection[Code]) -> None:
        self.roots, self.read = {root for code in codes for root in code.roots}, {}

    def files(self) -> dict[str, str]:
        """The files in the user's folders that were read and never written, with their digests."""
        return {os.path.relpath(path): value for path, value in self.read.items() if value}

    def _notice(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and self.roots and not isinstance(arguments[0], int):
            path = os.path.abspath(os.fsdecode(arguments[0]))  # noqa: PTH100
            known = path in self.read
            if arguments[2] & (os.O_WRONLY | os.O_RDWR) or not known:
                self.read[path] = None
                if not known and not arguments[2] & os.O_ACCMODE and self._is_users(path):
                    self.read[path] = file_digest(Path(path))

    def _is_users(self, name: str) -> bool:
        if not any(name.startswith(str(root)) for root in self.roots):
            return False
        path = Path(name)
        below = [path.relative_to(root) for root in self.roots if path.is_relative_to(root)]
        visible = any(not any(part.startswith(".") for part in each.parts) for each in below)
        foreign = is_installed(path) or path.is_relative_to(cache_dir()) or path.parts[1] == "proc"
        return visible and not foreign and path.suffix not in (".py", ".pyc")

    def check_modules(self, codes: Collection[Code]) -> None:
        """Raises if a file of the user's was imported that no key covers."""
        if not self.roots or len(sys.modules) == len(self.modules):
            return
        for name in sys.modules.keys() - self.modules:
            file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__") or ""
            covered = name.startswith(("_", *OURS)) or any(name in code.paths for code in codes)
            if not covered and file.startswith("/") and not is_installed(Path(file)):
                del sys.modules[name]
                raise UserError(
                    f"{file} was imported in a way that hides it from the result's key. "
                    "Import it at the top of the model's file."
                )
            self.modules.add(name)
