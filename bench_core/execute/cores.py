"""Counts the processor cores that a run may use."""

import math
import os
import sys
from contextlib import suppress
from pathlib import Path


def usable_cores() -> int:
    """Counts the cores that this process may run on, up to the CPU limit of its container."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    root = Path("/sys/fs/cgroup")
    with suppress(OSError):
        group = Path("/proc/self/cgroup").read_text().rpartition("::/")[2].strip()
        return min(cores, cpu_quota(root, group) or cores)
    return cores


def cpu_quota(root: Path, group: str) -> int | None:
    """Returns the lowest CPU limit of a Linux control group and its parents, if there is one."""
    folders = [root / part for part in (Path(group), *Path(group).parents)]
    # Version 2 of cgroups has the quota and its period in one file, and version 1 in two.
    sources = [[folder / "cpu.max"] for folder in folders]
    sources.append([root / "cpu/cpu.cfs_quota_us", root / "cpu/cpu.cfs_period_us"])
    limits = []
    for files in sources:
        with suppress(OSError, ValueError):
            text = " ".join(file.read_text() for file in files)
            quota, period = map(int, text.split())  # a quota of "max" or -1 means no limit
            if quota > 0:
                limits.append(math.ceil(quota / period))
    return min(limits, default=None)
