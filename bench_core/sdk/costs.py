"""What a fitted stage needs to classify one sample."""

from dataclasses import dataclass, field, fields
from typing import Any, Self


@dataclass(frozen=True)
class Costs:
    """The size of a fitted stage, and its mean work per sample over all time steps.

    Every value that you leave out is `None`, which the reports show as unknown.

    An *operation* is one input combined with one weight. It is an accumulate (AC) if the input is a
    spike, and a multiply-accumulate (MAC) otherwise. Work on an input that is the same at every
    time step counts once.

    Parameters
    ----------
    neurons
        The number of spiking neurons. An encoder counts its own.
    dendrites
        The number of branches that sum inputs. A point neuron with synapses has one.
    synapses, zero_synapses
        The number of weights, without biases, and how many of them are zero.
    bytes
        The memory of the parameters that inference needs.
    spikes
        The number of spikes that the neurons of this stage emit.
    dense_macs, dense_acs
        The number of operations, including those in which the input or the weight is zero.
    macs, acs
        The number of effective operations, in which neither the input nor the weight is zero.
    outputs, zero_outputs
        The number of output values, one per unit and time step, and how many of them are zero.
    units
        The number of units that do not spike, such as those of a ReLU layer.
    parameters
        The number of learned values: weights, biases, delays and time constants.
    updates
        The number of times that the state of a spiking neuron is updated.
    steps
        The number of time steps of the simulation, if it has time steps.
    firing_rates
        For each layer, the mean number of spikes per neuron and time step.

    Examples
    --------
    >>> total = Costs(neurons=784, spikes=150) + Costs(neurons=10)
    >>> print(total.neurons, total.spikes)
    794 None
    """

    neurons: float | None = None
    dendrites: float | None = None
    synapses: float | None = None
    zero_synapses: float | None = None
    bytes: float | None = None
    spikes: float | None = None
    dense_macs: float | None = None
    dense_acs: float | None = None
    macs: float | None = None
    acs: float | None = None
    outputs: float | None = None
    zero_outputs: float | None = None
    units: float | None = None
    parameters: float | None = None
    updates: float | None = None
    steps: float | None = None
    firing_rates: dict[str, float] = field(default_factory=dict)

    @classmethod
    def only(cls, **counts: Any) -> Self:
        """Returns costs in which the counts that you leave out are zero instead of unknown.

        There are three exceptions. `parameters` stays unknown if there are synapses, `updates`
        stays unknown if there are neurons, and `steps` is set only if you give it.

        Parameters
        ----------
        **counts
            Any parameters of `Costs`.

        Examples
        --------
        >>> costs = Costs.only(synapses=7840, macs=7840)
        >>> print(costs.spikes, costs.parameters)
        0.0 None
        """
        zeros: dict[str, Any] = {each.name: 0.0 for each in fields(cls)}
        del zeros["steps"], zeros["firing_rates"]
        if counts.get("synapses", 0) != 0:
            del zeros["parameters"]
        if counts.get("neurons", 0) != 0:
            del zeros["updates"]
        return cls(**zeros | counts)

    def __add__(self, other: Self) -> Self:
        """Returns the costs of two stages in a chain. A sum with an unknown part is unknown."""
        total: dict[str, Any] = {}
        for name, own in vars(self).items():
            theirs = getattr(other, name)
            if name == "firing_rates":
                total[name] = own | theirs
            elif name == "steps":
                known = [steps for steps in (own, theirs) if steps is not None]
                total[name] = max(known, default=None)
            else:
                total[name] = None if own is None or theirs is None else own + theirs
        return type(self)(**total)
