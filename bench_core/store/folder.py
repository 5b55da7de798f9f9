"""A results folder. Files are named by their content's key and appear by atomic rename, so runs
can share a folder and two folders merge by copying."""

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

DAMAGE = (OSError, EOFError, ValueError, KeyError, TypeError, zlib.error)
MODELS_GB = 5.0
ANY_KEY = "[0-9a-f]" * 32  # so that we never touch a file that the user keeps beside ours
log = logging.getLogger("spikegrid")


def _retried(record: Record) -> str:
    """Ends the failure of an attempt to replace a record. Any other may be a co-author's."""
    return f"\nThis was an attempt to replace the record made at {record.made_at!r}.\n"


class Store:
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
        """The record, if a sound one is there."""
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
        """The record, unless a later attempt at its cell has failed."""
        record = self.record(key)
        failure = self.failure(key) if record else None
        return None if record and failure and failure.details.endswith(_retried(record)) else record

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
        """Holds the stored models to their limit. Their figures stay."""
        cache.evict(
            self.folder.glob(f"models/{ANY_KEY}.npz"),
            cache.limit_bytes("BENCH_MODELS_GB", MODELS_GB),
        )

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
        record = self.record(key)
        text = f"{failure.reason}\n\n{failure.details}{_retried(record) if record else ''}"
        write_atomic(self.failure_path(key), text.encode(errors="replace"))

    def suites(self) -> list[str]:
        return sorted({unquote(path.parent.name) for path in self.folder.glob("runs/*/*.json")})

    def runs(self, suite: str) -> Iterator[Run]:
        """The suite's runs, latest first."""
        for path in sorted(self._runs_folder(suite).glob("*.json"), reverse=True):
            run = None
            with self._reading(path, "It is passed over."):
                run = Run.model_validate(upgraded_run(json.loads(path.read_bytes()), path))
            if run:
                yield run

    def save_run(self, run: Run) -> None:
        """Makes it the suite's latest. An earlier run of the very same plan gives way."""
        folder, content = self._runs_folder(run.info.suite), run.model_dump_json().encode()
        same = list(folder.glob(f"*-{digest(content)}.json"))
        write_atomic(folder / f"{time.time_ns()}-{digest(content)}.json", content)
        for path in same:
            path.unlink(missing_ok=True)

    def working_on(self, keys: Iterable[str]) -> AbstractContextManager[None]:
        """Shows these cells as running, for as long as this process lives."""
        return claiming(self.folder / "active", keys)

    def running(self) -> set[str]:
        return claimed(self.folder / "active")

    def suite_name(self, name: str, file: Path | None) -> str:
        """The name under which a suite's runs and reports are kept.

        A file's stem serves unless another suite has taken it. Then the names of the folders above
        the file go before it, as in `study-suite`.
        """
        names = [name]
        for folder in file.resolve().parents if file else ():
            names.append(f"{folder.name or 'root'}-{names[-1]}")
        names.append(f"{name}-built-in")
        owners = {each: next(self.runs(each), None) for each in names}
        own = self.relative(file) if file else ""
        for each, run in owners.items():
            if run and run.info.file == own and (own or each in (name, names[-1])):
                return each
        for each, run in owners.items():
            is_gone = run and run.info.file and not (self.folder / run.info.file).exists()
            # Format 1 did not note the file, so its runs belong to whichever suite asks.
            if not run or is_gone or not (run.info.file or run.code_inputs):
                return each
        return name

    def relative(self, path: Path) -> str:
        """A path as runs store it, so that a project can be moved or copied as a whole."""
        return os.path.relpath(path.resolve(), self.folder.resolve())

    def _runs_folder(self, suite: str) -> Path:
        return self.folder / "runs" / quote(suite, safe="")

    @contextmanager
    def _reading(self, path: Path, consequence: str = "") -> Iterator[None]:
        try:
            yield
        except (FileNotFoundError, NotADirectoryError):
            pass
        except DAMAGE:
            if path not in self._reported:
                self._reported.add(path)
                log.warning("%s is damaged or unreadable. %s", path, consequence)
