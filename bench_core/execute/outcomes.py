"""Stores what an executor reports."""

import logging
import time
from collections.abc import Iterable, Iterator

from bench_core.execute.events import Event, Failed, Finished, Notice, Recorded, Working
from bench_core.store.folder import Store

TRIM_EVERY_S = 60
log = logging.getLogger("spikegrid")


def store_outcomes(events: Iterable[Event], store: Store) -> Iterator[Finished | Working]:
    """Stores each record and failure as it arrives, and yields the events that show progress."""
    shown_topics, trimmed_at = set(), time.monotonic()
    for event in events:
        if isinstance(event, Recorded):
            store.save_record(event.key, event.content, event.scores)
            yield Finished(event.key)
        elif isinstance(event, Failed):
            store.save_failure(event.key, event.failure)
            yield Finished(event.key, failed=True)
        elif isinstance(event, Notice):
            topic = event.topic or event.text
            if topic not in shown_topics:
                shown_topics.add(topic)
                log.warning("%s", event.text)
        elif isinstance(event, Finished | Working):
            yield event
        if time.monotonic() - trimmed_at > TRIM_EVERY_S:
            store.trim_models()
            trimmed_at = time.monotonic()
    store.trim_models()
