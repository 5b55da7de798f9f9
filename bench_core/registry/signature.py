"""A component's parameters and kinds, read from its class.

The answers are cached by the code's digest, so planning a finished run imports no torch.
"""

import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from types import FunctionType
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from bench_core.cache import remember
from bench_core.errors import UserError
from bench_core.files import digest
from bench_core.registry.loader import guarded, imported
from bench_core.registry.sources import Code
from bench_core.sdk import AT_TEST, Features

T = TypeVar("T")
SUPPLIED = ("seed", "random_state", "device", "image_shape")
_UNKNOWN = object()


@dataclass(frozen=True)
class Parameter:
    default: Any = None
    opaque: bool = False  # its default is no JSON value, and None stands for it
    required: bool = False
    at_test: bool = False
    help: str = ""


@dataclass(frozen=True)
class Signature:
    parameters: dict[str, Parameter]
    supplied: tuple[str, ...]  # the arguments that the harness fills
    any_keyword: bool
    takes: tuple[type, ...]
    gives: type
    methods: frozenset[str]


def signature(name: str, code: Code) -> Signature:
    return _ask(name, code, "signature", _read)


def validated(name: str, code: Code, parameter: str, values: list[Any]) -> list[Any]:
    """The values as the parameter's annotation wants them."""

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
            raise UserError(f"{name}.{parameter} cannot be {value!r}: {wanted}.") from None

    return _ask(name, code, repr((parameter, values)), check)


def _ask(name: str, code: Code, question: str, answer: Callable[[Any], T]) -> T:
    def make() -> T:
        with guarded(name), imported(code) as target:
            return answer(target)

    return remember("signatures", digest(code.key, question, _own_digest()), make)


@cache
def _own_digest() -> str:
    return digest(Path(__file__).read_bytes())


def is_factory(target: Any) -> bool:
    """Whether calling it makes a model. Otherwise it is one, to be copied for each fit."""
    return isinstance(target, type) or not (hasattr(target, "fit") or hasattr(target, "transform"))


def _constructor(target: Any) -> Any:
    return target if is_factory(target) else type(target)


def _hints(target: Any) -> dict[str, Any]:
    made_by = _constructor(target)
    plain_class = isinstance(made_by, type) and not hasattr(made_by, "__dataclass_fields__")
    try:
        return get_type_hints(made_by.__init__ if plain_class else made_by, include_extras=True)
    except (NameError, TypeError):  # annotations for the type checker alone
        return {}


def _parameter(default: Any, hint: Any) -> Parameter:
    kind, *marks = get_args(hint) if get_origin(hint) is Annotated else (hint,)
    words = [mark for mark in marks if isinstance(mark, str)][-1:]
    if get_origin(kind) is Literal:
        words.append(f"One of: {', '.join(map(str, get_args(kind)))}.")
    try:
        value, opaque = json.loads(json.dumps(default)), False
    except (TypeError, ValueError):
        value, opaque = None, True
    required, at_test = default is inspect.Parameter.empty, any(mark is AT_TEST for mark in marks)
    return Parameter(value, opaque, required, at_test, " ".join(words))


def _read(target: Any) -> Signature:
    arguments = inspect.signature(_constructor(target)).parameters.values()
    named = [a for a in arguments if a.kind not in (a.VAR_POSITIONAL, a.VAR_KEYWORD)]
    hints, factory, parameters = _hints(target), is_factory(target), {}
    for argument in named:
        default = argument.default if factory else getattr(target, argument.name, _UNKNOWN)
        if argument.name not in SUPPLIED:
            parameters[argument.name] = _parameter(default, hints.get(argument.name))
    if not factory and hasattr(target, "get_params"):  # the steps of a scikit-learn pipeline
        nested = [name for name in target.get_params() if "__" in name]
        parameters |= dict.fromkeys(nested, Parameter(opaque=True))
    takes = getattr(target, "takes", Features)
    verbs = {"fit", "predict", "transform"}
    return Signature(
        parameters,
        tuple(argument.name for argument in named if argument.name in SUPPLIED),
        any(argument.kind is argument.VAR_KEYWORD for argument in arguments),
        takes if isinstance(takes, tuple) else get_args(takes) or (takes,),
        getattr(target, "gives", Features),
        frozenset(
            v for v in verbs if isinstance(target, FunctionType | partial) or hasattr(target, v)
        ),
    )
