"""The adapter for SpikingJelly. A layer takes one step, or all steps with time first."""

from torch import nn

from bench_plugins.surrogate.frameworks.plain import Layer, Role


class SpikingJellyLayer(Layer):
    package = "spikingjelly"

    @property
    def role(self) -> Role:
        # Not all of its neurons share a base class, but all lie in its package `neuron`.
        paths = [kind.__module__.split(".") for kind in type(self.module).__mro__]
        is_neuron = any(path[0] == self.package and "neuron" in path for path in paths)
        if is_neuron and not any("NonSpiking" in name for name in self.classes):
            return "neurons"
        return super().role

    @property
    def time_axis(self) -> int | None:
        all_steps = "MultiStepModule" in self.classes or "SpikingSelfAttention" in self.classes
        return 0 if all_steps or getattr(self.module, "step_mode", "s") == "m" else None

    @property
    def keeps_state(self) -> bool:
        return hasattr(self.module, "reset")  # dropout and synapse filters have a state too

    @property
    def input_and_feedback(self) -> nn.Module | None:
        return getattr(self.module, "rc", None)  # the weights of a LinearRecurrentContainer
