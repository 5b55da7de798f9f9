"""A function for each built-in classifier that NIR can express.

Each takes the fitted stage and the length of its input in ms, which is `None` for images.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from bench_core.sdk import Array, UserError
from bench_plugins.surrogate.nir.builder import SILENCING, Builder

if TYPE_CHECKING:
    from bench_plugins.models.baselines.logistic import Logistic
    from bench_plugins.models.converted.classifier import Converted
    from bench_plugins.models.s4nn.classifier import S4nn
    from bench_plugins.models.temporal.base import LayeredClassifier
    from bench_plugins.models.temporal.delays import Delays
    from bench_plugins.models.temporal.lif_rnn import LifRnn
    from bench_plugins.surrogate.classifiers import SpikingClassifier

BATCH_NORM_EPSILON = 1e-5  # torch's default


def logistic(stage: Logistic, window_ms: float | None) -> Builder:
    weight, bias = stage.estimator_.coef_, stage.estimator_.intercept_
    if len(weight) == 1:  # with two classes, scikit-learn scores only the second
        weight, bias = np.pad(weight, ((1, 0), (0, 0))), np.pad(bias, (1, 0))
    builder = Builder(weight.shape[1:])
    builder.dense(weight, bias)
    builder.set(image_steps=1)
    return builder


def snntorch_layers(stage: SpikingClassifier, window_ms: float | None) -> Builder:
    """Writes dense layers, each followed by a batch normalisation and by snntorch's neurons."""
    state = stage.state_
    builder = Builder((math.prod(stage.shape_),))
    dense = [key for key, value in state.items() if key.endswith(".weight") and value.ndim == 2]
    norms = [key.removesuffix("running_var") for key in state if key.endswith("running_var")]
    for weight, norm in zip(dense, norms, strict=True):
        builder.dense(*_normalised(state[weight], state, norm))
        if stage.neuron == "Synaptic":
            builder.leaky_sum(stage.alpha)
        builder.subtracting(stage.beta, threshold=1.0, drop=1.0)
    builder.sum_pools(stage.pool)
    builder.set_steps(stage.steps, window_ms)
    return builder


def lif_rnn(stage: LifRnn, window_ms: float | None) -> Builder:
    state = stage.state_
    alpha, beta = math.exp(-1 / stage.tau_syn), math.exp(-1 / stage.tau_mem)
    builder = Builder(tuple(stage.shape_))
    for layer in range(stage.layers):
        weight = state[f"synapses.{layer}.weight"].T
        builder.dense(weight if layer else _unmerged(weight, stage))
        builder.current_based(alpha, beta)
        builder.recurrent(state[f"hidden.{layer}.recurrent"].T)
    builder.dense(state[f"synapses.{stage.layers}.weight"].T)
    builder.leaky_sum(alpha)
    builder.leaky_sum(beta)
    builder.set_steps(stage.steps, window_ms)
    builder.set(readout="max")
    return builder


def delays(stage: Delays, window_ms: float | None) -> Builder:
    """Each layer runs `max_delay // 2` steps longer than the one before, and is then silent."""
    if stage.readout == "softmax":
        raise UserError("Nothing was written. delays: NIR has no node for its softmax readout.")
    state, decay, extra_steps = stage.state_, 1 - 1 / stage.tau, stage.max_delay // 2
    builder = Builder(tuple(stage.shape_))
    for layer in range(1, stage.layers + 1):
        weight, bias = _normalised(state[f"synapses{layer}.weight"].T, state, f"norm{layer}.")
        steps = np.rint(state[f"synapses{layer}.delay"].T)
        if layer == 1:
            weight, steps = _unmerged(weight, stage), _unmerged(steps, stage)
        builder.delayed_dense(weight, steps, bias)
        builder.current_based(0.0, decay)
        builder.silence_after(stage.steps + layer * extra_steps)
    builder.delayed_dense(state["synapses_out.weight"].T, np.rint(state["synapses_out.delay"].T))
    builder.leaky_sum(decay)
    builder.set_steps(stage.steps, window_ms)
    builder.set(tail_steps=(stage.layers + 1) * extra_steps)
    return builder


def converted(stage: Converted, window_ms: float | None) -> Builder:
    """The mean of four spikes is written as their sum, with four times the threshold."""
    *filters, output_weight = stage.weights_
    builder = Builder(tuple(stage.shape_))
    for weight, padding in zip(filters, (stage.padding_, (0, 0)), strict=True):
        builder.convolution(weight, padding)
        builder.integrate_and_fire(1.0)
        builder.sum_pooling(2)
        builder.integrate_and_fire(4.0)
    builder.flatten()
    # The bias of zeros makes an Affine node. Sinabs would silently skip a Linear node.
    builder.dense(output_weight, np.zeros(len(output_weight)))
    builder.set(image_steps=stage.steps, spike_rule="subtract")
    return builder


def s4nn(stage: S4nn, window_ms: float | None) -> Builder:
    """A neuron fires only once, because its spike inhibits it from then on.

    The model's neurons fire one step after their input, and the graph's in the same step. So the
    input of the last step comes too late for the model, and the graph leaves that step out.
    """
    builder = Builder(stage.weights_[0].shape[:1])
    for weights, threshold in zip(stage.weights_, stage.thresholds_, strict=True):
        builder.dense(weights.T)
        builder.subtracting(decay=1.0, threshold=threshold, drop=SILENCING)
    builder.set_steps(stage.steps, window_ms)
    builder.set(readout="first", tail_steps=-1)
    return builder


def _unmerged(values: Array, stage: LayeredClassifier) -> Array:
    """Gives each input its own column, where the stage adds up runs of `merge` inputs."""
    return values.repeat(stage.merge, axis=1)[:, : stage.shape_[0]]


def _normalised(weight: Array, state: dict[str, Array], norm: str) -> tuple[Array, Array]:
    """Returns the weights and biases of a layer with its batch normalisation folded in."""
    scale = state[f"{norm}weight"] / np.sqrt(state[f"{norm}running_var"] + BATCH_NORM_EPSILON)
    return weight * scale[:, None], state[f"{norm}bias"] - scale * state[f"{norm}running_mean"]


WRITERS: dict[str, Callable[[Any, float | None], Builder]] = {
    "Logistic": logistic,
    "LifRnn": lif_rnn,
    "Delays": delays,
    "Converted": converted,
    "S4nn": s4nn,
    "SpikingMLP": snntorch_layers,
    "SpikingReadout": snntorch_layers,
}
