"""Runs a module of any framework on a batch, so that no state carries over between batches."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bench_core.sdk import Data
from bench_plugins.surrogate.constructors import batch_size_holders
from bench_plugins.surrogate.frameworks import adapt
from bench_plugins.surrogate.layouts import arranged
from bench_plugins.surrogate.responses import Response, by_class, records


class Runner:
    """Calls a module in the way that it needs. `trials.prepare_runner` makes one.

    The inputs are (samples, *shape). If they are `timed`, they are spike counts of
    (samples, steps, *shape).

    Attributes
    ----------
    layout
        The order of the axes in the module's input, such as "TNF".
    output_axes
        The order of the axes in its output, such as "TNC".
    stepwise
        Whether the module takes one step per call, so that the runner loops over time.
    state_argument
        The argument through which it gets back the state that it returned.
    steps_taken
        The time steps of its neurons, or 0 if it has none of a known kind.
    random
        Whether it draws random numbers in evaluation mode.
    called
        Its layers, in the order of their first calls.
    """

    def __init__(self, module: nn.Module, classes: int, steps: int, timed: bool, layout: str):
        self.module, self.classes, self.steps, self.timed = module, classes, steps, timed
        self.layout = layout
        self.layers = [adapt(part) for part in module.modules()]
        self._has_neurons = any(layer.role for layer in self.layers)
        self._layers_to_reset = [layer for layer in self.layers if layer.needs_reset]
        self._batch_size_holders = batch_size_holders(module)

        # Trial runs fill these in.
        self.output_axes = ""
        self.stepwise = False
        self.state_argument: str | None = None
        self.steps_taken = 0
        self.random = False
        self.called: list[nn.Module] = []

    @property
    def follows_steps(self) -> bool:
        """Whether the module is given `steps` steps, or takes that many by itself."""
        return "T" in self.layout or max(self.steps_taken, 1) == self.steps

    def __call__(self, inputs: Tensor) -> Response:
        """Returns the module's response to a batch. Its neurons start at rest."""
        recorded = self.run(inputs)
        outputs = by_class(recorded[0], self.output_axes, len(inputs), self.classes)
        if len(recorded) == 1 or not self._has_neurons:
            return Response(outputs, volts=None)
        return Response(outputs, by_class(recorded[1], self.output_axes, len(inputs), self.classes))

    def run(self, inputs: Tensor) -> list[Tensor]:
        """Returns the outputs, and the potentials if there are any, with the module's own axes."""
        with self.at_rest(len(inputs)):
            if self.stepwise:
                return self._step_by_step(inputs)
            return records(self.call_once(inputs), self.classes)

    def call_once(self, inputs: Tensor) -> object:
        """Gives the module the whole batch in one call, and returns its result unchanged."""
        wants_time = "T" in self.layout
        if wants_time and not self.timed:
            inputs = inputs[:, None].expand(-1, self.steps, *inputs.shape[1:])
        elif self.timed and not wants_time:
            inputs = inputs.sum(dim=1)
        return self.module(arranged(inputs, self.layout, wants_time))

    @contextmanager
    def at_rest(self, samples: int) -> Iterator[None]:
        """Resets the neurons. Inside the block, a `batch_size` in the user's code is `samples`."""
        for layer in self._layers_to_reset:
            layer.reset(samples)
        old_sizes = [holder["batch_size"] for holder in self._batch_size_holders]
        for holder in self._batch_size_holders:
            holder["batch_size"] = samples
        try:
            yield
        finally:
            for holder, size in zip(self._batch_size_holders, old_sizes, strict=True):
                holder["batch_size"] = size

    def _step_by_step(self, inputs: Tensor) -> list[Tensor]:
        if self.timed:
            frames = list(arranged(inputs, f"T{self.layout}", timed=True))
        else:
            frames = [arranged(inputs, self.layout, timed=False)] * self.steps
        steps = []
        state: dict[str, Any] = {}
        for frame in frames:
            result = self.module(frame, **state)
            if self.state_argument:
                result, state[self.state_argument] = result
            steps.append(records(result, self.classes))
        return [torch.stack(record) for record in zip(*steps, strict=True)]


def filled_up(batch: Data, size: int) -> Data:
    """Repeats the samples of a test batch until it has this size.

    Rounding depends on the shape of a batch, and a threshold magnifies it. If all batches have
    one size, a sample's result does not depend on the batch that it is in.
    """
    return batch[np.arange(size) % len(batch)]
