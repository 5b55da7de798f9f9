"""The adapter for snntorch. Most of its neurons take one step per call, and keep their state."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from torch import Tensor

from bench_plugins.surrogate.frameworks.plain import Layer, Role

TAKE_ALL_STEPS = {"LeakyParallel", "StateLeaky", "AssociativeLeaky"}


class SnntorchLayer(Layer):
    package = "snntorch"

    @classmethod
    @contextmanager
    def isolated(cls) -> Iterator[None]:
        """Gives snntorch an empty list of neurons.

        snntorch lists every neuron that was ever made. That list would keep old networks in
        memory, and would let one network's `utils.reset` clear the others.
        """
        if cls.package not in sys.modules:
            yield
            return
        neuron_class = sys.modules[cls.package].SpikingNeuron
        others, neuron_class.instances = neuron_class.instances, []
        try:
            yield
        finally:
            neuron_class.instances = others

    @property
    def role(self) -> Role:
        if "StateLeaky" in self.classes and not self.module.output:  # it returns its potentials
            return "units"
        return "neurons" if self.classes & {"SpikingNeuron", "LeakyParallel"} else None

    @property
    def time_axis(self) -> int | None:
        return 0 if self.classes & TAKE_ALL_STEPS else None

    @property
    def keeps_state(self) -> bool:
        return hasattr(self.module, "reset_mem")

    @property
    def never_resets(self) -> bool:
        return getattr(self.module, "reset_mechanism", None) == "none"

    @property
    def state_names(self) -> list[str]:
        return list(self.module._non_persistent_buffers_set)

    @property
    def leaks(self) -> list[Tensor]:
        if "LeakyParallel" not in self.classes:
            return []
        matrix = self.module.get_parameter("rnn.weight_hh_l0")
        is_diagonal = matrix.count_nonzero() == matrix.diagonal().count_nonzero()
        return [matrix] if is_diagonal else []

    def reset(self, samples: int) -> None:
        self.module.reset_mem()  # type: ignore[operator]

    def restore_hooks(self) -> None:
        for matrix in self.leaks:
            if matrix.requires_grad:
                matrix.register_hook(self.module.grad_hook)
