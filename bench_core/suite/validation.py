"""Validates a suite's keys, and turns pydantic's errors into messages for users."""

from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError

from bench_core.errors import UserError, unknown
from bench_core.suite.schema import Suite

Location = tuple[int | str, ...]  # the keys and list positions that lead to a value


def validated_suite(table: dict[str, Any], source: str) -> Suite:
    """Returns the suite, or raises a `UserError` that names the `source` and the first fault."""
    try:
        return Suite.model_validate(table)
    except ValidationError as error:
        # A misspelt key also makes the right one missing, so unknown keys are reported first.
        fault = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    location = fault["loc"]
    if fault["type"] == "extra_forbidden":
        section = _written_keys(table, location[:-1])
        what = f"key in [{'.'.join(section)}]" if section else "key"
        raise UserError(f"{source}: {unknown(what, str(location[-1]), _keys_at(location[:-1]))}")
    key = ".".join(_written_keys(table, location))
    if fault["type"] == "missing":
        raise UserError(f"{source}: The key {key} is missing.")
    message = fault["msg"].removeprefix("Value error, ").removesuffix(".")
    if not isinstance(fault["input"], dict) and repr(fault["input"]) not in message:
        message += f" (got {fault['input']!r})"
    raise UserError(f"{source}: {key}: {message}.")


def _written_keys(value: Any, location: Location) -> list[str]:
    """Returns the keys in a location, without list positions and the names of pydantic's types."""
    keys = []
    for step in location:
        if isinstance(value, dict):
            keys.append(str(step))
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int):
            value = value[step]
    return keys


def _keys_at(location: Location) -> list[str]:
    """Returns the valid keys of the section at this location."""
    section: type[BaseModel] = Suite
    is_users_name = False  # the step after `model` in `model.NAME` is no key of ours
    for step in location:
        if isinstance(step, int) or is_users_name:
            is_users_name = False
            continue
        annotation: Any = section.model_fields[step].annotation
        is_users_name = get_origin(annotation) is dict
        # A field holds one section, or a list or a dict of them.
        section = (annotation, *get_args(annotation))[-1]
    return list(section.model_fields)
