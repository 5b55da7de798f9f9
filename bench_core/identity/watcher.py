"""Notices what a component's code looks at while it runs, in this process and in its children."""

import json
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVarTuple

from bench_core.identity import libraries, probes
from bench_core.identity.inputs import Inputs, current_value
from bench_core.identity.interpreter import JOURNAL, Interpreter
from bench_core.identity.libraries import OURS, library_of
from bench_core.identity.recording import Recording
from bench_core.identity.sources import PLUMBING

Arguments = TypeVarTuple("Arguments")
_stat = os.stat  # as it is before `probes` wraps it


class Watcher:
    """Receives the events of this process. There is only one, as an audit hook cannot be removed.

    Child processes append what they see to a file, the *journal*, which their worker reads.
    """

    def __init__(self) -> None:
        self.recording: Recording | None = None
        self._depth = 0  # above 0 while a component's code runs
        self.known_sources: set[str] = set()  # the files that the running code's key covers
        self._interpreter: Interpreter | None = None
        self._lasting: Inputs = {}  # seen by code that stays loaded, so it holds for later work too
        self._libraries: dict[str, str] = {}  # the digest of each, or "" until it is computed
        self._outputs: set[str] = set()
        self._modules_counted = 0
        self._journal = ""
        self._journal_read = 0  # the number of its bytes that have been read
        self._is_child = False
        self._thread = threading.local()

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Collects the inputs of the components that run in the block. `inputs` returns them.

        Inside another such block, it adds to the inputs of the outer one.
        """
        if self.recording:
            yield
            return
        if not self._interpreter:
            sys.addaudithook(self._notice)
        if not self._journal:  # in a notebook, libraries may have been reinstalled since
            self._libraries = dict.fromkeys(self._libraries, "")
            self._lasting, self._outputs = {}, set()
        self._interpreter = Interpreter(self)
        self.recording = Recording(self._interpreter.environment, self._outputs)
        try:
            with probes.installed(self._notice):
                yield
        finally:
            self.recording = None

    @contextmanager
    def running(self, sources: Iterable[str]) -> Iterator[None]:
        """Marks a block in which a component's code runs. Its key covers these source files."""
        known = self.known_sources
        self.known_sources = known | set(sources)
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1
            self.known_sources = known

    def inputs(self) -> Inputs:
        """Returns all that the current recording has seen so far."""
        assert self.recording
        with self.paused():
            self._read_journal()
            self._find_loaded_libraries()
            for name, value in self._lasting.items():
                self.recording.saw(name, value)
            return self.recording.inputs() | self.library_values()

    @property
    def is_worker(self) -> bool:
        return bool(self._journal)

    def take_read_back(self) -> Inputs:
        """Returns the files that the work has written and then read, since the last call."""
        assert self.recording
        with self.paused():
            self._read_journal()
            paths, self.recording.read_back = self.recording.read_back, set()
            return {f"file {path}": current_value(f"file {path}", Path()) for path in paths}

    def library_values(self) -> Inputs:
        """Returns the libraries that this process has loaded, as inputs."""
        known = sorted(self._libraries.items())
        return {f"library {name}": value for name, value in known if value}

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Ignores what this thread does in the block, because that is the harness's own work."""
        before, self._thread.paused = getattr(self._thread, "paused", False), True
        try:
            yield
        finally:
            self._thread.paused = before

    def adopt(self, inputs: Inputs) -> None:
        """Takes over the inputs of a stored value that the current work uses."""
        self.note(Recording.adopt, inputs)

    def note(
        self,
        method: Callable[[Recording, *Arguments], None],
        *arguments: *Arguments,
        lasts: bool = False,
    ) -> None:
        """Calls a method of the current `Recording`. A child process leaves that to its worker.

        With `lasts`, any new inputs also count for all later work of this process.
        """
        if not self.recording:
            return
        with self.paused():
            if self._is_child:
                self._write_journal(method.__name__, *arguments)
                return
            if method is Recording.looked_at:
                self._read_journal()  # a child may have written what we now read
            seen = self.recording.seen
            before = len(seen)
            method(self.recording, *arguments)
            if lasts and len(seen) > before:
                self._lasting |= dict(list(seen.items())[before:])

    def used_library(self, name: str) -> None:
        is_metadata = "-" in name or name.startswith("_")
        if name and not is_metadata and name not in (*self._libraries, *OURS, *PLUMBING):
            self._libraries[name] = ""
            if self._is_child and self.recording:
                self._write_journal("used_library", name)

    def follow_children(self, journal: str) -> None:
        """Makes the Python processes that this one starts write what they see to the journal."""
        self._journal = os.environ[JOURNAL] = journal
        startup = str(Path(__file__).parent / "startup")
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, (startup, os.getenv("PYTHONPATH"))))
        os.register_at_fork(after_in_child=lambda: setattr(self, "_is_child", True))

    def watch_as_child(self) -> None:
        """Watches this whole process on behalf of the worker that started it."""
        self._journal, self._is_child, self._depth = os.environ[JOURNAL], True, 1
        self._for_life = self.watching()
        self._for_life.__enter__()

    def _notice(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not (self._depth and self.recording and self._interpreter):
            return
        handle = self._interpreter.handlers.get(event)
        if handle and not getattr(self._thread, "paused", False):
            with self.paused():
                handle(*arguments)

    def _find_loaded_libraries(self) -> None:
        if len(sys.modules) != self._modules_counted:
            self._modules_counted = len(sys.modules)
            tops = {module.partition(".")[0] for module in tuple(sys.modules)}
            for name in tops - self._libraries.keys() - sys.stdlib_module_names:
                file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
                self.used_library(library_of(file or ""))
        for name in [name for name, value in self._libraries.items() if not value]:
            self._libraries[name] = libraries.content(name)

    def _write_journal(self, method: str, *arguments: object) -> None:
        with self.paused(), Path(self._journal).open("a", encoding="utf-8") as journal:
            journal.write(json.dumps([method, *arguments], default=str) + "\n")

    def _read_journal(self) -> None:
        """Notes what children have seen. It lasts, as a child may live on and serve later work."""
        if not self._journal or _stat(self._journal).st_size == self._journal_read:
            return
        with Path(self._journal).open("rb") as journal:
            journal.seek(self._journal_read)
            lines = [line for line in journal if line.endswith(b"\n")]
        self._journal_read += sum(map(len, lines))
        for method, *arguments in map(json.loads, lines):
            if method == "used_library":
                self.used_library(*arguments)
            else:
                self.note(getattr(Recording, method), *arguments, lasts=True)


watcher = Watcher()
