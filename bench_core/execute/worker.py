"""The program of a worker process. It receives tasks and sends events, `None` after each task."""

import faulthandler
import logging
import sys
import threading
import time
from multiprocessing.connection import Connection

from bench_core.data.base import Base
from bench_core.execute.evaluate import Job
from bench_core.execute.events import Event, Notice, Working
from bench_core.plan.tasks import Task
from bench_core.sdk import reporting

UPDATE_S = 0.2


class _Reporter(logging.Handler):
    """Passes steps, progress and the harness's warnings to the parent."""

    def __init__(self, parent: Connection) -> None:
        super().__init__()
        self.parent, self.sending = parent, threading.Lock()
        self.task, self.text, self.sent_at = "", "", 0.0

    def send(self, event: Event | None) -> None:
        with self.sending:  # a model may report progress from its own threads
            self.parent.send(event)

    def emit(self, record: logging.LogRecord) -> None:
        self.send(Notice(record.getMessage()))

    def announce(self, step: str) -> None:
        self.text = f"{self.task}: {step}"
        self.send(Working(self.text))

    def progress(self, share: float) -> None:
        if time.monotonic() - self.sent_at > UPDATE_S:
            self.sent_at = time.monotonic()
            self.send(Working(self.text, float(share)))


def serve(parent: Connection) -> None:
    faulthandler.enable()
    reporter = _Reporter(parent)
    reporting.listeners.append(reporter.progress)
    logging.getLogger("spikegrid").addHandler(reporter)
    bases: dict[str, Base] = {}
    while True:
        task: Task
        task, new_bases = parent.recv()
        bases |= new_bases
        reporter.task = str(task)
        reporter.announce("starting")
        for outcome in Job(task, bases, reporter.announce).run():
            reporter.send(outcome)
        reporter.send(None)


if __name__ == "__main__":
    serve(Connection(int(sys.argv.pop())))
