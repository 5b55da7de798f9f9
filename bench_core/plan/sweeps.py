"""Applies settings to models. Several values of a parameter make several competitors."""

import logging
import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from bench_core.errors import UserError, unknown
from bench_core.identity.loader import refuse_nested_run
from bench_core.model.components import valid_values
from bench_core.model.stage import Chain
from bench_core.plan.chains import Definition, check_chain, define, for_input
from bench_core.registry.catalog import Catalog
from bench_core.store.results import ModelInfo
from bench_core.suite.request import Request
from bench_core.suite.schema import ModelSpec, Suite

MAX_COMBINATIONS = 10_000
Slot = tuple[int, str]  # a stage's position in its chain, and the name of a parameter
log = logging.getLogger("spikegrid")


@dataclass(frozen=True)
class Competitor:
    """A model with one value for each swept parameter, or with a search among those values."""

    info: ModelInfo
    candidates: dict[str, Chain]  # by their swept values
    spec: ModelSpec

    @property
    def chain(self) -> Chain:
        """The first candidate. The others differ from it only in their parameters."""
        return next(iter(self.candidates.values()))

    @property
    def is_search(self) -> bool:
        """Whether validation samples choose among several candidates."""
        return len(self.candidates) > 1


def competitors(
    models: list[Definition], suite: Suite, request: Request, catalog: Catalog, kind: type
) -> list[Competitor]:
    """Applies the settings to the models, for a run on data of this kind."""
    models = [for_input(model, kind, catalog) for model in models]
    names = {model.name for model in models}
    for settings in (request.set, {} if request.models else suite.set):
        for key in settings:
            if not any(_slots(key, model, names) for model in models):
                raise _unknown_parameter(key, models)
    found = []
    for model in models:
        spec = suite.model.get(model.name, ModelSpec())
        for key in spec.set:
            if not _slots(key, model, set()):
                raise _unknown_parameter(key, [model])
        requested = _values(request.set, model, names)
        values = _values(suite.set, model, names)
        values |= _values(_section_settings(model.name, suite.model), model, set())
        values |= requested
        values = _validated(model, values, catalog)
        swept = _expand(model, spec, values, set(requested), kind)
        select = suite.select if spec.select is None or request.select else spec.select
        found += [_search(swept, values, model)] if select and len(swept) > 1 else swept
    return found


def definitions(suite: Suite, request: Request, catalog: Catalog) -> list[Definition]:
    """Returns the models of a run, each with a name of its own."""
    refuse_nested_run()
    targets = [*(request.models or suite.models or suite.model), *request.add_models]
    if not targets:
        raise UserError("Nothing to run. Give --suite or --model; `bench list` shows both.")
    models: list[Definition] = []
    for target in targets:
        if (model := define(target, catalog, suite.model)) not in models:
            models.append(model)
    counts: Counter[str] = Counter()
    for index, model in enumerate(models):  # two files may each have a Net
        counts[model.name] += 1
        if counts[model.name] > 1:
            models[index] = replace(model, name=f"{model.name}-{counts[model.name]}")
    _warn_of_unused_sections(suite, request, models, catalog)
    return models


def _warn_of_unused_sections(
    suite: Suite, request: Request, models: list[Definition], catalog: Catalog
) -> None:
    """Without this, nobody would notice that the settings of a misspelt section are ignored."""
    if request.models:  # the sections of the models that were left out are not needed
        return
    known = {model.name for model in models} | set(catalog.names("model"))
    known |= {spec.base for spec in suite.model.values() if spec.base}
    for name, spec in suite.model.items():
        if not (name in known or spec.base or spec.chain):
            log.warning("[model.%s] has no effect, because this run has no such model.", name)


def _section_settings(name: str, specs: dict[str, ModelSpec]) -> dict[str, list[Any]]:
    """Returns the settings of `[model.NAME]`, with those that it inherits through `base`."""
    if name not in specs:
        return {}
    others = {key: spec for key, spec in specs.items() if key != name}
    return _section_settings(specs[name].base or "", others) | specs[name].set


def _slots(key: str, model: Definition, models: set[str]) -> list[Slot]:
    """Returns the model's parameter that `[model.][stage.]parameter` means, if there is one.

    If a name is both a stage's and one of the `models`, it means the model.
    """
    owner, _, parameter = key.rpartition(".")
    slots = []
    for index, stage in enumerate(model.chain):
        owners = {model.name, f"{model.name}.{stage.name}", f"{model.name}.{stage.role}"}
        owners |= {stage.name, stage.role} - models
        known = parameter in stage.signature.parameters
        if (known and not owner) or (owner in owners and (known or stage.signature.any_keyword)):
            slots.append((index, parameter))
    if len(slots) > 1:
        choices = " or ".join(f"{model.name}.{model.chain[i].name}.{parameter}" for i, _ in slots)
        raise UserError(f"{key} is ambiguous: write {choices}.")
    return slots


