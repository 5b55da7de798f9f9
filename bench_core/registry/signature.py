"""Reads the parameters of a component, and the kinds of data that it takes and gives.

The answers are cached, so that planning a finished run does not need to import torch.
"""

import inspect
import json
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from types import FunctionType
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from bench_core.errors import UserError
from bench_core.files import digest
from bench_core.identity.faults import guarded
from bench_core.identity.inputs import Checker
from bench_core.identity.keys import harness_key_parts
from bench_core.identity.loader import imported
from bench_core.identity.reuse import reused_or_made
from bench_core.identity.sources import SourceBundle
from bench_core.identity.watcher import watcher
from bench_core.sdk import AT_TEST, PRETRAINED, Features

T = TypeVar("T")
SUPPLIED = ("seed", "random_state", "device", "image_shape")
VERBS = ("fit", "predict", "transform")
_UNKNOWN = object()


@dataclass(frozen=True)
class Parameter:
    """One argument of a component's constructor."""

    default: Any = None
    opaque: bool = False  # the default is not a JSON value, so `default` holds None
    required: bool = False
    at_test: bool = False
    pretrained: bool = False  # it names saved weights
    help: str = ""


@dataclass(frozen=True)
class Signature:
    """What the harness knows about a component without importing it again."""

    parameters: dict[str, Parameter]
    supplied: tuple[str, ...]  # the arguments that the harness fills
    any_keyword: bool  # the constructor has **kwargs
    takes: tuple[type, ...]
    gives: type
    methods: frozenset[str]  # which of fit, predict, transform and costs it has
    ancestors: tuple[str, ...]  # the full names of its class and of all base classes
    pretrained: bool
    augmented: bool


def signature(name: str, bundle: SourceBundle, checker: Checker) -> Signature:
    """Returns the signature of the bundle's target. `name` is used in error messages."""
    return _ask(name, bundle, checker, "signature", _read)


def validated(
    name: str, bundle: SourceBundle, checker: Checker, parameter: str, values: list[Any]
) -> list[Any]:
    """Returns the values converted to the parameter's annotation, or raises `UserError`."""

    def check(target: Any) -> list[Any]:
        from pydantic import PydanticUserError, TypeAdapter, ValidationError

        try:
            adapter = TypeAdapter(_hints(target).get(parameter, Any))
            return [adapter.validate_python(value) for value in values]
        except PydanticUserError:  # an annotation that pydantic does not know
            return values
        except ValidationError as error:
            wanted = " or ".join(dict.fromkeys(each["msg"] for each in error.errors()))
            value = error.errors()[0]["input"]
            subject = f"{name} {parameter}" if name.startswith("--") else f"{name}.{parameter}"
            raise UserError(f"{subject} cannot be {value!r}: {wanted}.") from None

    return _ask(name, bundle, checker, repr((parameter, values)), check)


def _ask(
    name: str, bundle: SourceBundle, checker: Checker, question: str, answer: Callable[[Any], T]
) -> T:
    """Returns ``answer(target)`` from the cache, or imports the target to compute it."""

    def make() -> T:
        with guarded(name), imported(bundle) as target, watcher.paused():
            return answer(target)

    key = digest(bundle.key, question, _own_digest(), harness_key_parts())
    return reused_or_made("signatures", key, make, checker, shared=False).value


@cache
def _own_digest() -> str:
    return digest(Path(__file__).read_bytes())


def is_factory(target: Any) -> bool:
    """Returns whether calling the target makes a model. Otherwise the target is a model itself."""
    if isinstance(target, type):
        return True
    return callable(target) and not any(hasattr(target, name) for name in (*VERBS, "forward"))


def _constructor(target: Any) -> Any:
    return target if is_factory(target) else type(target)


def _hints(target: Any) -> dict[str, Any]:
    made_by = _constructor(target)
    plain_class = isinstance(made_by, type) and not hasattr(made_by, "__dataclass_fields__")
    try:
        hints = get_type_hints(made_by.__init__ if plain_class else made_by, include_extras=True)
    except (NameError, TypeError):  # the annotations use names that only a type checker imports
        hints = {}
    stated = getattr(made_by, "__signature__", None)  # a wrapper builds its own signature
    if isinstance(stated, inspect.Signature):
        for name, argument in stated.parameters.items():
            hint = argument.annotation
            if hint is not argument.empty and not isinstance(hint, str):
                hints[name] = hint
    return hints


def _parameter(default: Any, hint: Any) -> Parameter:
    kind, *marks = get_args(hint) if get_origin(hint) is Annotated else (hint,)
    words = [mark for mark in marks if isinstance(mark, str)][-1:]
    if get_origin(kind) is Literal:
        words.append(f"One of: {', '.join(map(str, get_args(kind)))}.")
    try:
        value, opaque = json.loads(json.dumps(default)), False
    except (TypeError, ValueError):
        value, opaque = None, True
    return Parameter(
        value,
        opaque,
        required=default is inspect.Parameter.empty,
        at_test=any(mark is AT_TEST for mark in marks),
        pretrained=any(mark is PRETRAINED for mark in marks),
        help=" ".join(words),
    )


def _network_made_by(function: FunctionType, hints: dict[str, Any]) -> type | None:
    """Returns the class of the function's result, if that is a network without a stage's methods.

    A function without a return annotation is called with its defaults to find out.
    """
    made = hints.get("return")
    if not isinstance(made, type) and "torch" in sys.modules:
        with suppress(Exception):
            made = type(function())
    is_network = isinstance(made, type) and hasattr(made, "forward")
    return made if is_network and not any(hasattr(made, name) for name in VERBS) else None


def _read(target: Any) -> Signature:
    arguments = inspect.signature(_constructor(target)).parameters.values()
    named = [a for a in arguments if a.kind not in (a.VAR_POSITIONAL, a.VAR_KEYWORD)]
    hints, factory = _hints(target), is_factory(target)
    parameters = {}
    for argument in named:
        default = argument.default if factory else getattr(target, argument.name, _UNKNOWN)
        if argument.name not in SUPPLIED:
            parameters[argument.name] = _parameter(default, hints.get(argument.name))
    if not factory and hasattr(target, "get_params"):  # the steps of a scikit-learn pipeline
        nested = [name for name in target.get_params() if "__" in name]
        parameters |= dict.fromkeys(nested, Parameter(opaque=True))
    takes = getattr(target, "takes", Features)
    if not isinstance(takes, tuple):
        takes = get_args(takes) or (takes,)  # a union such as Spikes, or one kind
    methods = {name for name in (*VERBS, "costs") if hasattr(target, name)}
    own_class = target if isinstance(target, type) else type(target)
    if isinstance(target, FunctionType) and (network := _network_made_by(target, hints)):
        own_class = network  # a wrapper will make a classifier of the function
    elif isinstance(target, FunctionType | partial):  # what it makes is known only when called
        methods.update(VERBS)
    return Signature(
        parameters,
        supplied=tuple(argument.name for argument in named if argument.name in SUPPLIED),
        any_keyword=any(argument.kind is argument.VAR_KEYWORD for argument in arguments),
        takes=takes,
        gives=getattr(target, "gives", Features),
        methods=frozenset(methods),
        ancestors=tuple(f"{each.__module__}.{each.__qualname__}" for each in own_class.__mro__),
        pretrained=getattr(target, "pretrained", False) is True,
        augmented=getattr(target, "augmented", False) is True,
    )
