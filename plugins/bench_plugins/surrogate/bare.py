"""Makes a classifier of a bare `nn.Module`, given as a class, a function or an object."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Annotated, Any, ClassVar, Literal

import cloudpickle
import torch
from annotated_types import Ge, Gt, Le
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import CosineAnnealingLR, LRScheduler

from bench_core.sdk import Data, Events, Features, Frames, Images, Latencies, Rates, UserError
from bench_plugins.surrogate.constructors import (
    CHANNELS,
    CLASSES,
    INPUTS,
    OUTPUTS,
    SHAPES,
    SIZES,
    STEPS,
    constructor_arguments,
    own_steps,
)
from bench_plugins.surrogate.frameworks import adapt
from bench_plugins.surrogate.layouts import Layout
from bench_plugins.surrogate.runner import Runner
from bench_plugins.surrogate.trainer import NOTHING_IS_TRAINED, TRAINING_PARAMETERS, TorchClassifier
from bench_plugins.surrogate.trials import prepare_runner

DEFAULT_STEPS = 10
OptionalSteps = Annotated[
    Annotated[int, Ge(1), Le(1000)] | None, "Time steps. The default is the module's own, or 10."
]
OptionalLayout = Annotated[Layout | None, "The axes of the input. By default they are detected."]
Schedule = Annotated[Literal["linear", "cosine", "constant"], "How the learning rate changes."]


@dataclass
class BareModule(TorchClassifier):
    """The classifier that trains a user's module. `wrap` makes a subclass for each such module."""

    takes: ClassVar = (Images, Features, Frames, Events, Latencies, Rates)
    source: ClassVar[Any]  # the user's class, function or object
    arguments: ClassVar[Mapping[str, inspect.Parameter]]  # those of its constructor

    steps: OptionalSteps = None  # type: ignore[assignment]
    layout: OptionalLayout = None
    optimizer: Annotated[Literal["adamw", "adam", "sgd"], "SGD has a momentum of 0.9."] = "adamw"
    schedule: Schedule = "linear"
    input_mean: Annotated[float, "This is subtracted from the inputs."] = 0.0
    input_std: Annotated[float, Gt(0), "The inputs are then divided by this."] = 1.0

    def __post_init__(self) -> None:
        self.given: dict[str, Any] = {}  # every parameter that was set, and its value

    def build(self, image_shape: tuple[int, ...], classes: int) -> nn.Module:
        if isinstance(self.source, nn.Module):
            return _copy(self.source)
        sizes: dict[str, Any] = {
            **dict.fromkeys(CLASSES | OUTPUTS, classes),
            **dict.fromkeys(CHANNELS, image_shape[0]),
            **dict.fromkeys(INPUTS, math.prod(image_shape)),
            **dict.fromkeys(SHAPES, image_shape),
            **dict.fromkeys(STEPS, self.given.get("steps") or DEFAULT_STEPS),
        }
        values = {}
        for name, argument in self.arguments.items():
            required = argument.default is argument.empty
            left_to_the_data = name in SIZES and self.given.get(name) is None
            if name in self.given and not left_to_the_data:
                values[name] = self.given[name]
            elif name in sizes and (required or name in CLASSES | CHANNELS):
                values[name] = sizes[name]
            elif name in ("seed", "device") or (required and name in TRAINING_PARAMETERS):
                values[name] = getattr(self, name)
        return self.source(**values)

    def sample_shape(self, data: Data) -> tuple[int, ...]:
        return data.shape

    def inputs(self, batch: Data) -> Tensor:
        inputs = super().inputs(batch)
        if (self.input_mean, self.input_std) != (0, 1):
            inputs = (inputs - self.input_mean) / self.input_std
        return inputs

    def make_optimizer(self, module: nn.Module) -> Optimizer:
        if self.optimizer == "adamw":
            return super().make_optimizer(module)
        # These two add the decay to the gradient. AdamW's default would then be far too strong.
        decay = self.given.get("weight_decay", 0.0)
        if self.optimizer == "adam":
            return torch.optim.Adam(module.parameters(), self.learning_rate, weight_decay=decay)
        return torch.optim.SGD(module.parameters(), self.learning_rate, 0.9, weight_decay=decay)

    def make_schedule(self, optimizer: Optimizer, updates: int) -> LRScheduler | None:
        if self.schedule == "linear":
            return super().make_schedule(optimizer, updates)
        return CosineAnnealingLR(optimizer, updates) if self.schedule == "cosine" else None

    def _runner(self, data: Data) -> Runner:
        module = self.build(self.shape_, self.classes_).to(self.device)
        self.steps = self.given.get("steps") or own_steps(module) or DEFAULT_STEPS
        timed = not isinstance(data, Features)
        example = self.inputs(data[:1])
        return prepare_runner(module, example, self.classes_, self.steps, timed, self.layout)

    def _check_parameters(self, runner: Runner) -> None:
        name = type(self).__name__
        if "T" in runner.layout and 0 < runner.steps_taken < runner.steps:
            raise UserError(
                f"{name} got {self.steps} time steps in the layout {runner.layout}, but its "
                f"neurons took {runner.steps_taken}. Set {name}.steps to the length of its own "
                f"loop, or {name}.layout if it wants time in another axis."
            )
        super()._check_parameters(runner)

    def _idle_parameters(self, runner: Runner) -> dict[str, str]:
        idle = {}
        if not runner.follows_steps and not self._passes_on_steps():
            if runner.steps_taken > 1:
                idle["steps"] = f"the module has its own loop of {runner.steps_taken} steps"
            else:
                idle["steps"] = "the module has no neurons that keep a state between calls"
            own_names = [name for name in STEPS if name in self.arguments]
            if own_names:
                idle["steps"] += f". Set {type(self).__name__}.{own_names[0]} instead"
        if self.weights is not None:
            for parameter in (*TRAINING_PARAMETERS, "optimizer", "schedule"):
                if parameter not in self.arguments:
                    idle[parameter] = NOTHING_IS_TRAINED
        return idle

    def _is_changed(self, parameter: str) -> bool:
        default = getattr(BareModule, parameter)
        return self.given.get(parameter, default) != default

    def _passes_on_steps(self) -> bool:
        """Whether the module's constructor gets `steps`, under that name or another."""
        if "steps" in self.arguments:
            return True
        unset = [name for name in STEPS if name in self.arguments and not self.given.get(name)]
        return any(self.arguments[name].default is inspect.Parameter.empty for name in unset)


