"""One run from its plan to its results. The command line and the Python API both use this."""

import logging
import tempfile
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from bench_core import cache
from bench_core.errors import UserError, unknown
from bench_core.execute.cores import usable_cores
from bench_core.execute.events import Event, Finished, Working
from bench_core.execute.local import local_gpus, run_here, run_in_this_process
from bench_core.execute.options import Execution
from bench_core.execute.outcomes import store_outcomes
from bench_core.files import claiming
from bench_core.folders import cache_dir
from bench_core.identity.inputs import Checker
from bench_core.plan.pending import Pending, find_pending
from bench_core.plan.planner import Plan, make_plan
from bench_core.report.checks import check_layout, stray_names
from bench_core.store.collect import collect
from bench_core.store.folder import Store, models_limit_bytes
from bench_core.store.reference import protect
from bench_core.store.results import Results
from bench_core.store.staleness import inconsistent_records, records_of
from bench_core.suite.request import Request

log = logging.getLogger("spikegrid")


@dataclass(frozen=True)
class Session:
    """A run that is planned and checked. No model has run yet, and no result is stored."""

    execution: Execution
    store: Store
    plan: Plan
    pending: Pending
    jobs: int
    gpus: list[str]

    def execute(self, watch: Callable[[Finished | Working], None] = lambda event: None) -> Results:
        """Computes the pending cells, and calls `watch` with each sign of progress."""
        protect(self.store.folder)
        self.store.save_run(self.pending.run)
        if self.pending.tasks:
            in_use = [source.dataset.key for source in self.plan.datasets]
            with claiming(cache_dir() / cache.IN_USE, in_use):
                self._compute(self.pending, watch)
                if not self.execution.detach:
                    self._repeat_inconsistent_cells()
                cache.trim()
        return collect(self.pending.run, self.store)

    def _repeat_inconsistent_cells(self) -> None:
        """If an input changed during the run, the cells that saw the old one run once more."""
        self.store.forget()
        reasons = inconsistent_records(self.pending.run, records_of(self.pending.run, self.store))
        if not reasons:
            return
        log.warning("%d cells run once more: %s.", len(reasons), next(iter(reasons.values())))
        consistent = {cell.key for cell in self.pending.run.cells} - reasons.keys()
        tasks = [task.without(consistent) for task in self.plan.tasks]
        self._compute(find_pending(replace(self.plan, tasks=tasks, checker=Checker()), self.store))
        self.store.forget()

    def _compute(
        self, work: Pending, watch: Callable[[Finished | Working], None] = lambda event: None
    ) -> None:
        with self.store.working_on(work.keys), closing(self._events(work)) as events:
            for event in store_outcomes(events, self.store):
                watch(event)

    def _events(self, work: Pending) -> Generator[Event, None, None]:
        execution = self.execution
        if execution.debug:
            return run_in_this_process(work.tasks)
        if execution.executor == "slurm":
            from bench_core.execute.slurm import run_on_slurm

            return run_on_slurm(self.plan, work, self.store, execution)
        if execution.executor == "dask":
            from bench_core.execute.dask import run_on_dask

            return run_on_dask(work.tasks, execution, self.jobs, self.gpus)
        return run_here(work.tasks, self.store, self.jobs, execution.timeout_s, self.gpus)


@contextmanager
def open_session(request: Request, execution: Execution, results: str | Path) -> Iterator[Session]:
    """Plans a run. A debugging run reuses nothing, and its results are deleted after the block."""
    if request.device not in ("cpu", "cuda"):
        raise unknown("device", request.device, ("cpu", "cuda"))
    is_here = execution.executor != "slurm" and not execution.scheduler
    gpus = local_gpus() if request.device == "cuda" and is_here else []
    cache.prepare()
    # A faulty limit is reported now, and not after the work.
    models_limit_bytes()
    cache.cache_limit_bytes()
    with ExitStack() as stack:
        if execution.debug:
            results = stack.enter_context(tempfile.TemporaryDirectory())
        store = Store(results)
        plan = make_plan(request, store)
        check_layout(plan.run.info, plan.catalog, own_data=request.data is None)
        if not (request.models or request.train or request.test or request.set):
            for message in stray_names(plan.run.info):
                log.warning("%s", message)
        if request.slurm and execution.executor != "slurm":
            raise UserError("--slurm needs --executor slurm. Without it the run would start here.")
        if execution.debug:
            forced = [replace(task, forced_run=str(results)) for task in plan.tasks]
            plan = replace(plan, tasks=forced)
        jobs = execution.jobs or max(usable_cores() // request.threads, len(gpus), 1)
        yield Session(execution, store, plan, find_pending(plan, store), jobs, gpus)
