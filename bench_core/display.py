"""Shows a run's progress on standard error."""

import time
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn
from rich.table import Column

from bench_core.errors import printable
from bench_core.execute.events import Finished, Working

LOG_EVERY_S = 20


class Display:
    """Draws progress bars on a terminal or in a notebook. A log file gets occasional lines."""

    def __init__(self, cells: int, shown: bool = True) -> None:
        self.console = Console(stderr=True, quiet=not (shown and cells))
        self.live = (self.console.is_terminal or self.console.is_jupyter) and not self.console.quiet
        text = Column(no_wrap=True, overflow="ellipsis", ratio=1)
        self.bars = Progress(
            TextColumn("{task.description}", markup=False, table_column=text),
            BarColumn(12),
            TimeElapsedColumn(),
            console=self.console,
            transient=True,
            expand=True,
            refresh_per_second=4,
        )
        self.cells, self.done, self.failed = cells, 0, 0
        self.overall = self.bars.add_task(self._summary(), total=cells)
        self.slots: dict[int, TaskID] = {}
        self.logged_at = time.monotonic()

    def _summary(self) -> str:
        failed = f", {self.failed:,} failed" if self.failed else ""
        return f"{self.done:,} of {self.cells:,} cells{failed}"

    def update(self, event: Finished | Working) -> None:
        if isinstance(event, Finished):
            self.done, self.failed = self.done + 1, self.failed + event.failed
            self.bars.update(self.overall, completed=self.done, description=self._summary())
        elif self.live:
            if event.slot not in self.slots:
                # rich would stop the clock of a bar that is full, but another step may follow.
                self.slots[event.slot] = self.bars.add_task("", total=1.001)
            bar = self.slots[event.slot]
            if not event.text:
                self.bars.remove_task(self.slots.pop(event.slot))
            else:
                self.bars.update(bar, completed=event.share, description=printable(event.text))
        elif event.text and time.monotonic() - self.logged_at > LOG_EVERY_S:
            self.logged_at = time.monotonic()
            share = f" ({event.share:.0%})" if event.share else ""
            self.console.out(f"{self._summary()}. {printable(event.text)}{share}", highlight=False)

    def __enter__(self) -> Self:
        if self.live:
            self.bars.start()
        return self

    def __exit__(self, *error: object) -> None:
        if self.live:
            self.bars.stop()
