"""Runs a graph step by step.

A node gets the sum of the signals on its incoming edges. A signal passes through the whole graph
in one step, except that it needs one step to go round a loop.
"""

from collections.abc import Iterable, Iterator
from graphlib import TopologicalSorter

import torch
from torch import Tensor, nn

from bench_core.sdk import UserError
from bench_plugins.surrogate.nir.graph import STATEFUL, Edge, Graph
from bench_plugins.surrogate.nir.layers import Delay, input_shape, layer
from bench_plugins.surrogate.nir.neurons import Integrator, Neurons, Synapse
from bench_plugins.surrogate.nir.settings import Settings


class Network(nn.Module):
    """The graph as a torch module. Each call is one step, and `reset` starts new samples."""

    def __init__(self, graph: Graph, settings: Settings):
        super().__init__()
        self.graph = graph
        self.layers: dict[str, nn.Module] = {}
        self.input_shapes: dict[str, tuple[int, ...]] = {}
        self.output_shapes: dict[str, tuple[int, ...]] = {}
        reached, closing = _search(graph)
        for name in reached:
            self._add_layer(name, settings)
        self.delayed = {_at_last_neurons(graph, edge) for edge in closing}
        self.sources = {name: graph.sources(name) for name in reached}
        waits_for = {
            name: [source for source in sources if (source, name) not in self.delayed]
            for name, sources in self.sources.items()
        }
        self.order = list(TopologicalSorter(waits_for).static_order())
        self.reset()

    def reset(self) -> None:
        """Puts every node at rest."""
        self.previous: dict[str, Tensor] = {}
        for module in self.modules():
            if isinstance(module, Integrator | Synapse | Delay):
                module.reset()

    def forward(self, inputs: Tensor) -> Tensor:
        """Returns the outputs of the next step, as (samples, outputs)."""
        samples = len(inputs)
        signals = {self.graph.input: inputs}
        for name in self.order:
            if name == self.graph.input:
                continue
            arriving = []
            for source in self.sources[name]:
                if (source, name) not in self.delayed:
                    signal = signals[source]
                elif self.previous:
                    signal = self.previous[source]
                else:
                    signal = inputs.new_zeros(samples, *self.output_shapes[source])
                arriving.append(signal.reshape(samples, *self.input_shapes[name]))
            signals[name] = self.layers[name](sum(arriving[1:], arriving[0]))
        self.previous = signals
        return signals[self.graph.output].reshape(samples, -1)

    @torch.no_grad()
    def run(self, frames: Iterable[Tensor]) -> Iterator[Tensor]:
        """Starts from rest, and yields the outputs for each step's input."""
        self.reset()
        for frame in frames:
            yield self(frame)

    def output_potentials(self) -> Tensor | None:
        """Returns the potentials of the last neurons, passed through the layers after them."""
        name, tail = self.graph.output, []
        while not isinstance(self.graph.nodes[name], STATEFUL) and len(self.sources[name]) == 1:
            tail.append(name)
            name = self.sources[name][0]
        neurons = self.layers[name]
        if not isinstance(neurons, Neurons):
            return None
        signal = neurons.peak
        for name in reversed(tail):
            signal = self.layers[name](signal.reshape(len(signal), *self.input_shapes[name]))
        return signal.flatten(1)

    def _add_layer(self, name: str, settings: Settings) -> None:
        """Builds a node's module, and finds the shape of its output by a trial."""
        node, known = self.graph.nodes[name], self.output_shapes
        shapes = [known[source] for source in self.graph.sources(name) if source in known]
        shape = shapes[0] if shapes else tuple(map(int, node.input_type["input"]))
        self.input_shapes[name] = input_shape(node, shape)
        try:
            module = layer(node, self.input_shapes[name], settings)
            known[name] = tuple(module(torch.zeros(1, *self.input_shapes[name])).shape[1:])
            # These raise an error if two signals that meet have different sizes.
            for target in self.graph.targets(name):
                torch.empty(known[name]).reshape(self.input_shapes.get(target, known[name]))
            for other in shapes:
                torch.empty(other).reshape(shape)
        except UserError as error:
            raise UserError(f"Node {name!r}: {error}") from None
        except (RuntimeError, ValueError, IndexError) as error:
            raise UserError(
                f"Node {name!r} ({type(node).__name__}) does not fit its neighbours. It gets a "
                f"signal of shape {shape}: {error}"
            ) from error
        self.layers[name] = module
        module_name = name.replace(".", "/")  # torch refuses dots, and its own attributes' names
        self.add_module(f"{module_name}/" if hasattr(self, module_name) else module_name, module)


def _search(graph: Graph) -> tuple[list[str], list[Edge]]:
    """Returns the nodes in the order of the signal's path, and the edges that close loops."""
    finished: list[str] = []
    closing: list[Edge] = []

    def visit(name: str, path: frozenset[str]) -> None:
        for target in graph.targets(name):
            if target in path:
                closing.append((name, target))
            elif target not in finished:
                visit(target, path | {target})
        finished.append(name)

    visit(graph.input, frozenset([graph.input]))
    if unreached := sorted(set(graph.nodes) - set(finished)):
        raise UserError(f"No signal from the graph's input reaches {', '.join(unreached)}.")
    return finished[::-1], closing


def _at_last_neurons(graph: Graph, edge: Edge) -> Edge:
    """Moves a loop's delay back from its closing edge to the neurons that feed it.

    Recurrent weights then act on the spikes of the step before, and their bias acts from the first
    step on, as in the frameworks that train such networks.
    """
    source, target = edge
    while not isinstance(graph.nodes[source], STATEFUL):
        if len(graph.sources(source)) != 1 or len(graph.targets(source)) != 1:
            break
        source, target = graph.sources(source)[0], source
    return source, target
