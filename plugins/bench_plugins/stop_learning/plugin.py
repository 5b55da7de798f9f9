"""Registers the stop-learning network."""

from bench_core.hooks import Component, Model, hookimpl
from bench_plugins.papers import BRADER_2007

CHAIN = ("poisson", "stop-learning")
INPUT = {"poisson.max_hz": 200.0, "poisson.window_ms": 300.0}
PLAIN = {
    "stop-learning.jump": 1.0,
    "stop-learning.reach": 1.0,
    "stop-learning.probability": 0.01,
    "stop-learning.inhibition": 0.5,
    "stop-learning.threshold": 0.02,
    "stop-learning.margin": 0.01,
    "stop-learning.epochs": 20,
}


@hookimpl
def bench_classifiers() -> list[Component]:
    summary = "Pools of integrate-and-fire neurons with binary, stochastic synapses"
    target = "bench_plugins.stop_learning.classifier:StopLearning"
    return [Component("stop-learning", summary, target, BRADER_2007)]


@hookimpl
def bench_models() -> list[Model]:
    return [
        Model(
            "stop-learning",
            "Stop-learning, with a selective teacher and synapses that add up their jumps",
            CHAIN,
            INPUT,
            BRADER_2007,
        ),
        Model(
            "stop-learning-plain",
            "Stop-learning in its plain rate form: whole pools taught, synapses without memory",
            CHAIN,
            INPUT | PLAIN,
            BRADER_2007,
        ),
    ]
