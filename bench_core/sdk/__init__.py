"""All that a component needs from the harness. This package imports nothing heavier than NumPy.

The examples in its docstrings assume ``import numpy as np`` and ``from bench_core.sdk import *``.
"""

from bench_core.errors import MissingDataError, UnsupportedError, UserError
from bench_core.files import locked
from bench_core.folders import cache_dir
from bench_core.sdk.binning import as_frames
from bench_core.sdk.costs import Costs
from bench_core.sdk.decision import Decision, winner_take_all
from bench_core.sdk.kinds import (
    Array,
    Data,
    Events,
    Features,
    Frames,
    Images,
    Latencies,
    Rates,
    Spikes,
    concatenate,
)
from bench_core.sdk.protocols import (
    AT_TEST,
    PRETRAINED,
    Classifier,
    HasArchitecture,
    HasCosts,
    HasDiagnostics,
    HasState,
    HasTrace,
    Reader,
    Trace,
    Transformer,
)
from bench_core.sdk.reporting import checkpoint_path, log, progress
from bench_core.sdk.sampling import as_events, sample_seeds
from bench_core.sdk.splits import Batch, BatchedSplits, Splits

__all__ = [
    "AT_TEST",
    "PRETRAINED",
    "Array",
    "Batch",
    "BatchedSplits",
    "Classifier",
    "Costs",
    "Data",
    "Decision",
    "Events",
    "Features",
    "Frames",
    "HasArchitecture",
    "HasCosts",
    "HasDiagnostics",
    "HasState",
    "HasTrace",
    "Images",
    "Latencies",
    "MissingDataError",
    "Rates",
    "Reader",
    "Spikes",
    "Splits",
    "Trace",
    "Transformer",
    "UnsupportedError",
    "UserError",
    "as_events",
    "as_frames",
    "cache_dir",
    "checkpoint_path",
    "concatenate",
    "locked",
    "log",
    "progress",
    "sample_seeds",
    "winner_take_all",
]