def _copy(module: nn.Module) -> nn.Module:
    """Returns a copy. `deepcopy` refuses a network whose state is still part of a graph."""
    copied = cloudpickle.loads(cloudpickle.dumps(module))
    for part in copied.modules():
        adapt(part).restore_hooks()
    return copied


def wrap(source: Callable[..., nn.Module] | nn.Module) -> type[BareModule]:
    """Returns a classifier class, with the parameters of the trainer and of the constructor.

    Parameters
    ----------
    source
        A class or a function, which builds a new module for each fit. It may also be a module,
        which is copied and then trained from the weights that it has.

    Examples
    --------
    >>> class Net(nn.Sequential):
    ...     def __init__(self, num_inputs, num_classes, hidden=16):
    ...         first, last = nn.Linear(num_inputs, hidden), nn.Linear(hidden, num_classes)
    ...         super().__init__(first, nn.ReLU(), last)
    >>> images, labels = Images(np.eye(4).reshape(4, 1, 2, 2)), np.arange(4)
    >>> wrap(Net)(hidden=8, epochs=2).fit(images, labels).architecture()
    '4-8-4'
    """
    arguments = {} if isinstance(source, nn.Module) else constructor_arguments(source)
    trainer_fields = {each.name for each in fields(BareModule)}
    signature = _signature(arguments)
    defaults = {
        name: each.default for name, each in arguments.items() if each.default is not each.empty
    }

    def initialise(self: BareModule, **given: Any) -> None:
        signature.bind(**given)
        values = defaults | given
        BareModule.__init__(self, **{name: values[name] for name in trainer_fields & set(values)})
        self.given = given

    kind = type(source) if isinstance(source, nn.Module) else source
    namespace = {
        "__init__": initialise,
        "__signature__": signature,
        "__doc__": kind.__doc__,
        "source": source if isinstance(source, nn.Module) else staticmethod(source),
        "arguments": arguments,
    }
    return type(kind.__name__, (BareModule,), namespace)


def _signature(arguments: Mapping[str, inspect.Parameter]) -> inspect.Signature:
    """Lists the constructor's parameters and then the trainer's, with each name only once."""
    trainer = dict(inspect.signature(BareModule).parameters)
    parameters = {}
    for name, argument in arguments.items():
        required = argument.default is argument.empty
        if name in trainer and (required or name in ("seed", "device")):
            continue
        if name in CLASSES | CHANNELS or (name in SIZES and required):
            hint = Annotated[Any, "The default follows from the data, or from `steps`."]
            argument = argument.replace(default=None, annotation=hint)
        parameters[name] = argument
    for name, argument in trainer.items():
        parameters.setdefault(name, argument)
    keywords = [each.replace(kind=each.KEYWORD_ONLY) for each in parameters.values()]
    return inspect.Signature(keywords)
