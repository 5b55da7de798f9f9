"""Notices what a user's model depends on beyond its key: the files that it reads, and code that no
reading of its source could find."""

import os
import sys
from pathlib import Path
from typing import Any

from bench_core.errors import UserError
from bench_core.files import file_digest
from bench_core.folders import cache_dir
from bench_core.plan.tasks import Task
from bench_core.registry.sources import OURS, is_installed


class Inputs:
    """Watches this process from its making on. Each task begins with `start`."""

    def __init__(self) -> None:
        self.folders: set[Path] = set()  # the user's; none while a built-in model runs
        self.keyed: set[str] = set()  # the source files that the task's keys cover
        self.fresh: set[str] = set()  # the packages that are imported anew for each task
        self.read: dict[str, str | None] = {}  # digests by path; None for files to ignore
        self.modules = set(sys.modules)
        sys.addaudithook(self._notice)

    def start(self, task: Task) -> None:
        self.read, self.folders = {}, {Path(task.folder)} if task.guest else set()
        for code in task.codes.values():
            self.folders.update(code.roots, (Path(code.paths[m]).parent for m in code.shipped))
        sets = (task.train, *(evaluation.test for evaluation in task.evaluations))
        codes = (*task.codes.values(), *(step.code for each in sets for step in each.steps))
        self.keyed = {path for code in codes for path in code.paths.values()}
        self.fresh = {module.partition(".")[0] for code in codes for module in code.shipped}

    def files(self) -> dict[str, str]:
        """The user's files that were read or run, and never written, with their digests."""
        return {os.path.relpath(path): value for path, value in self.read.items() if value}

    def check_modules(self) -> None:
        """Raises if a module of the user's would carry its state into the next task."""
        for name in sys.modules.keys() - self.modules if self.folders else ():
            file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__") or ""
            if name.partition(".")[0] in self.fresh or file in self.keyed:
                continue
            if not name.startswith("_") and file.startswith("/") and _is_users_code(file):
                del sys.modules[name]
                raise UserError(
                    f"{file} was imported in a way that hides it from the result's key. "
                    "Import it at the top of the model's file."
                )
            self.modules.add(name)

    def _notice(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and self.folders and not isinstance(arguments[0], int):
            self._opened(os.path.abspath(os.fsdecode(arguments[0])), arguments[2])  # noqa: PTH100
        elif event == "exec" and self.folders:
            self._ran(os.path.abspath(getattr(arguments[0], "co_filename", "")))  # noqa: PTH100

    def _opened(self, name: str, flags: int) -> None:
        if flags & os.O_ACCMODE != os.O_RDONLY:
            self.read[name] = None
        elif name not in self.read and not name.endswith((".py", ".pyc")):
            self.read[name] = None  # first, as its digest opens it again
            if self._is_users_data(name):
                self.read[name] = file_digest(Path(name))

    def _ran(self, name: str) -> None:
        if name.endswith(".py") and name not in self.keyed and name not in self.read:
            self.read[name] = file_digest(Path(name)) if _is_users_code(name) else None

    def _is_users_data(self, name: str) -> bool:
        if not name.startswith(tuple(map(str, self.folders))):
            return False
        path = Path(name)
        below = [path.relative_to(folder) for folder in self.folders if path.is_relative_to(folder)]
        visible = any(not any(part.startswith(".") for part in each.parts) for each in below)
        return visible and not _is_foreign(path)


def _is_users_code(name: str) -> bool:
    path = Path(name)
    return not _is_foreign(path) and not any(package in path.parts for package in OURS)


def _is_foreign(path: Path) -> bool:
    return is_installed(path) or f"{path}/".startswith((f"{cache_dir()}/", "/proc/", "/sys/"))
