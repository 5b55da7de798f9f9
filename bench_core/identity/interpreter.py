"""Decides what each event of a running component means for its inputs.

The events come from Python's audit hook and from `probes`. `Interpreter` leaves out those that
concern only the machine or the harness, and passes the rest on to the `Recording`.
"""

import glob
import os
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench_core.folders import cache_dir
from bench_core.identity import probes
from bench_core.identity.callers import PLATFORM, Caller, find_caller
from bench_core.identity.inputs import environment_value
from bench_core.identity.libraries import MISSING, OURS, STANDARD_LIBRARY, is_installed, library_of
from bench_core.identity.recording import Recording
from bench_core.identity.sources import home

if TYPE_CHECKING:
    from bench_core.identity.watcher import Watcher

JOURNAL = "SPIKEGRID_JOURNAL"  # names the file in which child processes note what they see
NEVER_INPUTS = ("/proc/", "/sys/", "/dev/null", "/dev/urandom", "/dev/tty", *STANDARD_LIBRARY)
SYSTEM_FOLDERS = ("/etc/", "/usr/share/", "/usr/lib", "/usr/bin/", "/usr/include/", "/lib")
SCRATCH_NAMES = ("__pycache__", "joblib_memmapping_folder_")
FILE_READERS = {"numpy", "pandas", "torch"}  # these ask whether files exist for a model
EXISTENCE_TESTS = ("exists", "isfile", "isdir", "is_file", "is_dir", "access", "makedirs", "mkdir")


