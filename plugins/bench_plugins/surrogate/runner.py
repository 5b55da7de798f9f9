"""Runs any torch or snntorch module so that nothing carries over between batches or fits."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import torch
from snntorch import SpikingNeuron
from torch import Tensor, nn

from bench_core.sdk import UserError


@contextmanager
def isolated(seed: int, device: str) -> Iterator[None]:
    """Seeds torch, and gives snntorch an empty list of neurons. Both are put back afterwards.

    snntorch lists every neuron ever made, which keeps them alive and lets one network's
    `utils.reset` clear the others.
    """
    gpus = [torch.device(device)] if device.startswith("cuda") else []
    if gpus and not torch.cuda.is_available():
        raise UserError(f"Device {device!r} needs a GPU and a CUDA build of torch. Use 'cpu'.")
    others, SpikingNeuron.instances = SpikingNeuron.instances, []
    try:
        with (
            torch.random.fork_rng(gpus),
            torch.backends.cudnn.flags(enabled=True, deterministic=True),
        ):
            torch.manual_seed(seed)
            yield
    finally:
        SpikingNeuron.instances = others


class Response(NamedTuple):
    """What the output layer did, as (steps, samples, classes, units of a class)."""

    outputs: Tensor
    volts: Tensor | None

    @property
    def scores(self) -> Tensor:
        """Each class's spike count, or its summed logits: (samples, classes)."""
        return self.outputs.sum(dim=(0, 3))


def _generator_states(device: torch.device) -> list[list[int]]:
    gpu = [torch.cuda.get_rng_state(device)] if device.type == "cuda" else []
    return [state.tolist() for state in (torch.get_rng_state(), *gpu)]


class Runner:
    """Shows whole samples to a module, from rest.

    Trial calls on `example` tell two things. A module is `stepwise` if it has neurons with
    ``init_hidden=True`` and advances each by one step a call. It is `random` if it draws random
    numbers in evaluation mode.
    """

    def __init__(self, module: nn.Module, example: Tensor, classes: int, steps: int, timed: bool):
        self.module, self.classes, self.steps, self.timed = module, classes, steps, timed
        self.neurons = [part for part in module.modules() if isinstance(part, SpikingNeuron)]
        module.eval()
        with torch.no_grad():
            self.stepwise = self._takes_one_step(example[0] if timed else example)
            self(example)  # gives lazy layers their shapes and weights
            before = _generator_states(example.device)
            self(example)
            self.random = _generator_states(example.device) != before

    def __call__(self, inputs: Tensor) -> Response:
        """`inputs` is (samples, ...), or (steps, samples, ...) if it is `timed`."""
        for neuron in self.neurons:
            if hasattr(neuron, "reset_mem"):
                neuron.reset_mem()
        if self.stepwise:
            frames = inputs if self.timed else [inputs] * self.steps
            steps = [self._forward(frame) for frame in frames]
            records = [torch.stack(record) for record in zip(*steps, strict=True)]
        else:
            records = self._forward(inputs)
        samples = inputs.shape[self.timed]
        volts = self._by_class(records[-1], samples) if len(records) > 1 and self.neurons else None
        return Response(self._by_class(records[0], samples), volts)

    def _takes_one_step(self, frame: Tensor) -> bool:
        hidden = [neuron for neuron in self.neurons if neuron.init_hidden]
        if not hidden:
            return False
        calls: Counter[nn.Module] = Counter()
        with ExitStack() as hooks:
            for neuron in hidden:
                hook = neuron.register_forward_pre_hook(lambda part, _: calls.update([part]))
                hooks.enter_context(hook)
            try:
                self.module(frame)
            except (IndexError, RuntimeError, ValueError):
                if self.timed:  # its own loop wants the whole raster
                    return False
                raise
        return set(calls.values()) == {1}

    def _forward(self, inputs: Tensor) -> list[Tensor]:
        result = self.module(inputs)
        return list(result) if isinstance(result, tuple) else [result]

    def _by_class(self, record: Tensor, samples: int) -> Tensor:
        shape = tuple(record.shape)
        if len(shape) not in (2, 3) or shape[-2] != samples or shape[-1] % self.classes:
            raise UserError(
                f"For {samples} samples of {self.classes} classes the module returned shape "
                f"{shape}. Return (samples, classes) or (steps, samples, classes)."
            )
        return record.reshape(-1, samples, self.classes, shape[-1] // self.classes)
