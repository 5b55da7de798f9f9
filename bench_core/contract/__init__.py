"""Checks the contract that a model must keep for its results to be trustworthy."""

import logging
import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench_core import cache
from bench_core.contract.checks import COPY_FIRST, SEED, ContractRun
from bench_core.contract.readout import NearestMeanReadout
from bench_core.data.names import BASIC, DatasetResolver, DataSpec
from bench_core.data.readers import Readers
from bench_core.data.samples import Samples
from bench_core.data.storage import KINDS
from bench_core.data.subsets import training_order
from bench_core.errors import UnsupportedError, UserError, unknown
from bench_core.identity.faults import describe
from bench_core.identity.loader import refuse_nested_run
from bench_core.model.components import is_path, make_stage
from bench_core.model.stage import Chain, Stage
from bench_core.plan.chains import OWN_MODEL, accepts
from bench_core.plan.sweeps import competitors, definitions
from bench_core.registry.catalog import STAGES, Catalog
from bench_core.sdk import Features, Images
from bench_core.suite.request import Request
from bench_core.suite.schema import ModelSpec, Suite

TRAIN_SAMPLES, TEST_SAMPLES = 300, 200
IMAGE_DATA, SPIKE_DATA = "mnist-5k", "randman"
log = logging.getLogger("spikegrid")


def check(
    model: Any,
    *,
    data: Any = None,
    set: Mapping[str, Any] | None = None,
    plugins: Sequence[str | Path] = (),
    read: Mapping[str, Any] | None = None,
) -> None:
    """Tests a model or a stage against the contract, as `bench check` does.

    Parameters
    ----------
    model
        A registered name, ``"file.py:Class"``, a class or an object.
    data
        The data to try it on, as for `run`. By default it is `mnist-5k`, or `randman` for a model
        that reads only spike trains.
    set
        Values for the model's parameters, by name.
    plugins
        Python files with hook implementations.
    read
        Options for the reader of the data, as ``--read`` gives them.

    Raises
    ------
    AssertionError
        If a check fails. The message says what to change.

    Examples
    --------
    >>> bench_core.check("sklearn.linear_model:RidgeClassifier", set={"alpha": 10})
    """
    findings = examine(model, data, set or {}, plugins, read or {})
    if faults := [f"{title}: {fault}" for title, fault in findings.items() if fault]:
        raise AssertionError("\n".join(faults))


def examine(
    model: Any,
    data: Any,
    settings: Mapping[str, Any],
    plugins: Sequence[str | Path],
    read: Mapping[str, Any],
) -> dict[str, str]:
    """Returns for each check what is wrong, or "" if it passed. See `check` for the parameters."""
    refuse_nested_run()
    cache.prepare()
    catalog = Catalog(plugins)
    is_named = isinstance(model, str) and not is_path(model, catalog)
    if is_named and model not in (known := catalog.names("model", *STAGES)):
        raise unknown("model or stage", model, known, f"{OWN_MODEL} {catalog.hint()}")
    is_whole_model = is_named and model in catalog.names("model")
    lone_stage = None if is_whole_model else make_stage(model, catalog)
    if data is None:
        data = IMAGE_DATA if lone_stage or _reads_images(model, catalog) else SPIKE_DATA
    spec, train, test = _samples(data, Readers(catalog, read))
    chain = _chain(model, lone_stage, catalog, settings, KINDS[train.dataset.spec.kind])
    try:
        with redirect_stdout(sys.stderr):
            return ContractRun(chain, train).findings(test)
    except UnsupportedError as error:
        reason = str(error).rstrip(".")
        raise UserError(
            f"The model cannot work with {spec.name}: {reason}. Try other --data."
        ) from error
    except (Exception, SystemExit) as error:
        if "read-only" in str(error) or "readonly" in str(error):
            return {"input untouched": f"{describe(error)}. {COPY_FIRST}"}
        return {"runs": describe(error)}


def _reads_images(model: str, catalog: Catalog) -> bool:
    first = make_stage(catalog.find(model, "model").item.chain[0], catalog)
    return accepts(first.signature.takes, Images)


def _samples(data: Any, readers: Readers) -> tuple[DataSpec, Samples, Samples]:
    """Returns the description of the data, and its training and test samples for the checks."""
    is_name = isinstance(data, str | Path)
    resolver = DatasetResolver(readers, [*Suite().data] if is_name else [data])
    spec = resolver.spec(str(data) if is_name else BASIC)
    readers.refuse_unused_options()
    dataset = resolver.source_of[spec.name].dataset
    train_size = max(TRAIN_SAMPLES, len(dataset.classes))
    train_rows = training_order(dataset.train.labels, SEED)[:train_size]
    test_rows = training_order(dataset.test.labels, SEED)[:TEST_SAMPLES]
    train = Samples(dataset, spec, "train", train_rows)
    return spec, train, Samples(dataset, spec, "test", test_rows)


def _chain(
    model: Any, lone_stage: Stage | None, catalog: Catalog, settings: Mapping[str, Any], kind: type
) -> Chain:
    """Returns the model's chain. A single stage gets the encoder or the readout that it lacks."""
    suite, request = Suite(), Request(models=[model], set=settings)
    if lone_stage:
        stages = [*_encoder_for(lone_stage, catalog, kind), model]
        if lone_stage.role != "classifier":
            stages.append(NearestMeanReadout)
        if len(stages) > 1:
            spec = ModelSpec.model_construct(chain=stages)
            suite = Suite.model_construct(model={lone_stage.name: spec})
            request = replace(request, models=[lone_stage.name])
    first, *others = competitors(
        definitions(suite, request, catalog), suite, request, catalog, kind
    )
    if others:
        raise UserError("Check one value of a parameter at a time.")
    chain = next(iter(first.candidates.values()))
    if not accepts(chain[0].signature.takes, kind):
        raise UserError(f"{first.info.name} cannot read {kind.__name__}. Try other --data.")
    if suite.model:
        log.warning(
            "It is not a whole model, so it is checked as: %s", " → ".join(first.info.chain)
        )
    return chain


def _encoder_for(stage: Stage, catalog: Catalog, kind: type) -> list[str]:
    """Returns a list with the first encoder that suits the stage, or [] if it needs none."""
    if accepts(stage.signature.takes, kind) or issubclass(Features, stage.signature.takes):
        return []
    for name in catalog.names("encoder"):
        if issubclass(make_stage(name, catalog).signature.gives, stage.signature.takes):
            return [name]
    return []
