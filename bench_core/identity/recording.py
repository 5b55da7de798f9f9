"""Collects the inputs of one piece of work. What the work wrote itself is not an input."""

import os
import re
import uuid
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from string import digits

from bench_core.identity.inputs import (
    PATH_KINDS,
    SESSION,
    SET_BY_HARNESS,
    UNSTEADY,
    Inputs,
    current_value,
    variable_value,
)
from bench_core.identity.sources import SourceBundle

FILE_NAME = re.compile(r"[^\n\0*?<>|{}%]*\w\.(?!log$)[A-Za-z]\w{0,11}")
COMPILED_FORMATS = (".h5", ".hdf5", ".nir", ".onnx", ".safetensors", ".parquet", ".feather")
VARIABLE_NAME = re.compile(r"[A-Z][A-Z0-9_]*")


class Recording:
    """The inputs that have been seen so far. Paths are absolute until `inputs` shortens them."""

    def __init__(self, environment: Mapping[str, str], outputs: set[str]) -> None:
        self._outputs = outputs  # all that this process has written, such as a log that stays open
        self.folder = Path.cwd()
        self._on_new_input: Callable[[], None] = lambda: None
        self._environment = environment  # a copy from before the work could change it
        self.seen: Inputs = {}
        self._guessed: Inputs = {}  # these are dropped if the work turns out to write them
        self._adopted: Inputs = {}  # the inputs of the stored values that the work has used
        self._made: set[str] = set()  # files whose whole content the work wrote
        self._extended: set[str] = set()  # logs that it appended to, and folders that it made
        self._appendable: set[str] = set()
        self._new_folders: set[str] = set()
        self._temporary: tuple[str, ...] = ()
        self._given_in_full: set[str] = set()
        self.read_back: set[str] = set()  # files of its own that the work has read
        self._covered: tuple[str, ...] = ()  # folders whose files need not be noted one by one
        self._fixed_places: tuple[str, ...] = ()  # absolute paths that the code spells out
        self._declared = False

    def call_on_new_input(self, function: Callable[[], None]) -> None:
        self._on_new_input = function

    def saw(self, name: str, value: str) -> None:
        is_new = name not in self.seen
        if self.seen.setdefault(name, value) != value:
            self.seen[name] = UNSTEADY
        if is_new:
            self._on_new_input()

    def looked_at(self, kind: str, path: str, guess: bool = False) -> None:
        """Notes the present value of a path. A `guess` is dropped if the work writes there."""
        name = f"{kind} {path}"
        if kind == "file" and (path in self._made or path.startswith(self._temporary)):
            self.read_back.add(path)
        if path in self._made or f"{path}/".startswith(self._covered):
            return
        if guess:
            if name not in self._guessed:
                self._guessed[name] = current_value(name, self.folder)
        elif name not in self.seen or kind == "file":  # a second reading may find other content
            self.saw(name, current_value(name, self.folder))

    def replaced(self, path: str) -> None:
        """Notes that the work has written the whole content of this file."""
        self._made.add(path)
        self._outputs.add(path)

    def extended(self, path: str) -> None:
        """Notes that the work writes to this file, which may also hold older content."""
        self._extended.add(path)
        self._outputs.add(path)

    def opened_to_append(self, path: str) -> None:
        self.looked_at("file", path, guess=True)
        self._appendable.add(path)

    def moved(self, source: str, target: str) -> None:
        if source in self._made or f"{source}/".startswith(self._covered):
            self._made.add(target)
        else:
            self.looked_at("tree", source)

    def made_temporary_folder(self, path: str) -> None:
        self._covered += (f"{path}/",)
        self._temporary += (f"{path}/",)

    def made_folder(self, path: str) -> None:
        self._extended.add(path)
        self._new_folders.add(path)

    def was_given_in_full(self, path: str) -> None:
        """Notes that the work opened this file by its absolute path.

        In a copy of the project, that path may lead to the copy's file or still to the original. So
        both count as inputs, and the original counts for as long as it exists.
        """
        self._given_in_full.add(path)

    def cannot_watch(self, action: str) -> None:
        """Notes an action whose inputs are unknown, so that the result is never reused."""
        self.seen.setdefault(f"unwatched {action}", uuid.uuid4().hex)

    def read_variable(self, name: str, named: bool = False) -> None:
        if not SET_BY_HARNESS.fullmatch(name) and (named or not SESSION.fullmatch(name)):
            self.saw(f"variable {name}", variable_value(name, self._environment))

    def depends_on(self, paths: Iterable[str | Path]) -> None:
        """Notes all files at or below these paths."""
        for path in paths:
            absolute = self.absolute(Path(path).expanduser())
            self.looked_at("tree", absolute)
            self._covered += (f"{absolute}/",)

    def declare(self, paths: Iterable[str | Path]) -> None:
        """Notes a model's `depends_on`, which promises that unwatched actions read nothing else."""
        self.depends_on(paths)
        self._declared = True

    def look_for_names(self, bundle: SourceBundle, parameters: Iterable[object] = ()) -> None:
        """Notes the files and variables that a parameter or a string in the user's source names.

        Compiled code could read these without being seen.
        """
        given = set(_texts(parameters))
        named = {text for text in given | bundle.strings if text.isprintable()}
        self._fixed_places += tuple(text for text in named if text.startswith("/") and text[1:])
        own_folders = {Path(bundle.paths[module]).parent for module in bundle.shipped}
        for text in named:
            if VARIABLE_NAME.fullmatch(text):
                self.read_variable(text, named=True)
            if not (text in given or bundle.calls_compiled_code or text.endswith(COMPILED_FORMATS)):
                continue
            for folder in {self.folder, *own_folders}:
                path = self.absolute(folder / os.path.expanduser(text))  # noqa: PTH111
                is_file = os.path.isfile(path) and not path.endswith(".log")  # noqa: PTH113
                if is_file or FILE_NAME.fullmatch(text):
                    self.looked_at("source" if path.endswith(".py") else "file", path, guess=True)
        for text in given & named - {""}:
            path = self.absolute(os.path.expanduser(text))  # noqa: PTH111
            if os.path.isdir(path) and not self.folder.is_relative_to(path):  # noqa: PTH112
                self.looked_at("tree", path, guess=True)

    def adopt(self, inputs: Inputs) -> None:
        """Takes over the inputs of a stored value that the work uses."""
        self._adopted |= inputs

    def absolute(self, path: str | Path) -> str:
        return os.path.normpath(self.folder / path)

    def inputs(self) -> Inputs:
        """Returns all inputs so far, without those that concern the work's own output."""
        for path in self._appendable - self._made:
            if self._guessed.get(f"file {path}") != current_value(f"file {path}", self.folder):
                self._extended.add(path)
        written = self._outputs | self._made | self._extended
        found = {}
        for name, value in (self._guessed | self.seen).items():
            kind, _, subject = name.partition(" ")
            if name not in self.seen and _holds_any(subject, written):
                continue
            if self._concerns_own_output(kind, subject):
                continue
            if kind == "unwatched" and self._declared:
                continue
            if kind not in PATH_KINDS and kind != "pattern":
                found[name] = value
                continue
            short = self._shortened(subject)
            found[f"{kind} {short}"] = value
            if kind == "file" and subject in self._given_in_full and short != subject:
                found[f"original {subject}"] = value
        merged = self._adopted | found
        for name, value in self._adopted.items():
            if merged[name] != value:
                merged[name] = UNSTEADY
        return merged

    def _concerns_own_output(self, kind: str, path: str) -> bool:
        """Returns whether the work looked only to prepare a log, or to find a free name."""
        numbered = [each for each in self._new_folders if each[-1].isdigit()]  # such as runs/exp3
        if kind == "listing":
            return any(str(Path(each).parent) == path for each in numbered)
        if kind == "presence" and path[-1].isdigit():
            stems = {each.rstrip(digits) for each in numbered}
            return path in self._extended or path.rstrip(digits) in stems
        if kind == "status":
            return path in self._extended or path in self._made
        return kind == "presence" and path in self._extended

    def _shortened(self, path: str) -> str:
        """Makes a nearby path relative, so that a copy of the project checks its own files."""
        if path.startswith(self._fixed_places) or not path.startswith(str(self.folder.parent)):
            return path
        return os.path.relpath(path, self.folder)


def _holds_any(path: str, written: set[str]) -> bool:
    return path in written or any(each.startswith(f"{path}/") for each in written)


def _texts(values: Iterable[object]) -> Iterable[str]:
    for value in values:
        if isinstance(value, str | Path):
            yield str(value)
        elif isinstance(value, list | tuple | dict):
            yield from _texts(value.values() if isinstance(value, dict) else value)
