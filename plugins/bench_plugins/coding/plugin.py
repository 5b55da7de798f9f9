"""Registers the encoders and the kinds of spike damage."""

from bench_core.hooks import Component, Variant, hookimpl
from bench_plugins.papers import HUSSAIN_2014, XU_2018

ENCODERS = "bench_plugins.coding.encoders"


@hookimpl
def bench_encoders() -> list[Component]:
    return [
        Component("latency", "One spike, earlier if stronger", f"{ENCODERS}:Latency", XU_2018),
        Component("poisson", "A Poisson rate in proportion", f"{ENCODERS}:Poisson"),
        Component("threshold", "A high or a low rate", f"{ENCODERS}:Threshold", HUSSAIN_2014),
    ]


@hookimpl
def bench_variants() -> list[Variant]:
    return [
        Variant(
            "jitter",
            "Gaussian noise on spike times (level: ms)",
            "bench_plugins.coding.damage:jitter",
            level=1.0,
            level_name="Spike jitter (ms)",
            spikes=True,
        ),
        Variant(
            "loss",
            "Spikes dropped at random (level: share)",
            "bench_plugins.coding.damage:loss",
            level=0.1,
            level_name="Share of spikes lost",
            max_level=1.0,
            spikes=True,
        ),
    ]
