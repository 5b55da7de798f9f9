"""Registers the encoders."""

from bench_core.hooks import Component, hookimpl
from bench_plugins.papers import HUSSAIN_2014, XU_2018

ENCODERS = "bench_plugins.encoders.encoders"


@hookimpl
def bench_encoders() -> list[Component]:
    return [
        Component(
            "latency",
            "One spike per input, earlier for a stronger input",
            f"{ENCODERS}:Latency",
            XU_2018,
        ),
        Component("poisson", "A Poisson rate proportional to the input", f"{ENCODERS}:Poisson"),
        Component(
            "threshold",
            "A high rate above a threshold, and a low rate below it",
            f"{ENCODERS}:Threshold",
            HUSSAIN_2014,
        ),
    ]
