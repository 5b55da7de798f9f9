"""Registers the reservoir and its chain."""

from bench_core.hooks import Component, Model, hookimpl


@hookimpl
def bench_classifiers() -> list[Component]:
    summary = "A fixed recurrent LIF network with a linear readout"
    target = "spikegrid_liquid.reservoir:Reservoir"
    return [Component("reservoir", summary, target, learning_rule="Ridge regression")]


@hookimpl
def bench_models() -> list[Model]:
    return [Model("liquid", "A liquid state machine", chain=("latency", "reservoir"))]
