"""Writes a `Fit` as an .npz file of plain data, and reads it again.

The file holds no code, so it is safe to share with the results. A stage that is not plain data is
pickled into the user's own cache, and so is the code of the user's own stages. The file holds only
the digests of these.
"""

import json
import re
import zipfile
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from bench_core import cache
from bench_core.data.storage import KINDS, InputSpec
from bench_core.errors import UserError
from bench_core.files import digest, write_atomic
from bench_core.folders import cache_dir
from bench_core.identity.inputs import Inputs, describe_change
from bench_core.identity.libraries import MISSING
from bench_core.identity.watcher import watcher
from bench_core.model import plain
from bench_core.model.calls import Setting
from bench_core.model.components import make_stage, stage_of, valid_values
from bench_core.model.fitted import Fit, FittedModel, UnfaithfulCopyError
from bench_core.model.snapshot import Snapshot
from bench_core.model.stage import Chain, Stage
from bench_core.registry.catalog import STAGES, Catalog

FORMAT = 2
READ_ERRORS = (OSError, EOFError, ValueError, KeyError, TypeError, zipfile.BadZipFile)
SIMPLE_FIELDS = (
    "label_values",
    "probe_output",
    "fit_s",
    "chosen",
    "search",
    "inputs",
    "own_files",
    "pixel_range",
    "provenance",
)


class NotStoredError(UserError):
    """The fit's file, or a part of it in the cache, is missing or damaged."""


def keep_code(stage: Stage) -> None:
    """Puts a user's stage into the cache, where `load_model` will look for it."""
    path = cache_dir() / "code" / stage.bundle.key
    if path.exists():
        cache.mark_used(path)
    elif not _is_registered_built_in(stage):
        cache.write("code", stage.bundle.key, stage.bundle)


def _is_registered_built_in(stage: Stage) -> bool:
    return stage.about is not None and stage.bundle.is_built_in


def write_fit(fit: Fit, path: Path) -> None:
    stages = []
    for stage, snapshot in zip(fit.chain, fit.snapshots, strict=True):
        pickle_key = digest(snapshot.pickled) if snapshot.pickled else ""
        if pickle_key:
            cache.write("pickles", pickle_key, snapshot.pickled)
        stages.append(
            {
                "name": stage.name,
                "role": stage.role,
                "code": "" if _is_registered_built_in(stage) else stage.bundle.key,
                "parameters": json.dumps(stage.given, default=str),
                "snapshot": vars(snapshot) | {"pickled": pickle_key},
            }
        )
    content = {name: getattr(fit, name) for name in SIMPLE_FIELDS}
    probe = {field.name: getattr(fit.probe, field.name) for field in fields(fit.probe)}
    content |= {"format": FORMAT, "stages": stages, "probe": probe}
    content |= {"setting": vars(fit.setting), "spec": vars(fit.spec)}
    write_atomic(path, plain.dumps(content))


def read_fit(path: Path, candidates: dict[str, Chain] | None = None) -> Fit:
    """Reads a fit. Its chain is one of a run's `candidates`, or is found by the stored names."""
    try:
        content = plain.loads(path.read_bytes())
        if content["format"] > FORMAT:
            raise NotStoredError(f"{path} was written by a newer Spikegrid. Upgrade to read it.")
        if candidates is None:
            catalog = Catalog()
            chain = tuple(_named_stage(each, catalog) for each in content["stages"])
        else:
            chain = candidates.get(content["chosen"]) or next(iter(candidates.values()))
        spec = InputSpec(**content["spec"])
        fit = Fit(
            chain,
            [_snapshot(each) for each in content["stages"]],
            Setting(**content["setting"]),
            spec,
            probe=KINDS[spec.kind](**content["probe"]),
            **{name: content[name] for name in SIMPLE_FIELDS},
        )
    except READ_ERRORS as error:
        message = f"{path} is missing, is damaged or is not a stored model: {error}"
        raise NotStoredError(message) from error
    cache.mark_used(path)
    return fit


def _from_cache(kind: str, key: str) -> Any:
    return cache.read(kind, key) if re.fullmatch("[0-9a-f]{32}", key) else None


def _snapshot(stage: dict[str, Any]) -> Snapshot:
    key = stage["snapshot"]["pickled"]
    pickled = _from_cache("pickles", key) if key else b""
    if pickled is None:
        raise NotStoredError(
            f"The fitted {stage['name']} is a pickle, which is kept in the cache of the machine "
            "that fitted it, and it is not in this one. Run it again with --force."
        )
    return Snapshot(**stage["snapshot"] | {"pickled": pickled})


def _named_stage(stored: dict[str, Any], catalog: Catalog) -> Stage:
    name = stored["name"]
    if not stored["code"]:
        stage = make_stage(catalog.find(name, *STAGES).item.name, catalog)
    elif bundle := _from_cache("code", stored["code"]):
        stage = stage_of(name, stored["role"], bundle, catalog)
    else:
        raise NotStoredError(
            f"The code of {name} is not in this machine's cache, and stored results never bring "
            "their own. Repeat the `bench run` command here, which will reuse the results."
        )
    given = {}
    for parameter, value in json.loads(stored["parameters"]).items():
        (given[parameter],) = valid_values(stage, parameter, [value], catalog)
    return replace(stage, given=given)


def _refuse_other_inputs(fit: Fit, seen: Inputs) -> None:
    """Raises if loading the model has read other files or variables than its fit did.

    The working folder may differ, so a file is also accepted under another name.
    """
    known_contents = {MISSING, *fit.inputs.values(), *fit.own_files.values()}
    for name, now in seen.items():
        if name.startswith(("library ", "unwatched ")):
            continue
        is_new_content = name.startswith(("file ", "source ")) and now not in known_contents
        if is_new_content or fit.inputs.get(name, now) != now:
            raise UnfaithfulCopyError(f"{describe_change(name, '', now)} since its fit")


def load_fitted_model(path: Path, device: str) -> FittedModel:
    fit = read_fit(path)
    fit.setting = replace(fit.setting, device=device)
    fit.probe_output.pop("scores", None)  # another processor may round them differently
    try:
        with watcher.watching():
            fit.verified_copy()
            _refuse_other_inputs(fit, watcher.inputs())
    except UnfaithfulCopyError as fault:
        raise UserError(f"The model in {path} cannot be used: {fault}. Run it again.") from fault
    return fit.restore().set_at_test([stage.at_test for stage in fit.chain])
