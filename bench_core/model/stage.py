"""A stage before it is fitted: a component with the values of its parameters."""

import copy
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bench_core.errors import UserError
from bench_core.hooks import Component
from bench_core.identity.sources import SourceBundle
from bench_core.registry.signature import Signature, is_factory


@dataclass(frozen=True)
class Stage:
    """One component of a chain. It holds no fitted object, and can be sent to a worker."""

    name: str
    role: str  # extractor, encoder or classifier
    bundle: SourceBundle
    signature: Signature
    given: dict[str, Any]  # the parameters that replace defaults
    about: Component | None = None  # its descriptor, if a plugin has registered it

    @cached_property
    def values(self) -> dict[str, Any]:
        """The value of every parameter, whether it was given or is the default."""
        return {name: p.default for name, p in self.signature.parameters.items()} | self.given

    @cached_property
    def at_test(self) -> dict[str, Any]:
        """The values to set on the fitted stage, except for defaults that are not JSON values."""
        return {
            name: self.values[name]
            for name, p in self.signature.parameters.items()
            if p.at_test and (name in self.given or not p.opaque)
        }

    @cached_property
    def given_to_fit(self) -> dict[str, Any]:
        """`given` without the test-time parameters, which are at their defaults during a fit."""
        parameters = self.signature.parameters
        later = {name for name, p in parameters.items() if p.at_test and not p.required}
        return {name: value for name, value in self.given.items() if name not in later}

    @property
    def is_pretrained(self) -> bool:
        """Whether the class says so, or a parameter that names saved weights has a value."""
        parameters = self.signature.parameters
        weights = [self.values[name] for name in parameters if parameters[name].pretrained]
        return self.signature.pretrained or any(weights)

    @property
    def uses_device(self) -> bool:
        return "device" in self.signature.supplied

    def key_parts(self, device: str) -> dict[str, str]:
        """Returns the parts of a key that describe the code and the parameters of its fit."""
        parameters = self.signature.parameters
        values = {name: repr(p.default) for name, p in parameters.items() if not p.opaque}
        values |= {name: repr(value) for name, value in self.given_to_fit.items()}
        if self.uses_device:
            values["device"] = device
        return {
            f"class of {self.name}": f"{self.bundle.module}:{self.bundle.attribute}",
            **{f"{self.name}.{name}": value for name, value in values.items()},
            **{f"{name} in {self.name}": value for name, value in self.bundle.key_parts.items()},
        }

    def build(self, target: Any, seed: int, device: str, shape: tuple[int, ...]) -> Any:
        """Returns an unfitted object, by calling `target`, or by copying it if it is an object."""
        offered = {"seed": seed, "random_state": seed, "device": device, "image_shape": shape}
        arguments = self.given_to_fit | {name: offered[name] for name in self.signature.supplied}
        arguments = copy.deepcopy(arguments)  # a model may change a list that later fits also get
        if is_factory(target):
            model = target(**arguments)
        else:
            model = self._copy_with(copy.deepcopy(target), arguments)
        self._seed_nested_estimators(model, seed)
        return model

    def _copy_with(self, model: Any, arguments: dict[str, Any]) -> Any:
        from bench_core.identity.objects import fingerprint

        if not arguments:
            return model
        if hasattr(model, "set_params"):
            model.set_params(**arguments)
            return model
        # Its constructor may have derived state from the arguments, so it must run again.
        names = (*self.signature.parameters, *self.signature.supplied)
        own = {name: getattr(model, name) for name in names if hasattr(model, name)}
        with suppress(TypeError):
            if fingerprint(type(model)(**own)).digest == fingerprint(model).digest:
                return type(model)(**own | arguments)
        raise UserError(
            f"The {self.name} object cannot be made again with another {' and '.join(arguments)}. "
            "Pass its class, with its parameters in `set`."
        )

    def _seed_nested_estimators(self, model: Any, seed: int) -> None:
        """Sets the `random_state` of each step of a scikit-learn pipeline."""
        if not (hasattr(model, "get_params") and hasattr(model, "set_params")):
            return
        with suppress(AttributeError, RuntimeError):  # it does not keep scikit-learn's conventions
            nested = {name for name in model.get_params() if name.endswith("__random_state")}
            if unset := nested - self.given.keys():
                model.set_params(**dict.fromkeys(unset, seed))


Chain = tuple[Stage, ...]