def _values(
    settings: Mapping[str, Any], model: Definition, models: set[str]
) -> dict[Slot, list[Any]]:
    """Returns the values that the settings give to each of the model's parameters."""
    values = {}
    for key, value in settings.items():
        for slot in _slots(key, model, models):
            values[slot] = value if isinstance(value, list) else [value]
    return values


def _unknown_parameter(key: str, models: list[Definition]) -> UserError:
    named = [model for model in models if key.startswith(f"{model.name}.")] or models
    valid = [
        f"{model.name}.{name}" if stage.name == model.name else f"{model.name}.{stage.name}.{name}"
        for model in named
        for stage in model.chain
        for name in stage.signature.parameters
    ]
    return unknown("parameter", key, valid, "`bench show MODEL` describes them.")


def _description(chain: Chain) -> dict[str, Any]:
    """Returns the fields of `ModelInfo` that describe the chain's stages."""
    registered = [stage.about for stage in chain if stage.about]
    rules = dict.fromkeys(about.learning_rule for about in registered if about.learning_rule)
    is_augmented = any(about.augmented for about in registered)
    is_augmented |= any(stage.signature.augmented for stage in chain)
    trainable = [stage for stage in chain if "fit" in stage.signature.methods]
    return {
        "learning_rule": " + ".join(rules),
        "augmented": is_augmented,
        "non_spiking": [about.name for about in registered if not about.spiking],
        "pretrained": all(stage.is_pretrained for stage in trainable),
    }


def _title(model: Definition, slot: Slot) -> str:
    """Returns `stage.parameter`."""
    index, parameter = slot
    return f"{model.chain[index].name}.{parameter}"


def _validated(
    model: Definition, values: dict[Slot, list[Any]], catalog: Catalog
) -> dict[Slot, list[Any]]:
    """Checks the values, and converts them to the types of their parameters."""
    count = math.prod(map(len, values.values()))
    if not 0 < count <= MAX_COMBINATIONS:
        raise UserError(
            f"The sweep of {model.name} has {count:,} combinations. "
            f"It must have from 1 to {MAX_COMBINATIONS:,}."
        )
    validated = {}
    for (index, parameter), listed in values.items():
        valid = valid_values(model.chain[index], parameter, listed, catalog)
        if len(set(map(str, valid))) < len(set(map(repr, valid))):
            raise UserError(
                f'The sweep of {parameter} has two values that look the same, as 1 and "1" do. '
                "A table could not tell them apart, so remove one."
            )
        validated[index, parameter] = valid
    return validated


def _with_values(chain: Chain, values: dict[Slot, Any]) -> Chain:
    stages = list(chain)
    for (index, parameter), value in values.items():
        stages[index] = replace(stages[index], given=stages[index].given | {parameter: value})
    return tuple(stages)


def _expand(
    model: Definition,
    spec: ModelSpec,
    values: dict[Slot, list[Any]],
    requested: set[Slot],
    kind: type,
) -> list[Competitor]:
    """Returns a competitor for each combination of values. The user's options set `requested`."""
    found: dict[str, Competitor] = {}
    for combination in product(*values.values()):
        chosen = dict(zip(values, combination, strict=True))
        chain = _with_values(model.chain, chosen)
        check_chain(model.name, chain, kind)
        swept = {_title(model, slot): chosen[slot] for slot in values if len(values[slot]) > 1}
        text = ", ".join(
            f"{title.removeprefix(f'{model.name}.')}={value}" for title, value in swept.items()
        )
        info = ModelInfo(
            label=f"{model.name}[{text}]" if swept else model.name,
            name=model.name,
            base=model.base,
            swept=swept,
            at_test={
                f"{stage.name}.{parameter}": value
                for stage in chain
                for parameter, value in stage.at_test.items()
            },
            overridden={_title(model, slot): chosen[slot] for slot in values if slot in requested},
            chain=[stage.name for stage in chain],
            note=spec.note,
            citation=model.citation,
            **_description(chain),
        )
        found[text] = Competitor(info, {text: chain}, spec)
    return list(found.values())


def _search(
    swept: list[Competitor], values: dict[Slot, list[Any]], model: Definition
) -> Competitor:
    """Joins the competitors of a sweep into one, which chooses among them on validation samples."""
    first = swept[0].info
    ranges = {_title(model, slot): listed for slot, listed in values.items() if len(listed) > 1}
    changes = {
        "label": model.name,
        "swept": {},
        "at_test": {key: value for key, value in first.at_test.items() if key not in ranges},
        "overridden": {key: ranges.get(key, value) for key, value in first.overridden.items()},
    }
    candidates = {text: chain for each in swept for text, chain in each.candidates.items()}
    return Competitor(first.model_copy(update=changes), candidates, swept[0].spec)
