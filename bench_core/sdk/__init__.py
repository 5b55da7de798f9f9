"""All that a component needs from the harness. It imports NumPy and nothing heavier."""

from bench_core.errors import MissingDataError, UnsupportedError, UserError
from bench_core.sdk.costs import Costs
from bench_core.sdk.decision import Decision, winner_take_all
from bench_core.sdk.kinds import Array, Data, Events, Features, Images, Latencies, Rates, Spikes
from bench_core.sdk.protocols import AT_TEST, Classifier, Splits, Trace, Transformer
from bench_core.sdk.reporting import progress
from bench_core.sdk.sampling import as_events, sample_seeds

__all__ = [
    "AT_TEST",
    "Array",
    "Classifier",
    "Costs",
    "Data",
    "Decision",
    "Events",
    "Features",
    "Images",
    "Latencies",
    "MissingDataError",
    "Rates",
    "Spikes",
    "Splits",
    "Trace",
    "Transformer",
    "UnsupportedError",
    "UserError",
    "as_events",
    "progress",
    "sample_seeds",
    "winner_take_all",
]
