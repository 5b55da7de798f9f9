"""Counts the costs of torch networks, whatever framework or loop they are written in.

`watcher` sees every operator that torch runs. With `origins` it follows where each tensor comes
from, with `products` it counts synaptic operations, and with `activity` it counts neurons and
units. `counter` adds up the result. `meter` does this for a model that has its own `predict`.
"""

from bench_plugins.surrogate.counting.counter import count

__all__ = ["count"]
