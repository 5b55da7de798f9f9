"""What a fitted stage needs to classify one image."""

from dataclasses import dataclass, fields
from typing import Self


@dataclass(frozen=True)
class Costs:
    """Sizes, and mean counts per image over all time steps. `None` means unknown.

    An operation is one input meeting one weight: an accumulate (AC) where the input is a spike,
    and a multiply-accumulate (MAC) otherwise. Effective ones have both operands non-zero.
    """

    neurons: float | None = None  # spiking neurons; an encoder counts its own
    dendrites: float | None = None  # summing branches: one for a point neuron with synapses
    synapses: float | None = None  # weights, without biases
    zero_synapses: float | None = None
    bytes: float | None = None  # of the parameters that inference needs
    spikes: float | None = None  # emitted by this stage's neurons
    dense_macs: float | None = None
    dense_acs: float | None = None
    macs: float | None = None
    acs: float | None = None
    outputs: float | None = None  # unit outputs, one a unit and time step
    zero_outputs: float | None = None

    @classmethod
    def only(cls, **counts: float | None) -> Self:
        """These counts, and a known zero for every other."""
        return cls(**{field.name: 0.0 for field in fields(cls)} | counts)

    def __add__(self, other: Self) -> Self:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*(None if a is None or b is None else a + b for a, b in pairs))
