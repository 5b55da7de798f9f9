"""The recurrent synapses inside a fused layer of neurons, forwards and backwards in time."""

import torch
from torch import Tensor

from bench_core.sdk import Array
from bench_plugins.kernels.jit import kernel
from bench_plugins.models.temporal.layers.spike_lists import (
    SpikeList,
    add_gradient,
    add_rows,
    fill_list,
    new_signal,
)
from bench_plugins.models.temporal.layers.synapses import as_table, input_gradient


@kernel(fastmath={"contract"})
def feed_back(spikes: SpikeList, step: int, fired: Array, table: Array, currents: Array) -> None:
    """Lists the layer's spikes of one step, and adds ``fired @ table`` to `currents`.

    Both arrays are flat and hold all samples.
    """
    neurons = len(table)
    samples = len(fired) // neurons
    fill_list(spikes, step * samples, fired, neurons)
    add_rows(spikes, step * samples, samples, table, currents, 0, neurons)


class FeedbackGradient:
    """Takes gradients back through the recurrent synapses, one step at a time.

    The layer writes the gradient of a step's input currents into ``of_currents[step]``, and then
    calls `step_back`. It does so from the last step down to step 1, after which `of_weights` is
    complete.
    """

    def __init__(self, spikes: SpikeList, weights: Tensor, shape: tuple[int, ...]):
        self.of_currents, self._flat = new_signal(shape)
        self._steps = torch.from_numpy(self.of_currents).unbind()
        self._spikes, self._samples = spikes, shape[1]
        self._table = as_table(torch.zeros_like(weights))
        self.of_weights = torch.from_numpy(self._table[:, : len(weights)])
        self._weights = weights.detach()
        if torch.backends.mkldnn.is_available():
            # oneDNN has its own layout of weights. We convert them once, and not in every step.
            self._weights = torch.ops.mkldnn._reorder_linear_weight(self._weights, self._samples)

    def step_back(self, step: int) -> Array:
        """Returns the gradient that this step passes to the spikes of the step before it."""
        _add_weight_gradient(*self._spikes, step, self._samples, self._flat, self._table)
        return input_gradient(self._steps[step], self._weights).numpy()


@kernel(fastmath={"contract"})
def _add_weight_gradient(
    starts: Array,
    channels: Array,
    counts: Array,
    step: int,
    samples: int,
    of_currents: Array,
    table: Array,
) -> None:
    """The spike list comes as three arrays, because numba takes longer to unpack a tuple."""
    neurons = len(table)
    first, start = (step - 1) * samples, step * samples * neurons
    add_gradient((starts, channels, counts), first, samples, table, of_currents, start, neurons)
