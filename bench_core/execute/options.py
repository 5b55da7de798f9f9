"""Where and how tasks run. None of this changes a result."""

from dataclasses import dataclass
from importlib.util import find_spec
from numbers import Integral

from bench_core.errors import UserError, unknown

EXECUTORS = {"local": "", "slurm": "submitit", "dask": "distributed"}  # with the module each needs


@dataclass(frozen=True, kw_only=True)
class Execution:
    """The options of a run that choose its executor. `bench_core.run` documents them."""

    executor: str = "local"
    jobs: int | None = None
    timeout_s: float | None = None
    scheduler: str | None = None
    detach: bool = False
    debug: bool = False

    def __post_init__(self) -> None:
        if self.executor not in EXECUTORS:
            raise unknown("executor", self.executor, EXECUTORS)
        if (module := EXECUTORS[self.executor]) and not find_spec(module):
            raise UserError(
                f"--executor {self.executor} needs the extra `cluster`. "
                "In the Spikegrid folder, run: pip install '.[cluster]'"
            )
        if self.jobs is not None and not (isinstance(self.jobs, Integral) and self.jobs >= 1):
            raise UserError(f"--jobs must be a whole number of at least 1, not {self.jobs!r}.")
        if self.timeout_s is not None and not self.timeout_s > 0:
            raise UserError(f"--timeout must be above 0 seconds, not {self.timeout_s:g}.")
        if self.scheduler and self.executor != "dask":
            raise UserError("--scheduler needs --executor dask.")
        if self.debug and self.executor != "local":
            raise UserError("--debug runs in this process, so it cannot be used with --executor.")
        if self.detach and self.executor != "slurm":
            raise UserError("--detach needs --executor slurm.")
