"""The reference results: for each built-in suite, per-seed figures and their provenance."""

from pathlib import Path

from bench_core.errors import UserError

MARKER = ".reference"  # a folder that holds this file is never written by a run


def reference_folder() -> Path:
    """Returns their folder. A wheel has it in the package, and a checkout in `results`."""
    packaged = Path(__file__).parent / "reference_results"
    return packaged if packaged.is_dir() else Path(__file__).parents[2] / "results" / "reference"


def protect(folder: Path) -> None:
    """Raises `UserError` if the folder holds reference results, which no run may overwrite."""
    if (folder / MARKER).exists():
        raise UserError(f"{folder} holds the reference results. Choose another folder.")
