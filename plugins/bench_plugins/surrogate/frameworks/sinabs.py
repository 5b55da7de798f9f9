"""The adapter for Sinabs. Its layers take all steps with the samples first, and keep their state.

Its Squeeze layers take the samples and the steps in one axis, and have a fixed batch size.
"""

from torch import nn

from bench_plugins.surrogate.frameworks.plain import Layer, Role

TAKE_ALL_STEPS = {"StatefulLayer", "FlattenTime", "Repeat"}


class SinabsLayer(Layer):
    package = "sinabs"

    @property
    def role(self) -> Role:
        if "StatefulLayer" not in self.classes:
            return None
        return "neurons" if self.module.does_spike else "units"

    @property
    def time_axis(self) -> int | None:
        return 1 if self.classes & TAKE_ALL_STEPS else None

    @property
    def keeps_state(self) -> bool:
        return "StatefulLayer" in self.classes

    @property
    def needs_reset(self) -> bool:
        return self.keeps_state or "UnflattenTime" in self.classes

    @property
    def state_names(self) -> list[str]:
        buffers = self.module.named_buffers(recurse=False)
        return [name for name, _ in buffers] if self.keeps_state else []

    @property
    def folds_time(self) -> bool:
        return "SqueezeMixin" in self.classes

    @property
    def feedback(self) -> nn.Module | None:
        return getattr(self.module, "rec_connect", None)

    def reset(self, samples: int) -> None:
        # Sinabs replaces an empty state at the next call. Its own `reset_states` would keep the
        # size of the last batch, and Sinabs draws random numbers to change that size.
        for name in self.state_names:
            setattr(self.module, name, self.module.get_buffer(name).new_zeros(0))
        if self.folds_time or "UnflattenTime" in self.classes:
            self.module.batch_size = samples  # type: ignore[assignment]
