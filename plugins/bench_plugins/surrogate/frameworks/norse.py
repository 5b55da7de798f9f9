"""The adapter for Norse. Its layers return their state, and get it back as an argument.

A cell takes one step per call. Any other layer of neurons takes all steps, with time first.
"""

from bench_plugins.surrogate.frameworks.plain import Layer, Role

INTEGRATORS = {"LI", "LICell", "LIBoxCell", "LILinearCell"}
NEURONS = {"SNN", "SNNRecurrent", "SNNCell", "SNNRecurrentCell", "CobaLIFCell"}
TAKE_ALL_STEPS = {"SNN", "SNNRecurrent", "Lift"}


class NorseLayer(Layer):
    package = "norse"

    @property
    def role(self) -> Role:
        if self.classes & INTEGRATORS:
            return "units"
        return "neurons" if self.classes & NEURONS else None

    @property
    def time_axis(self) -> int | None:
        return 0 if self.classes & TAKE_ALL_STEPS else None

    @property
    def notation(self) -> str:
        weights = dict(self.module.named_parameters(recurse=False))
        if "input_weights" not in weights:
            return super().notation
        recurrent = "R" if "recurrent_weights" in weights else ""
        return f"{self.module.hidden_size}{recurrent}"

    def restore_hooks(self) -> None:
        """Norse keeps a neuron from connecting to itself by clearing a part of the gradient."""
        weights = getattr(self.module, "recurrent_weights", None)
        connects_to_itself = getattr(self.module, "autapses", True)
        if weights is not None and weights.requires_grad and not connects_to_itself:
            weights.register_hook(lambda gradient: gradient.clone().fill_diagonal_(0))
