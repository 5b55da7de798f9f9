"""Reads class scores from whatever a module returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from bench_core.sdk import UserError


@dataclass(frozen=True)
class Response:
    """The activity of the output layer for one batch.

    Attributes
    ----------
    outputs
        Its spikes or logits, as (steps, samples, classes, outputs per class).
    volts
        Its membrane potentials in the same shape, or `None` if the module returns none.
    """

    outputs: Tensor
    volts: Tensor | None

    @cached_property
    def scores(self) -> Tensor:
        """The spike count or the summed logits of each class, as (samples, classes)."""
        return self.outputs.sum(dim=(0, 3))


def records(result: object, classes: int) -> list[Tensor]:
    """Picks the outputs from the result of one call, and the potentials if there are any.

    The outputs are the first entry that has one value per class, or else the first entry. The
    potentials are the last entry, if it has the same shape.
    """
    if isinstance(result, Tensor):
        return [result]
    if _is_list_of_steps(result):
        return [torch.stack(result)]  # type: ignore[arg-type]
    if isinstance(result, Mapping):
        result = tuple(result.values())
    entries = result if isinstance(result, tuple | list) else ()
    entries = [torch.stack(entry) if _is_list_of_steps(entry) else entry for entry in entries]
    tensors = [entry for entry in entries if isinstance(entry, Tensor)]
    if not tensors:
        raise UserError(f"The module returned {type(result).__name__}, and no tensor of scores.")
    outputs = next((each for each in tensors if each.shape[-1:] == (classes,)), tensors[0])
    has_volts = tensors[-1] is not outputs and tensors[-1].shape == outputs.shape
    return [outputs, tensors[-1]] if has_volts else [outputs]


def _is_list_of_steps(entry: object) -> bool:
    if not isinstance(entry, list) or not all(isinstance(step, Tensor) for step in entry):
        return False
    return len({step.shape for step in entry}) == 1


def output_axes(shape: tuple[int, ...], samples: int, classes: int, layout: str) -> str:
    """Returns the order of the output's axes. N is the samples, T the steps and C the classes."""
    axes = ""
    if len(shape) == 2 and shape[0] % samples == 0:
        axes = "TNC" if shape[0] == samples or layout.startswith("T") else "NTC"
    elif len(shape) == 3 and shape[0] == samples and layout.endswith("T"):
        axes = "NCT" if shape[1] == classes else "NTC"
    elif len(shape) == 3 and samples in shape[:2]:
        axes = "TNC" if shape[1] == samples else "NTC"
    if not axes or (axes != "NCT" and shape[-1] % classes):
        raise UserError(
            f"For {samples} samples of {classes} classes the module returned shape {shape}. "
            "Return (samples, classes), (steps, samples, classes) or (samples, steps, classes)."
        )
    return axes


def by_class(record: Tensor, axes: str, samples: int, classes: int) -> Tensor:
    """Rearranges an output with these axes as (steps, samples, classes, outputs per class)."""
    if axes == "NCT":
        record = record.transpose(-1, -2)
    votes = record.shape[-1] // classes
    if axes == "TNC":
        return record.reshape(-1, samples, classes, votes)
    return record.reshape(samples, -1, classes, votes).transpose(0, 1)
