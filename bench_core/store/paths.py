"""The paths in a results folder that the workers write to: fitted models and logs."""

import re
from pathlib import Path


def model_path(results: Path, fit_key: str) -> Path:
    return results / "models" / f"{_safe(fit_key)}.npz"


def log_path(results: Path, model: str, size: int, seed: int, fit_key: str) -> Path:
    """Returns the file for what a model prints during one fit and its tests."""
    return results / "logs" / f"{_safe(model)[:80]}-{size}-seed{seed}-{fit_key[:8]}.log"


def _safe(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9.=]+", "-", name).strip("-.")
