"""Where and when a result was made."""

import platform
import re
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path


def provenance(libraries: dict[str, str], device: str) -> dict[str, str]:
    """Returns the versions, the hardware, the working folder's git commit and the present time."""
    found = _machine() | libraries
    if device == "cuda" and "torch" in sys.modules:
        found["gpu"] = sys.modules["torch"].cuda.get_device_name()
    found["time"] = datetime.now(UTC).isoformat(timespec="seconds")
    return found


@cache
def _machine() -> dict[str, str]:
    processor = platform.machine()
    with suppress(OSError):
        if line := re.search(r"model name\s*: *(.+)", Path("/proc/cpuinfo").read_text()):
            processor = line[1].strip()
    found = {
        "spikegrid": metadata.version("spikegrid"),
        "python": platform.python_version(),
        "numpy": metadata.version("numpy"),
        "machine": f"{processor}, {platform.system()}",
    }
    with suppress(OSError, subprocess.SubprocessError):
        command = ["git", "rev-parse", "--short=12", "HEAD"]
        found["commit"] = subprocess.check_output(
            command, stderr=subprocess.DEVNULL, text=True, timeout=10
        ).strip()
    return found
