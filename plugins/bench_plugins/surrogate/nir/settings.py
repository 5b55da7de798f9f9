"""How a graph is simulated. NIR leaves this open, so the defaults are inferred from the file."""

from dataclasses import dataclass, fields, replace
from typing import Annotated, Literal

import nir
import numpy as np
from annotated_types import Ge, Gt, Le
from pydantic import TypeAdapter, ValidationError

from bench_core.sdk import AT_TEST, UserError
from bench_plugins.surrogate.nir.graph import (
    CURRENT_BASED,
    INTEGRATING,
    LEAKY,
    SPIKING,
    STATEFUL,
    Graph,
)

Integration = Literal["euler", "exponential"]
SpikeRule = Literal["exact", "multiple", "reset", "subtract", "subtract-later"]
Readout = Literal["sum", "max", "last", "first"]

METADATA_KEY = "spikegrid"  # where an exported graph states its settings
MAX_STEPS = 100_000
# Sinabs and Norse give an integrator's r per step, and SpikingJelly gives it per second.
LEAST_R_PER_SECOND = 100.0


@dataclass(frozen=True)
class Settings:
    """The parameters of a model that is a NIR file. docs/nir.md explains each."""

    bin_ms: Annotated[float, Gt(0), AT_TEST, "The milliseconds of a recording per step."] = 1.0
    image_steps: Annotated[
        int, Ge(1), Le(MAX_STEPS), AT_TEST, "The steps for which a still image is shown."
    ] = 25
    dt_ms: Annotated[float, Gt(0), AT_TEST, "How far one step advances the equations."] = 1.0
    integration: Annotated[Integration, AT_TEST, "How a leak is computed."] = "exponential"
    spike_rule: Annotated[SpikeRule, AT_TEST, "How a neuron fires and is reset."] = "exact"
    readout: Annotated[Readout, AT_TEST, "How the outputs of all steps become scores."] = "sum"
    pool: Annotated[int, Ge(1), "Neighbouring outputs that vote for one class."] = 1
    tail_steps: Annotated[
        int, Ge(-1), Le(MAX_STEPS), "Steps without input after each sample. -1 drops its last step."
    ] = 0
    split_frames: Annotated[bool, "Cut frames longer than bin_ms into several steps."] = False


EXACT = Settings()
EXACT_AND_FINE = Settings(bin_ms=0.1, dt_ms=0.1)
SNNTORCH = Settings(dt_ms=0.1, integration="euler", spike_rule="reset")  # also SpikingJelly's
NORSE = replace(SNNTORCH, dt_ms=1.0)
NORSE_SCALED = replace(SNNTORCH, dt_ms=0.001)  # its exporter divides time constants by 1,000
SINABS = Settings(dt_ms=1000.0, spike_rule="multiple")  # its time constants count steps

# Each entry serves the graphs whose shortest time constant is at least this long, in seconds.
BY_TIME_CONSTANT = (
    (0.99, SINABS),
    (0.00499, NORSE),
    (0.002, EXACT_AND_FINE),
    (0.000099, SNNTORCH),
    (0.0, NORSE_SCALED),
)


def default_settings(graph: Graph) -> Settings:
    """Returns the settings that the file states. The others are those of its likely maker."""
    settings = _inferred(graph)
    if not graph.of_kind(STATEFUL):
        settings = replace(settings, image_steps=1)
    stated = graph.metadata.get(METADATA_KEY, {})
    try:
        values = {name: np.asarray(value).item() for name, value in stated.items()}
        return TypeAdapter(Settings).validate_python(vars(settings) | values)
    except (AttributeError, ValueError, ValidationError) as error:
        raise UserError(f"The graph's metadata {METADATA_KEY!r} is not valid: {error}") from error


def effective_parameters(graph: Graph) -> list[str]:
    """Returns the names of the settings that make a difference to this graph."""
    unused = set() if graph.of_kind(STATEFUL) else {"tail_steps"}
    if not graph.of_kind(SPIKING):
        unused.add("spike_rule")
    if not graph.of_kind(LEAKY):
        unused.add("integration")
    if not (graph.of_kind((*LEAKY, nir.Delay)) or _integrates_by_the_second(graph)):
        unused.add("dt_ms")
    return [field.name for field in fields(Settings) if field.name not in unused]


def r_is_per_second(integrator: nir.I | nir.IF) -> bool:
    return bool(np.abs(integrator.r).max() >= LEAST_R_PER_SECOND)


def membrane_tau(node: nir.LI | nir.LIF | nir.CubaLI | nir.CubaLIF) -> np.ndarray:
    return node.tau_mem if isinstance(node, CURRENT_BASED) else node.tau


def _integrates_by_the_second(graph: Graph) -> bool:
    return any(r_is_per_second(node) for node in graph.of_kind(INTEGRATING))


def _inferred(graph: Graph) -> Settings:
    """Returns the settings of the framework whose constants the graph has."""
    leaky = graph.of_kind(LEAKY)
    if not leaky:
        return SNNTORCH if _integrates_by_the_second(graph) else EXACT
    snntorch_step_s = SNNTORCH.dt_ms / 1000
    if all(np.allclose(node.r, membrane_tau(node) / snntorch_step_s, 1e-3) for node in leaky):
        return SNNTORCH
    taus = [membrane_tau(node) for node in leaky]
    taus += [node.tau_syn for node in graph.of_kind(CURRENT_BASED)]
    shortest = min(np.min(tau) for tau in taus)
    return next(settings for least, settings in BY_TIME_CONSTANT if shortest >= least)
