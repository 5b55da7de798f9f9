"""Decodes NumPy files that each hold the events of one sample."""

from pathlib import Path

from bench_plugins.datasets.events.columns import RawRecording, raw_recording
from bench_plugins.datasets.formats import npz
from bench_plugins.datasets.options import ReadOptions


def read_file(file: Path, options: ReadOptions) -> RawRecording:
    """Reads a structured array, named arrays, or a plain array whose columns the user names."""
    return raw_recording(file, npz.read_sample(file, file.read_bytes()), options.columns)
