"""Reads a NIR file as one flat graph."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import h5py
import nir
import numpy as np
from nir.serialization import hdf2dict

from bench_core.sdk import UserError

Edge: TypeAlias = tuple[str, str]

if not hasattr(nir, "CubaLI"):  # installing Sinabs brings an old version
    raise UserError("NIR files need a newer nir. Run: pip install --upgrade nir")

CURRENT_BASED = (nir.CubaLI, nir.CubaLIF)
LEAKY = (nir.LI, nir.LIF, *CURRENT_BASED)
INTEGRATING = (nir.I, nir.IF)
SPIKING = (nir.IF, nir.LIF, nir.CubaLIF)
STATEFUL = (*LEAKY, *INTEGRATING, nir.Delay)
WEIGHTED = (nir.Affine, nir.Linear, nir.Conv1d, nir.Conv2d)
POOLING = (nir.AvgPool2d, nir.SumPool2d)
OTHERS = (nir.Input, nir.Output, nir.Flatten, nir.Scale, nir.Threshold)
SUPPORTED = {kind.__name__ for kind in (*STATEFUL, *WEIGHTED, *POOLING, *OTHERS)}


@dataclass(frozen=True)
class Graph:
    """A graph without subgraphs. The node `b` of a subgraph `a` is called `a.b`."""

    nodes: dict[str, nir.NIRNode]
    edges: list[Edge]
    input: str
    output: str
    metadata: dict[str, Any]

    def of_kind(self, kinds: tuple[type, ...]) -> list[Any]:
        return [node for node in self.nodes.values() if isinstance(node, kinds)]

    def sources(self, name: str) -> list[str]:
        return [source for source, target in self.edges if target == name]

    def targets(self, name: str) -> list[str]:
        return [target for source, target in self.edges if source == name]


def read_graph(path: Path) -> Graph:
    """Reads the file, or raises a `UserError` that names what is wrong with it.

    `nir.read` would compare the shapes that the file declares. Exporters often declare wrong ones,
    so the shapes are checked by running the graph instead.
    """
    try:
        with h5py.File(io.BytesIO(path.read_bytes())) as file:
            stored = hdf2dict(file["node"])
        entries, edges = _flatten(stored)
        first, last = _port(stored, "Input"), _port(stored, "Output")
        return Graph(_nodes(entries), edges, first, last, stored.get("metadata", {}))
    except UserError as error:
        raise UserError(f"Cannot run {path.name}: {error}") from None
    except (OSError, KeyError, ValueError, TypeError, AttributeError) as error:
        raise UserError(f"{path.name} is not a readable NIR graph: {error}") from error


def _flatten(graph: dict[str, Any]) -> tuple[dict[str, dict[str, Any]], list[Edge]]:
    """Returns the nodes and the edges, with each subgraph replaced by its content."""
    entries: dict[str, dict[str, Any]] = {}
    edges: list[Edge] = []
    subgraphs = {name: node for name, node in graph["nodes"].items() if node["type"] == "NIRGraph"}
    for name, node in graph["nodes"].items():
        if name in subgraphs:
            inner_entries, inner_edges = _flatten(node)
            entries |= {f"{name}.{inner}": entry for inner, entry in inner_entries.items()}
            edges += [(f"{name}.{source}", f"{name}.{target}") for source, target in inner_edges]
        else:
            entries[name] = node
    for source, target in _edges(graph, set(entries) | set(subgraphs)):
        if source in subgraphs:
            source = f"{source}.{_port(subgraphs[source], 'Output')}"
        if target in subgraphs:
            target = f"{target}.{_port(subgraphs[target], 'Input')}"
        edges.append((source, target))
    return entries, sorted(set(edges))


def _edges(graph: dict[str, Any], known: set[str]) -> list[Edge]:
    """Returns the edges of one graph, and checks that they connect only `known` nodes."""
    edges = [(source.decode(), target.decode()) for source, target in graph["edges"]]
    mentioned = {name for edge in edges for name in edge}
    unknown, unconnected = mentioned - known, set(graph["nodes"]) - mentioned
    if len(unknown) == len(unconnected) == 1:
        # The NIR paper's own subgraphs call their neurons "lif1", and their edges call them "lif".
        renamed = {unknown.pop(): unconnected.pop()}
        return [(renamed.get(a, a), renamed.get(b, b)) for a, b in edges]
    if unknown:
        raise UserError(f"its edges name nodes that do not exist: {', '.join(sorted(unknown))}.")
    return edges


def _port(graph: dict[str, Any], kind: str) -> str:
    """Returns the name of the only Input or Output node."""
    names = [name for name, node in graph["nodes"].items() if node["type"] == kind]
    if len(names) != 1:
        raise UserError(f"a graph needs one {kind} node, but this one has {len(names)}.")
    return names[0]


def _nodes(entries: dict[str, dict[str, Any]]) -> dict[str, nir.NIRNode]:
    unsupported = [
        f"{name!r} ({entry['type']})"
        for name, entry in entries.items()
        if entry["type"] not in SUPPORTED
    ]
    if unsupported:
        raise UserError(f"these nodes are not supported: {', '.join(unsupported)}.")
    nodes = {}
    for name, entry in entries.items():
        for field, value in entry.items():
            numbers = np.asarray(value)
            if numbers.dtype.kind == "f" and not np.isfinite(numbers).all():
                raise UserError(f"the {field} of node {name!r} is not finite.")
            if field.startswith("tau") and (numbers <= 0).any():
                raise UserError(f"the {field} of node {name!r} is not positive.")
        try:
            nodes[name] = nir.dict2NIRNode(entry)
        except (AssertionError, KeyError, TypeError, ValueError) as error:
            raise UserError(f"node {name!r} is not a valid {entry['type']}: {error}.") from error
    return nodes
