"""How many workers this machine can keep busy."""

import math
import os
import sys
from contextlib import suppress
from pathlib import Path


def usable_cores() -> int:
    """The cores of this process's affinity mask, within its container's quota."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    root = Path("/sys/fs/cgroup")
    with suppress(OSError):
        own = Path("/proc/self/cgroup").read_text().rpartition("::/")[2].strip()
        return min(cores, cpu_quota(root, own) or cores)
    return cores


def cpu_quota(root: Path, group: str) -> int | None:
    """The tightest CPU limit of a control group and its parents, in either version of cgroups."""
    folders = [root / part for part in (Path(group), *Path(group).parents)]
    sources = [[folder / "cpu.max"] for folder in folders]
    sources.append([root / "cpu/cpu.cfs_quota_us", root / "cpu/cpu.cfs_period_us"])
    limits = []
    for files in sources:
        with suppress(OSError, ValueError):
            quota, period = map(int, " ".join(file.read_text() for file in files).split())
            limits += [math.ceil(quota / period)] if quota > 0 else []
    return min(limits, default=None)
