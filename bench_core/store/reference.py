"""The reference results: for each built-in suite, per-seed figures and their provenance."""

from pathlib import Path

from bench_core.errors import UserError

MARKER = ".reference"  # a folder that holds this file is never written by a run


def reference_folder() -> Path:
    """Inside the package in a wheel, and `results/reference` in a checkout."""
    packaged = Path(__file__).parent / "reference_results"
    return packaged if packaged.is_dir() else Path(__file__).parents[2] / "results" / "reference"


def protect(folder: Path) -> None:
    if (folder / MARKER).exists():
        raise UserError(f"{folder} holds the reference results. Choose another folder.")
