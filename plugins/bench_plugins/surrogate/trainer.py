"""The base class of all classifiers that train a torch module."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import torch
from annotated_types import Ge, Gt, Le
from torch import Tensor, nn

from bench_core.sdk import (
    PRETRAINED,
    Array,
    Costs,
    Data,
    Decision,
    Features,
    Images,
    UserError,
    as_frames,
    progress,
    sample_seeds,
    winner_take_all,
)
from bench_plugins.surrogate import architecture
from bench_plugins.surrogate.counting import count
from bench_plugins.surrogate.frameworks import learned_state
from bench_plugins.surrogate.isolation import isolated, seed_generators
from bench_plugins.surrogate.responses import Response
from bench_plugins.surrogate.runner import Runner, filled_up
from bench_plugins.surrogate.training import Trainer
from bench_plugins.surrogate.trials import prepare_runner
from bench_plugins.surrogate.user_code import own_code
from bench_plugins.surrogate.weights import load_weights

Steps = Annotated[int, Ge(1), Le(1000), "The number of time steps per sample."]
Epochs = Annotated[int, Ge(1), "The number of passes over the training set."]
MinUpdates = Annotated[int, Ge(0), "A small training set is repeated up to this many updates."]
BatchSize = Annotated[int, Ge(2), "The number of samples per update."]
LearningRate = Annotated[float, Gt(0), "The peak learning rate."]
WeightDecay = Annotated[float, Ge(0), "The optimiser's weight decay."]
Weights = Annotated[str | None, PRETRAINED, "A checkpoint to test. Nothing is then trained."]

TEST_BATCH = 64
TRAINING_PARAMETERS = ("epochs", "min_updates", "batch_size", "learning_rate", "weight_decay")
NOTHING_IS_TRAINED = "with `weights`, nothing is trained"


@dataclass
class TorchClassifier(Trainer):
    """A classifier that trains the module which its method `build` returns.

    The module gets images as (samples, channels, height, width). If `takes` names kinds of spike
    data, it gets the spike counts of `steps` steps, with time in the axis that its layers need.
    It may return:

    - the scores as (samples, classes);
    - the outputs of all steps, alone or in a tuple that ends with the membrane potentials; or
    - the outputs of one step, if it has no loop over time. It is then called `steps` times.

    If there are k times as many outputs as classes, each group of k neighbouring outputs votes
    for one class. Training minimises the cross-entropy with AdamW. To change that, override
    `loss`, or the methods of `Trainer`.

    Parameters
    ----------
    steps
        The number of time steps per sample.
    epochs
        The number of passes over the training set.
    min_updates
        A small training set is repeated until there are this many updates.
    batch_size
        The number of samples per update.
    learning_rate
        The highest learning rate of the schedule.
    weight_decay
        The optimiser's weight decay.
    seed
        Decides the first weights, the batches and all other randomness.
    device
        The torch device, such as "cpu" or "cuda".
    weights
        The path of a checkpoint to test. Nothing is then trained.

    Examples
    --------
    >>> class MyNet(TorchClassifier):
    ...     def build(self, image_shape, classes):
    ...         return nn.Sequential(nn.Flatten(), nn.LazyLinear(classes))
    >>> images, labels = Images(np.eye(4).reshape(4, 1, 2, 2)), np.arange(4)
    >>> print(MyNet(learning_rate=0.1).fit(images, labels).predict(images).labels)
    [0 1 2 3]
    """

    takes: ClassVar[Any] = Images
    augmented: ClassVar[bool] = False

    steps: Steps = 10
    epochs: Epochs = 5
    min_updates: MinUpdates = 200
    batch_size: BatchSize = 64
    learning_rate: LearningRate = 0.005
    weight_decay: WeightDecay = 0.01
    seed: int = 0
    device: str = "cpu"
    weights: Weights = field(default=None, kw_only=True)

    def __init_subclass__(cls) -> None:
        if "augment" in vars(cls) and "augmented" not in vars(cls):
            cls.augmented = True

    def build(self, image_shape: tuple[int, ...], classes: int) -> nn.Module:
        """Returns a new, untrained module for samples of this shape and this many classes."""
        raise UserError(f"{type(self).__name__} needs a method build(self, image_shape, classes).")

    def sample_shape(self, data: Data) -> tuple[int, ...]:
        """Returns the shape that `build` and the module get. By default, spike data is flat."""
        return data.shape if isinstance(data, Features) else (data.width,)

    def inputs(self, batch: Data) -> Tensor:
        """Returns a batch as (samples, *shape), or its spike counts as (samples, steps, *shape).

        A step lasts as long as it did in training. So a longer recording has more steps, and a
        shorter one is filled up with silence.
        """
        if isinstance(batch, Features):
            pixels = batch.values.reshape(-1, *self.shape_).copy()  # the original is read-only
            return torch.from_numpy(pixels).to(self.device)
        steps = max(round(self.steps * batch.window_ms / self.window_ms_), 1)
        counts = as_frames(batch, steps, self.seed).values.reshape(-1, steps, *self.shape_)
        frames = torch.tensor(counts, device=self.device)
        if steps < self.steps:
            silence = frames.new_zeros(len(batch), self.steps - steps, *self.shape_)
            frames = torch.cat([frames, silence], dim=1)
        return frames

    def augment(self, inputs: Tensor) -> Tensor:
        """Returns a changed training batch. Take random numbers from torch's global generator."""
        return inputs

    def loss(self, scores: Tensor, labels: Tensor) -> Tensor:
        """Returns the loss. The scores are (samples, classes), and are summed over all steps."""
        return nn.functional.cross_entropy(scores, labels)

    def objective(self, module: nn.Module, response: Response, labels: Tensor) -> Tensor:
        """Returns the loss. Override this if it needs the module or the outputs of each step."""
        return self.loss(response.scores, labels)

    def fit(self, data: Data, labels: Array) -> Self:
        """Trains a new module, or loads `weights` into it. The result is kept in `state_`."""
        self.shape_ = tuple(self.sample_shape(data))
        self.classes_ = int(labels.max()) + 1
        self.window_ms_ = 0.0 if isinstance(data, Features) else float(data.window_ms)
        with isolated(self.seed, self.device):
            runner = self._runner(data)
            self._check_parameters(runner)
            if self.weights is None:
                self._train(runner, data, labels)
            else:
                load_weights(runner.module, self.weights)
        self.architecture_ = architecture.describe(runner.called, math.prod(self.shape_))
        self.state_ = {name: _stored(each) for name, each in learned_state(runner.module).items()}
        return self

    def predict(self, data: Data) -> Decision:
        """Chooses the class with the highest score. The potentials settle ties."""
        scores, volts = np.zeros((2, len(data), self.classes_))
        seeds = np.zeros(len(data), np.uint64)
        with self.fitted(data) as runner:
            # A module that draws random numbers gets each sample alone, with the sample's seed.
            size = 1 if runner.random else TEST_BATCH
            for rows, batch in data.batches(size):
                seeds[rows] = sample_seeds(batch, self.seed)
                if runner.random:
                    seed_generators(int(seeds[rows.start]))
                response = runner(self.inputs(filled_up(batch, size)))
                scores[rows] = response.scores[: len(batch)].cpu().double().numpy()
                if response.volts is not None:
                    summed = response.volts.cpu().double().numpy().sum(axis=(0, 3))
                    volts[rows] = summed[: len(batch)]
                progress(rows.stop, len(data))
        return winner_take_all(scores, seeds, tiebreak=volts)

    def costs(self, data: Data) -> Costs:
        """Counts the work per sample, as a mean over `data`."""
        with self.fitted(data) as runner:
            return count(runner.module, lambda batch: runner.run(self.inputs(batch)), data)

    def architecture(self) -> str:
        """Returns the layers in the notation of papers, such as "784-256-10"."""
        return self.architecture_

    @contextmanager
    def fitted(self, data: Data) -> Iterator[Runner]:
        """Yields a runner for the trained module, which is built again from `state_`."""
        if data.width != math.prod(self.shape_):
            raise UserError(
                f"{type(self).__name__} was fitted on {math.prod(self.shape_)} inputs, "
                f"but got {data.width}."
            )
        with isolated(self.seed, self.device), torch.no_grad():
            runner = self._runner(data)
            state = {
                name: torch.tensor(value) if isinstance(value, np.ndarray) else value
                for name, value in self.state_.items()
            }
            runner.module.load_state_dict(runner.module.state_dict() | state)
            yield runner

    def _runner(self, data: Data) -> Runner:
        module = self.build(self.shape_, self.classes_).to(self.device)
        timed = not isinstance(data, Features)
        example = self.inputs(data[:1])
        return prepare_runner(module, example, self.classes_, self.steps, timed, always_timed=True)

    def _train(self, runner: Runner, data: Data, labels: Array) -> None:
        if not any(each.requires_grad for each in runner.module.parameters()):
            raise UserError(f"{type(self).__name__} has no parameters that could be trained.")
        all_targets = np.asarray(labels, np.int64)

        def batch_loss(rows: Array) -> tuple[Tensor, Tensor]:
            response = runner(self.augment(self.inputs(data[rows])))
            targets = torch.from_numpy(all_targets[rows]).to(self.device)
            correct = response.scores.argmax(dim=1) == targets
            return self.objective(runner.module, response, targets), correct

        self.train(runner.module, batch_loss, len(data))

    def _check_parameters(self, runner: Runner) -> None:
        """Raises an error if the user has changed a parameter that cannot change the result."""
        for parameter, reason in self._idle_parameters(runner).items():
            if self._is_changed(parameter):
                raise UserError(f"{type(self).__name__}.{parameter} has no effect: {reason}.")

    def _idle_parameters(self, runner: Runner) -> dict[str, str]:
        """Returns the parameters that have no effect, each with the reason."""
        methods = list(own_code(type(self), [__name__, Trainer.__module__]))
        mentioned = {name for _, code in methods for name in code.co_names}
        idle = {}
        if not runner.follows_steps and "steps" not in mentioned:
            idle["steps"] = "its module has a loop of its own, or no neurons that keep a state"
        if "make_optimizer" in dict(methods) and "make_optimizer" not in mentioned:
            unread = {"learning_rate", "weight_decay"} - mentioned
            idle |= dict.fromkeys(unread, "its make_optimizer does not use it")
        if self.weights is not None:
            idle |= dict.fromkeys(TRAINING_PARAMETERS, NOTHING_IS_TRAINED)
        return idle

    def _is_changed(self, parameter: str) -> bool:
        return getattr(self, parameter) != getattr(type(self), parameter)


def _stored(value: object) -> Any:
    """Returns an entry of a state dict as plain data."""
    if not isinstance(value, Tensor):
        return value
    if value.dtype == torch.bfloat16:  # NumPy lacks this type, and float32 holds it exactly
        value = value.float()
    return value.cpu().numpy()
