"""A results folder.

Each file is named by its key and is written atomically. So several runs can share a folder, and two
folders can be merged by copying one into the other.
"""

import gzip
import io
import json
import logging
import os
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from urllib.parse import quote, unquote

import numpy as np

from bench_core import cache
from bench_core.files import claimed, claiming, digest, write_atomic
from bench_core.sdk import Array
from bench_core.store.formats import upgraded_run
from bench_core.store.records import Failure, Record, decode
from bench_core.store.runs import Run

READ_ERRORS = (OSError, EOFError, ValueError, KeyError, TypeError, zlib.error)
MODELS_GB = 5.0
ANY_KEY = "[0-9a-f]" * 32  # so that we never touch a file that the user keeps beside ours
log = logging.getLogger("spikegrid")


def _retry_note(record: Record) -> str:
    """Returns the last line of a failure that happened while this record was being replaced.

    A failure without it does not hide the record: it may come from a merged folder.
    """
    return f"\nThis was an attempt to replace the record made at {record.made_at!r}.\n"


def models_limit_bytes() -> float:
    """Returns the space that the fitted models of a results folder may take."""
    return cache.limit_bytes("BENCH_MODELS_GB", MODELS_GB)


class Store:
    """Reads and writes the files of one results folder. A damaged file counts as missing."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser()
        self._records: dict[str, Record] = {}  # those that were read from the folder
        self._saved: dict[str, Record] = {}  # those that this object has written
        self._reported: set[Path] = set()

    def record_path(self, key: str) -> Path:
        return self.folder / f"records/{key[:2]}/{key}.json.gz"

    def scores_path(self, key: str) -> Path:
        return self.folder / f"records/{key[:2]}/{key}.scores.npy.gz"

    def failure_path(self, key: str) -> Path:
        return self.folder / f"failures/{key}.txt"

    def record(self, key: str) -> Record | None:
        """Returns the record, or `None` if it is missing or damaged."""
        if key in self._saved:
            return self._saved[key]
        if key not in self._records:
            path = self.record_path(key)
            with self._reading(path, "Its cell counts as not run."):
                record = decode(path.read_bytes(), path)
                if not record.key == key == digest(record.key_parts):
                    raise ValueError("it belongs to another cell")
                self._records[key] = record
        return self._records.get(key)

    def result(self, key: str) -> Record | None:
        """Returns the record, unless a later attempt at its cell has failed."""
        record = self.record(key)
        if record is None:
            return None
        failure = self.failure(key)
        if failure and failure.details.endswith(_retry_note(record)):
            return None
        return record

    def save_record(self, key: str, content: bytes, scores: bytes = b"") -> None:
        if scores:
            write_atomic(self.scores_path(key), scores)
        write_atomic(self.record_path(key), content)
        self._saved[key] = decode(content)  # now, while the workers are busy
        self.failure_path(key).unlink(missing_ok=True)

    def scores(self, key: str) -> Array | None:
        with self._reading(self.scores_path(key), "Its cell has no scores."):
            content = gzip.decompress(self.scores_path(key).read_bytes())
            return np.load(io.BytesIO(content), allow_pickle=False)
        return None

    def trim_models(self) -> None:
        """Deletes the least recently used models that exceed the limit. Their records stay."""
        cache.evict(self.folder.glob(f"models/{ANY_KEY}.npz"), models_limit_bytes())

    def forget(self) -> None:
        """Reads the records of other processes anew, since they may have replaced them."""
        self._records.clear()

    def failure(self, key: str) -> Failure | None:
        with self._reading(self.failure_path(key)):
            text = self.failure_path(key).read_text(encoding="utf-8")
            reason, _, details = text.partition("\n\n")
            return Failure(reason, details)
        return None

    def save_failure(self, key: str, failure: Failure) -> None:
        text = f"{failure.reason}\n\n{failure.details}"
        if record := self.record(key):
            text += _retry_note(record)
        write_atomic(self.failure_path(key), text.encode(errors="replace"))

    def suites(self) -> list[str]:
        return sorted({unquote(path.parent.name) for path in self.folder.glob("runs/*/*.json")})

    def runs(self, suite: str) -> Iterator[Run]:
        """Yields the suite's runs, with the latest first."""
        for path in sorted(self._runs_folder(suite).glob("*.json"), reverse=True):
            run = None
            with self._reading(path, "It is ignored."):
                run = Run.model_validate(upgraded_run(json.loads(path.read_bytes()), path))
            if run:
                yield run

    def save_run(self, run: Run) -> None:
        """Stores the run as its suite's latest, and deletes any earlier run that is identical."""
        folder, content = self._runs_folder(run.info.suite), run.model_dump_json().encode()
        ending = f"-{digest(content)}.json"
        identical = list(folder.glob(f"*{ending}"))
        write_atomic(folder / f"{time.time_ns()}{ending}", content)
        for path in identical:
            path.unlink(missing_ok=True)

    def working_on(self, keys: Iterable[str]) -> AbstractContextManager[None]:
        """Shows these cells as running, for as long as this process lives."""
        return claiming(self.folder / "active", keys)

    def running(self) -> set[str]:
        """Returns the keys of the cells that live processes are working on."""
        return claimed(self.folder / "active")

    def suite_name(self, name: str, file: Path | None) -> str:
        """Returns the name under which a suite's runs and reports are kept.

        That is `name`, unless another suite has taken it. A file then gets the names of its
        folders as a prefix, as in `study-suite`, and a built-in suite gets the ending `-built-in`.
        """
        candidates = [name]
        for folder in file.resolve().parents if file else ():
            candidates.append(f"{folder.name or 'root'}-{candidates[-1]}")
        candidates.append(f"{name}-built-in")
        latest_runs = {candidate: next(self.runs(candidate), None) for candidate in candidates}
        stored_file = self.relative(file) if file else ""
        for candidate, run in latest_runs.items():
            if run and run.info.file == stored_file:
                return candidate
        for candidate, run in latest_runs.items():
            if run is None or self._is_unowned(run):
                return candidate
        return name

    def _is_unowned(self, run: Run) -> bool:
        """Whether another suite may take the name of this run."""
        if run.info.file:
            return not (self.folder / run.info.file).exists()
        return not run.code_inputs  # format 1 noted neither these nor the suite's file

    def relative(self, path: Path) -> str:
        """Returns the path relative to this folder, so that a project can be moved as a whole."""
        return os.path.relpath(path.resolve(), self.folder.resolve())

    def _runs_folder(self, suite: str) -> Path:
        return self.folder / "runs" / quote(suite, safe="")

    @contextmanager
    def _reading(self, path: Path, consequence: str = "") -> Iterator[None]:
        try:
            yield
        except (FileNotFoundError, NotADirectoryError):
            pass
        except READ_ERRORS:
            if path not in self._reported:
                self._reported.add(path)
                log.warning("%s is damaged or unreadable. %s", path, consequence)
