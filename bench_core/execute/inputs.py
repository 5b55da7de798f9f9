"""Notices what a user's model depends on beyond its key: the files that it reads, and code that no
reading of its source could find."""

import os
import sys
from pathlib import Path
from typing import Any

from bench_core.files import file_digest
from bench_core.folders import cache_dir
from bench_core.plan.tasks import Task
from bench_core.registry.sources import OURS, is_installed


class Inputs:
    """Watches this process from its making on. Each task begins with `start`."""

    def __init__(self) -> None:
        self.folders: set[Path] = set()  # the user's; none while a built-in model runs
        self.keyed: set[str] = set()  # the source files that the task's keys cover
        # Digests by path, and None for files to ignore. A module outlives the task that imports it.
        self.read: dict[str, str | None] = {}
        self.executed: dict[str, str | None] = {}
        sys.addaudithook(self._notice)

    def start(self, task: Task) -> None:
        self.read, self.folders = {}, {Path(task.folder)} if task.guest else set()
        for code in task.codes.values():
            self.folders.update(code.roots, (Path(code.paths[m]).parent for m in code.shipped))
        sets = (task.train, *(evaluation.test for evaluation in task.evaluations))
        codes = (*task.codes.values(), *(step.code for each in sets for step in each.steps))
        self.keyed = {path for code in codes for path in code.paths.values()}

    def files(self) -> dict[str, str]:
        """The user's files that were run, or read and never written, with their digests."""
        noticed = (*self.read.items(), *self.executed.items())
        return {os.path.relpath(path): value for path, value in noticed if value}

    def _notice(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and self.folders and not isinstance(arguments[0], int):
            self._opened(os.path.abspath(os.fsdecode(arguments[0])), arguments[2])  # noqa: PTH100
        elif event == "exec" and self.folders:
            self._ran(getattr(arguments[0], "co_filename", ""))

    def _opened(self, name: str, flags: int) -> None:
        if flags & os.O_ACCMODE != os.O_RDONLY:
            self.read[name] = None
        elif name not in self.read:
            self.read[name] = None  # first, as its digest opens it again
            if self._is_users_data(name):
                self.read[name] = file_digest(Path(name))

    def _ran(self, name: str) -> None:
        if name.endswith(".py") and name not in self.keyed and name not in self.executed:
            path = Path(name).absolute()
            ignored = _is_foreign(path) or any(package in path.parts for package in OURS)
            self.executed[name] = None if ignored else file_digest(path)

    def _is_users_data(self, name: str) -> bool:
        if name.endswith((".py", ".pyc")) or not name.startswith(tuple(map(str, self.folders))):
            return False
        path = Path(name)
        below = [path.relative_to(folder) for folder in self.folders if path.is_relative_to(folder)]
        visible = any(not any(part.startswith(".") for part in each.parts) for each in below)
        return visible and not _is_foreign(path)


def _is_foreign(path: Path) -> bool:
    return is_installed(path) or f"{path}/".startswith((f"{cache_dir()}/", "/proc/", "/sys/"))
