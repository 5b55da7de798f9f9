"""Turns a model's name into a chain of stages, and checks that the stages fit together."""

from dataclasses import dataclass, replace
from typing import Any

from bench_core.errors import UserError, unknown
from bench_core.hooks import Citation
from bench_core.model.components import is_path, make_stage, valid_values
from bench_core.model.stage import Chain
from bench_core.registry.catalog import BINS, STAGES, Catalog
from bench_core.sdk import Events, Features, Frames, Images
from bench_core.suite.schema import ModelSpec

OWN_MODEL = "Your own model is FILE.py:Class, or a name from a plugin that you have installed."
CHAINING = (
    'A suite file joins stages, as in: [model.mine] chain = ["latency", "./mine.py:MyNet"]. '
    "`bench list` shows the built-in ones."
)


@dataclass(frozen=True)
class Definition:
    """A model as it is defined, before the run's settings are applied."""

    name: str
    chain: Chain
    base: str = ""  # the registered model that has this chain
    citation: Citation | None = None


def define(target: Any, catalog: Catalog, specs: dict[str, ModelSpec]) -> Definition:
    """Returns the model that a suite's section, a plugin or the user's own class defines."""
    if isinstance(target, str) and target in specs:
        others = {name: spec for name, spec in specs.items() if name != target}
        return _from_section(target, specs[target], catalog, others)
    if not isinstance(target, str) or is_path(target, catalog):
        stage = make_stage(target, catalog)
        return Definition(stage.name, (stage,))
    if target not in catalog.names("model"):
        if target in catalog.names(*STAGES):
            return Definition(target, (make_stage(target, catalog),))
        hint = f"{OWN_MODEL} {catalog.hint()}"
        raise unknown("model", target, [*catalog.names("model"), *specs], hint)
    model = catalog.find(target, "model").item
    stages = [make_stage(name, catalog) for name in model.chain]
    names = [stage.name for stage in stages]
    for key, value in model.params.items():
        name, _, parameter = key.rpartition(".")
        if name not in names:
            raise unknown(f"stage in the parameters of {target}:", name, names)
        stage = stages[names.index(name)]
        (stage.given[parameter],) = valid_values(stage, parameter, [value], catalog)
    return Definition(target, tuple(stages), target, model.citation)


def _from_section(
    name: str, spec: ModelSpec, catalog: Catalog, specs: dict[str, ModelSpec]
) -> Definition:
    if spec.chain and spec.base:
        raise UserError(f"[model.{name}] has both `base` and `chain`. Keep one.")
    if spec.chain:
        start = Definition(name, tuple(make_stage(stage, catalog) for stage in spec.chain))
    else:
        start = define(spec.base or name, catalog, specs)
    if not spec.replace:
        return replace(start, name=name)
    stages = list(start.chain)
    for old, new in spec.replace.items():
        positions = [index for index, stage in enumerate(stages) if stage.name == old]
        positions = positions or [index for index, stage in enumerate(stages) if stage.role == old]
        if not positions:
            valid = [word for stage in stages for word in (stage.name, stage.role)]
            raise unknown(f"stage to replace in [model.{name}]:", old, valid)
        # If several stages have this role, the new stage replaces them all.
        stages = [stage for index, stage in enumerate(stages) if index not in positions]
        stages.insert(positions[0], make_stage(new, catalog))
    if name in catalog.names("model"):
        raise UserError(
            f'[model.{name}] changes the stages of {name}. Give it a new name, and base = "{name}".'
        )
    return Definition(name, tuple(stages))


def accepts(takes: tuple[type, ...], kind: type) -> bool:
    """Whether a stage that `takes` these kinds can get this one. Frames can pass as events."""
    return issubclass(kind, takes) or (kind is Frames and Events in takes)


def for_input(model: Definition, kind: type, catalog: Catalog) -> Definition:
    """Puts the stage `bins` before a model that takes features, if the data are spikes."""
    takes = model.chain[0].signature.takes
    if kind is Images or accepts(takes, kind) or not issubclass(Features, takes):
        return model
    return replace(model, chain=(make_stage(BINS.name, catalog), *model.chain))


def check_chain(name: str, chain: Chain, given: type) -> None:
    """Raises unless data of the `given` kind can flow through the chain and come out as labels.

    A chain for images is accepted on spike data too. Its cells are skipped later, so that the other
    models can run.
    """
    path = " → ".join(stage.name for stage in chain)
    title = name if path == name else f"{name} ({path})"
    if len({stage.name for stage in chain}) < len(chain):
        raise UserError(f"{title} has two stages with the same name.")
    if chain[-1].role != "classifier":
        raise UserError(f"{title} must end in a classifier, with fit and predict. {CHAINING}")
    takes = chain[0].signature.takes
    if not accepts(takes, given) and issubclass(Images, takes):
        given = Images
    kinds = [given, *(stage.signature.gives for stage in chain[:-1])]
    for kind, stage in zip(kinds, chain, strict=True):
        if not accepts(stage.signature.takes, kind):
            wanted = " or ".join(each.__name__ for each in stage.signature.takes)
            fault = f"{stage.name} takes {wanted}, but would get {kind.__name__}."
            if len(chain) == 1 and kind is Images:
                raise UserError(f"{fault} It needs an encoder before it. {CHAINING}")
            raise UserError(f"{title}: {fault} `bench show STAGE` gives each stage's kinds.")
        for parameter, about in stage.signature.parameters.items():
            if about.required and parameter not in stage.given:
                raise UserError(
                    f"{stage.name} needs a value for {parameter}. Give it a default, "
                    f"or pass --set {stage.name}.{parameter}=VALUE. The numbers of inputs and "
                    "classes are known in fit, as X.shape[1] and y.max() + 1."
                )
    for stage in chain[:-1]:
        if "transform" not in stage.signature.methods:
            raise UserError(f"{title}: {stage.name} has no transform, so it must be last.")
