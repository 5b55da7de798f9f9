"""What a run tells the user before it starts and after it has ended."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from bench_core.session import Session
from bench_core.store.results import Results

REASONS_SHOWN = 10
UNSUCCESSFUL = ("failed", "stale")


def opening_lines(session: Session) -> Iterator[str]:
    """Says what data was read, how many cells are reused, and why others run again."""
    for source in session.plan.datasets:
        dataset = source.dataset
        yield (
            f"Data {source.name}: {len(dataset.train):,} training and {len(dataset.test):,} "
            f"test samples in {len(dataset.classes):,} classes, as {dataset.spec}."
        )
        yield from (f"  {note}" for note in source.about.notes)
    counts = Counter(session.pending.states())
    total = counts["cached"] + counts["to run"] + counts["stale"]
    yield f"Reusing {counts['cached']:,} of {total:,} cells."
    for (model, reason), count in session.pending.reasons("stale").most_common(REASONS_SHOWN):
        yield f"  {model} runs again in {count:,} of them: {reason}"


def closing_lines(session: Session, results: Results) -> Iterator[str]:
    """Counts the cells by their outcome, and says why any of them failed."""
    pending = session.pending
    counts = Counter({"computed": 0, "cached": 0})
    causes = defaultdict(list)
    cells = zip(pending.run.cells, pending.states(), results.cells, strict=True)
    for planned, state, cell in cells:
        if cell.status == "ok":
            counts["cached" if state == "cached" else "computed"] += 1
        else:
            counts[cell.status] += 1
        if cell.status in UNSUCCESSFUL:
            causes[cell.model, cell.status, cell.reason].append(planned.key)
    words = [word for word in ("computed", "cached", "skipped", *UNSUCCESSFUL) if word in counts]
    yield f"Cells: {', '.join(f'{counts[word]:,} {word}' for word in words)}."
    if any(task.log.exists() for task in pending.tasks):
        yield f"What the models printed is in {session.store.folder / 'logs'}."
    for (model, status, reason), keys in list(causes.items())[:REASONS_SHOWN]:
        if status == "stale":
            yield f"{model} has no figure in {len(keys):,} of its cells: {reason}"
        else:
            yield f"{model} failed in {len(keys):,} of its cells: {reason}"
            yield f"  Traceback and output: {session.store.failure_path(keys[0])}"
