"""Builds a graph layer by layer, from the equations of a network that runs in steps.

The leaky neurons are written as snntorch writes them: for Euler's method with a step of 0.1 ms.
"""

from dataclasses import replace
from typing import Any

import nir
import numpy as np

from bench_core.sdk import Array
from bench_plugins.surrogate.nir.settings import METADATA_KEY, SNNTORCH, Settings

STEP_S = SNNTORCH.dt_ms / 1000
LEAST_LEAK = 1e-9  # replaces a leak of 0, whose time constant would be infinite
SILENCING = 1e6  # an inhibition that no input overcomes


class Builder:
    """A chain of nodes, in which each feeds the next. Weights are (outputs, inputs)."""

    def __init__(self, shape: tuple[int, ...]):
        self.nodes: dict[str, nir.NIRNode] = {"input": nir.Input(np.array(shape))}
        self.edges: list[tuple[str, str]] = []
        self.last, self.shape = "input", shape
        self.settings: Settings = SNNTORCH

    def add(self, kind: str, node: nir.NIRNode, shape: tuple[int, ...] | None = None) -> str:
        """Appends a node, and returns its name. Give `shape` if the node changes the shape."""
        name = f"{kind}_{len(self.nodes)}"
        self.nodes[name] = node
        self.edges.append((self.last, name))
        self.last, self.shape = name, shape or self.shape
        return name

    def set(self, **settings: Any) -> None:
        """States in the file how the graph is to be run."""
        self.settings = replace(self.settings, **settings)

    def set_steps(self, steps: int, window_ms: float | None) -> None:
        """States that an image, or a recording of this length, takes this many steps."""
        if window_ms is None:
            self.set(image_steps=steps)
        else:
            self.set(bin_ms=window_ms / steps, split_frames=True)

    def dense(self, weight: Array, bias: Array | None = None) -> None:
        weight = np.ascontiguousarray(weight, np.float32)
        node = nir.Linear(weight) if bias is None else nir.Affine(weight, bias.astype(np.float32))
        self.add("dense", node, weight.shape[:1])

    def convolution(self, weight: Array, padding: tuple[int, int]) -> None:
        bias = np.zeros(len(weight), np.float32)
        node = nir.Conv2d(self.shape[1:], weight, 1, tuple(padding), 1, 1, bias)
        self.add("convolution", node, tuple(node.output_type["output"].tolist()))

    def sum_pooling(self, side: int) -> None:
        maps, height, width = self.shape
        node = nir.SumPool2d(np.full(2, side), np.full(2, side), np.zeros(2, int))
        self.add("pooling", node, (maps, height // side, width // side))

    def flatten(self) -> None:
        """Flattens the signal. Negative axes mean the same with and without an axis of samples."""
        node = nir.Flatten(np.array(self.shape), start_dim=-len(self.shape), end_dim=-1)
        self.add("flatten", node, (int(np.prod(self.shape)),))

    def integrate_and_fire(self, threshold: float) -> None:
        """Adds neurons without a leak, which fire when they reach `threshold`.

        NIR's neurons fire only above their threshold. So the file's threshold and reset both lie
        one rounding step lower.
        """
        below = np.nextafter(self._each(threshold), 0)
        self.add("neurons", nir.IF(r=self._each(1), v_threshold=below, v_reset=below - threshold))

    def leaky_sum(self, decay: float) -> None:
        """Adds y[t] = decay·y[t-1] + x[t] as a loop, because snntorch and Norse load no LI node."""
        self.flatten()
        self.recurrent(decay * np.eye(self.shape[0]))

    def delayed_dense(self, weight: Array, delays: Array, bias: Array | None = None) -> None:
        """Adds synapses that each have their own delay, in steps.

        NIR delays whole signals, so each delay gets a branch with the weights of its synapses.
        """
        source = self.last, self.shape
        ends: list[str] = []
        for delay in np.unique(delays):
            self.last, self.shape = source
            if delay:
                self.add("delay", nir.Delay(self._each(delay * STEP_S)))
            self.dense(weight * (delays == delay), None if ends else bias)
            ends.append(self.last)
        self.flatten()  # the node at which the branches meet
        self.edges += [(end, self.last) for end in ends[:-1]]

    def silence_after(self, steps: int) -> None:
        """Stops the last neurons from firing after this many steps, by a delayed inhibition."""
        neurons, shape = self.last, self.shape
        inputs = self.nodes["input"].input_type["input"]
        self.last = "input"
        self.dense(np.zeros((1, *inputs)), np.ones(1))  # always 1
        self.add("delay", nir.Delay(self._each(steps * STEP_S)))
        self.dense(np.full((*shape, 1), -SILENCING))
        self.edges.append((self.last, neurons))
        self.last = neurons

    def current_based(self, alpha: float, beta: float, threshold: float = 1.0) -> None:
        """Adds neurons with I[t] = alpha·I[t-1] + x[t] and U[t] = beta·U[t-1] + I[t].

        A spike sets U to 0.
        """
        synapse_steps, membrane_steps = _time_constant(alpha), _time_constant(beta)
        node = nir.CubaLIF(
            tau_syn=self._each(synapse_steps * STEP_S),
            tau_mem=self._each(membrane_steps * STEP_S),
            r=self._each(membrane_steps),
            v_leak=self._each(0),
            v_threshold=self._each(threshold),
            w_in=self._each(synapse_steps),
        )
        self.add("neurons", node)

    def subtracting(self, decay: float, threshold: float, drop: float) -> None:
        """Adds neurons with U[t] = decay·U[t-1] + x[t] - drop·S[t-1] and S = (U > threshold).

        NIR has no reset by subtraction. But it never resets a synaptic current, so that current
        holds U. The membrane only passes it on, and each neuron inhibits itself by `drop`.
        """
        self.current_based(alpha=decay, beta=0.0, threshold=threshold)
        self.recurrent(-drop * np.eye(self.shape[0]))

    def recurrent(self, weight: Array) -> None:
        """Feeds the last node's output back to it, one step later."""
        neurons = self.last
        self.dense(weight)
        # This Flatten changes nothing. Without it, snntorch 1.0 takes the loop for one of its own
        # recurrent layers, and sends the layer's input through the recurrent weights.
        self.flatten()
        self.edges.append((self.last, neurons))
        self.last = neurons

    def sum_pools(self, pool: int) -> None:
        """Adds up each run of `pool` outputs, so that the graph has one output for each class."""
        if pool > 1:
            self.dense(np.eye(self.shape[0] // pool).repeat(pool, axis=1))

    def graph(self) -> nir.NIRGraph:
        nodes = self.nodes | {"output": nir.Output(np.array(self.shape))}
        edges = [*self.edges, (self.last, "output")]
        return nir.NIRGraph(nodes, edges, metadata={METADATA_KEY: dict(vars(self.settings))})

    def _each(self, value: float) -> Array:
        return np.full(self.shape, value, np.float32)


def _time_constant(decay: float) -> float:
    """Returns the time constant in steps at which Euler's method keeps this share per step."""
    return 1 / max(1 - decay, LEAST_LEAK)
