"""Turns what users name as a component into a `Stage`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from bench_core.errors import UserError, unknown
from bench_core.hooks import Component, Wrapper
from bench_core.identity.sources import SourceBundle
from bench_core.identity.targets import of_saved_network, resolve
from bench_core.model.stage import Stage
from bench_core.registry.catalog import STAGES, Catalog
from bench_core.registry.signature import signature, validated
from bench_core.sdk import Features


def is_path(name: str, catalog: Catalog) -> bool:
    """Returns whether the name is that of a file or a module, and not a registered one."""
    return ":" in name or name.endswith(".py") or _wrapper_of_file(name, catalog) is not None


def _wrapper_of_file(name: str, catalog: Catalog) -> Wrapper | None:
    for wrapper in catalog.items("wrapper"):
        if wrapper.suffix and name.lower().endswith(wrapper.suffix):
            return wrapper
    return None


def make_stage(target: Any, catalog: Catalog) -> Stage:
    """Returns the stage for anything that users may give as a component.

    That is a registered name, ``module:Class``, ``file.py:Class``, the file of a saved network, a
    class or an object.
    """
    target = str(target) if isinstance(target, Path) else target
    role, about = "", None
    if not isinstance(target, str):
        named = target.func if isinstance(target, partial) else target
        name, bundle = getattr(named, "__name__", type(named).__name__), resolve(target)
    elif wrapper := _wrapper_of_file(target, catalog):
        name, bundle = Path(target).stem, of_saved_network(Path(target), resolve(wrapper.target))
    elif is_path(target, catalog):
        name, bundle = target.rpartition(":")[2], resolve(target)
    else:
        entry = catalog.find(target, *STAGES)
        name, role, about, bundle = target, entry.kind, entry.item, resolve(entry.item.target)
    return stage_of(name, role, bundle, catalog, about)


def stage_of(
    name: str, role: str, bundle: SourceBundle, catalog: Catalog, about: Component | None = None
) -> Stage:
    """Returns the stage for a bundle. If `role` is empty, the methods of the class decide it."""
    read = signature(name, bundle, catalog.checker)
    if not role and "transform" in read.methods and "predict" not in read.methods:
        role = "extractor" if issubclass(read.gives, Features) else "encoder"
    role = role or "classifier"
    needed = {"fit", "predict"} if role == "classifier" else {"transform"}
    if missing := sorted(needed - read.methods):
        wrappers = [each for each in catalog.items("wrapper") if each.wraps in read.ancestors]
        if wrappers and role == "classifier" and not bundle.wrapper:
            wrapped = replace(bundle, wrapper=resolve(wrappers[0].target))
            return stage_of(name, role, wrapped, catalog, about)
        others = "".join(f" {each.summary}." for each in catalog.items("wrapper"))
        raise UserError(
            f"{name} has no {' and no '.join(missing)} method. A model needs fit(X, y) and "
            f"predict(X), unless it is one of these.{others}"
        )
    return Stage(name, role, bundle, read, {}, about)


def valid_values(stage: Stage, parameter: str, values: list[Any], catalog: Catalog) -> list[Any]:
    """Returns the values converted to the parameter's annotation, or raises `UserError`."""
    known = stage.signature.parameters
    if parameter not in known and not stage.signature.any_keyword:
        raise unknown(f"parameter of {stage.name}:", parameter, known)
    return validated(stage.name, stage.bundle, catalog.checker, parameter, values)
