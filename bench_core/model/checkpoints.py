"""The file from which an interrupted fit continues.

Like a result, it is used only while the inputs of the fit are unchanged. It may be a pickle, so it
is kept in the cache.
"""

import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from bench_core import cache
from bench_core.files import digest, locked
from bench_core.folders import cache_dir
from bench_core.identity.inputs import Checker
from bench_core.identity.recording import Recording
from bench_core.identity.watcher import watcher

KIND = "checkpoints"


class Checkpoint:
    """The checkpoint of one fit. Nothing is written unless the stage asks for `path`."""

    def __init__(self, key: str, start_anew: bool, held: ExitStack) -> None:
        self.key, self.start_anew, self.held = key, start_anew, held
        self.folder = cache_dir() / KIND / key
        self.earlier_s = 0.0  # the seconds of the earlier attempts that this one continues
        self.is_open = False
        self._started = time.time()

    def path(self) -> Path:
        file = self.folder / "checkpoint"
        if not self.is_open:
            with watcher.paused():
                self._open(file)
        return file

    def _open(self, file: Path) -> None:
        self.is_open = True
        self.held.enter_context(locked(cache.lock_path(digest(KIND, self.key))))
        note = cache.read(KIND, f"{self.key}/note")
        inputs, started, earlier_s = note or ({}, 0.0, 0.0)
        if note and file.exists() and not self.start_anew and not Checker().changes(inputs):
            self.earlier_s = earlier_s + max(file.stat().st_mtime - started, 0)
            watcher.adopt(inputs)
        else:
            shutil.rmtree(self.folder, ignore_errors=True)
        self._write_note()
        watcher.note(Recording.call_on_new_input, self._write_note)

    def _write_note(self) -> None:
        cache.write(KIND, f"{self.key}/note", (watcher.inputs(), self._started, self.earlier_s))


@contextmanager
def checkpoint_of(key: str, start_anew: bool) -> Iterator[Checkpoint]:
    """Provides the checkpoint of a fit, and deletes it when the fit has succeeded."""
    with ExitStack() as held:
        checkpoint = Checkpoint(key, start_anew, held)
        try:
            yield checkpoint
        finally:
            if checkpoint.is_open:
                watcher.note(Recording.call_on_new_input, lambda: None)
        if checkpoint.is_open:
            shutil.rmtree(checkpoint.folder, ignore_errors=True)