class Interpreter:
    """Has one handler for each kind of event. A handler takes the arguments of its event."""

    def __init__(self, watcher: "Watcher") -> None:
        self.watcher, self.note = watcher, watcher.note
        self.folder, self.environment = Path.cwd(), probes.environment_now()
        self.own_folders = (f"{cache_dir()}/", *_our_packages(), *NEVER_INPUTS)
        # torch.compile keeps its headers in the temporary folder, wherever its cache is.
        self.own_folders += (f"{tempfile.gettempdir()}/torchinductor_",)
        if JOURNAL in self.environment:  # it lies in the worker's scratch folder
            self.own_folders += (f"{Path(self.environment[JOURNAL]).parent}/",)
        self.handlers: dict[str, Callable[..., None]] = {
            "open": self._opened,
            "exec": self._ran,
            "os.listdir": self._listed,
            "os.scandir": self._listed,
            "glob.glob/2": lambda pattern, _, root, fd: self._searched(root or ".", pattern),
            "pathlib.Path.glob": self._searched,
            "pathlib.Path.rglob": lambda root, pattern: self._searched(root, f"**/{pattern}"),
            "os.mkdir": lambda path, *_: self.note(Recording.made_folder, _absolute(path)),
            "os.rename": self._moved,
            "tempfile.mkdtemp": lambda path: self.note(
                Recording.made_temporary_folder, _absolute(path)
            ),
            "sqlite3.connect": self._opened,
            "ctypes.dlopen": self._loaded_binary,
            "subprocess.Popen": lambda _, command, folder, env: self._started(command, env),
            "os.system": lambda command: self._started(os.fsdecode(command).split(), {}),
            "socket.connect": self._connected,
            probes.LINK: self._followed_link,
            probes.STAT: self._asked_about,
            probes.VARIABLE: self._read_variable,
            probes.ENVIRONMENT: self._read_environment,
            probes.NO_MODULE: self._missed_module,
        }

    def _caller_if_input(self, path: str) -> Caller | None:
        """Returns who looked at the path, or `None` if the path does not count as an input."""
        if library := library_of(path):
            self.watcher.used_library(library)
            return None
        if self._is_covered(path) or any(name in path for name in SCRATCH_NAMES):
            return None
        caller = find_caller()
        if caller.is_bookkeeping or (caller.library and path.startswith(SYSTEM_FOLDERS)):
            return None
        is_machine_setup = caller.importing in PLATFORM and Path(path).parent != self.folder
        return None if is_machine_setup else caller

    def _is_covered(self, path: str) -> bool:
        return f"{path}/".startswith(self.own_folders) or path in self.watcher.known_sources

    def _look(self, kind: str, path: str, caller: Caller, guess: bool = False) -> None:
        # A library stays loaded, so it may serve later work from what it reads now.
        may_remember = bool(caller.library) and caller.library not in PLATFORM
        self.note(
            Recording.looked_at, kind, path, guess, lasts=may_remember or bool(caller.importing)
        )

    def _opened(self, file: Any, mode: str | None = "r", flags: int = os.O_RDONLY) -> None:
        if isinstance(file, int) or flags & os.O_DIRECTORY:
            return
        path = _absolute(file)
        if not (caller := self._caller_if_input(path)):
            return
        if flags & (os.O_TRUNC | os.O_EXCL):
            self.note(Recording.replaced, path)
        elif flags & os.O_ACCMODE == os.O_WRONLY:
            self.note(Recording.extended, path)
        elif flags & os.O_APPEND:  # "a+" is a log if the file grows, and an input if it does not
            self.note(Recording.opened_to_append, path)
        elif not caller.went_through("run_path"):  # `_ran` handles a script that runpy runs
            self._look("file", path, caller)
            if os.path.isabs(file):  # noqa: PTH117
                self.note(Recording.was_given_in_full, path)

    def _moved(self, old: Any, new: Any, *folder_descriptors: Any) -> None:
        if self._caller_if_input(_absolute(old)):
            self.note(Recording.moved, _absolute(old), _absolute(new))

    def _ran(self, code: Any) -> None:
        """Notes code that no key covers, such as a module that is imported by a computed name."""
        file = getattr(code, "co_filename", "")
        if not file.endswith(".py") or file.startswith("<"):
            return
        path = _absolute(file)
        if not (self._is_covered(path) or library_of(path)):
            self.note(Recording.looked_at, "source", path)

    def _loaded_binary(self, name: Any) -> None:
        if name and "/" in os.fsdecode(name):
            self._opened(name)

    def _listed(self, folder: Any) -> None:
        if isinstance(folder, int):
            return
        path = _absolute(folder or ".")
        caller = self._caller_if_input(path)
        if caller and not caller.went_through("glob", "rglob", "_iglob", "rmtree"):
            # A library's logger lists its folder only to number the next log.
            self._look("listing", path, caller, guess=bool(caller.library))

    def _searched(self, root: Any, pattern: Any) -> None:
        full = os.path.normpath(Path(glob.escape(_absolute(root)), os.fsdecode(pattern)))
        if caller := self._caller_if_input(full):
            self._look("pattern", full, caller, guess=bool(caller.library))

    def _asked_about(self, file: Any) -> None:
        path = _absolute(file)
        if library_of(path) or not (caller := self._caller_if_input(path)):
            return
        if caller.importing in PLATFORM or caller.library in PLATFORM - FILE_READERS:
            return
        if any(helper.startswith("shutil.") for helper in caller.helpers):  # a copy's target
            return
        only_presence = caller.library or caller.went_through(*EXISTENCE_TESTS, "resolve")
        self._look("presence" if only_presence else "status", path, caller)

    def _followed_link(self, file: Any) -> None:
        if caller := self._caller_if_input(path := _absolute(file)):
            self._look("link", path, caller)

    def _read_variable(self, name: str) -> None:
        caller = find_caller()
        if _variables_matter_to(caller):
            self.note(Recording.read_variable, name, lasts=bool(caller.library))

    def _read_environment(self) -> None:
        caller = find_caller()
        if _variables_matter_to(caller):
            value = environment_value(self.environment)
            self.note(Recording.saw, "environment", value, lasts=bool(caller.library))

    def _missed_module(self, name: str, package_folders: list[str] | None) -> None:
        """Notes a failed import in the user's code, because it may succeed in a later run."""
        if find_caller().library:
            return
        if package_folders is None:
            self.note(Recording.saw, f"module {name}", MISSING)
        for folder in sys.path if package_folders is None else package_folders:
            stem = _absolute(Path(folder, name.rpartition(".")[2]))
            if not (is_installed(stem) or self._is_covered(stem) or ".zip/" in stem):
                self.note(Recording.looked_at, "presence", f"{stem}.py")
                self.note(Recording.looked_at, "presence", f"{stem}/__init__.py")

    def _started(self, command: Any, environment: Any) -> None:
        """Notes a child process that cannot be watched, as it does not run our start-up module."""
        caller = find_caller()
        if caller.library in PLATFORM or caller.is_bookkeeping or not command:
            return
        is_list = isinstance(command, list | tuple)
        program, *options = map(os.fsdecode, command if is_list else [command])
        is_our_python = os.path.realpath(program) == os.path.realpath(sys.executable)
        has_journal = JOURNAL in (os.environ if environment is None else environment)
        if not (is_our_python and has_journal) or {"-I", "-E", "-S"} & set(options):
            self.note(Recording.cannot_watch, f"starts the program {Path(program).name}")

    def _connected(self, socket: Any, address: Any) -> None:
        if isinstance(address, tuple):  # any other address is a socket file on this machine
            self.note(Recording.cannot_watch, "uses the network")


def _variables_matter_to(caller: Caller) -> bool:
    return caller.library not in PLATFORM and not caller.is_bookkeeping


@cache
def _our_packages() -> tuple[str, ...]:
    return tuple(f"{folder}/" for package in OURS for folder in home(package))


def _absolute(path: Any) -> str:
    return os.path.abspath(os.fsdecode(path))  # noqa: PTH100
