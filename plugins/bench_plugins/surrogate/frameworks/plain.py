"""The adapter for plain torch, which is also the base class of the other adapters."""

from contextlib import AbstractContextManager, nullcontext
from typing import ClassVar, Literal, TypeAlias

from torch import Tensor, nn

Role: TypeAlias = Literal["neurons", "units"] | None
POOLS = (nn.MaxPool1d, nn.MaxPool2d, nn.AvgPool1d, nn.AvgPool2d, nn.LPPool2d)


class Layer:
    """Describes one module of a network, without the modules inside it.

    A framework's adapter sets `package` and overrides `role`. It overrides the other members only
    where the defaults are wrong for that framework. A user's own layer of neurons needs no
    adapter. It has the attributes `emits_spikes` and `time_axis`, and a method `reset()` if it
    keeps its state between calls.

    Attributes
    ----------
    package
        The name under which the framework is imported.
    module
        The module that is described.
    classes
        The names of the module's class and its base classes that `package` defines.

    Examples
    --------
    >>> class MyFrameworkLayer(Layer):
    ...     package = "my_framework"
    ...
    ...     @property
    ...     def role(self):
    ...         return "neurons" if "Neuron" in self.classes else None
    """

    package: ClassVar[str] = "torch"

    def __init__(self, module: nn.Module):
        self.module = module
        self.classes = {
            kind.__name__
            for kind in type(module).__mro__
            if kind.__module__.partition(".")[0] == self.package
        }

    @classmethod
    def isolated(cls) -> AbstractContextManager[None]:
        """Returns a context in which other networks do not share the framework's global state."""
        return nullcontext()

    @property
    def role(self) -> Role:
        """It is "neurons" if it spikes, "units" if it only has a state, and otherwise `None`."""
        if hasattr(self.module, "emits_spikes"):
            return "neurons" if self.module.emits_spikes else "units"
        return "units" if isinstance(self.module, nn.RNNBase | nn.RNNCellBase) else None

    @property
    def time_axis(self) -> int | None:
        """The axis of time in its input, or `None` if one call takes a single step."""
        if isinstance(self.module, nn.RNNBase):
            return int(self.module.batch_first)
        return getattr(self.module, "time_axis", None) if self.role else None

    @property
    def keeps_state(self) -> bool:
        """Whether a call starts from the state that the previous call left."""
        return self.role is not None and hasattr(self.module, "reset")

    @property
    def needs_reset(self) -> bool:
        """Whether `reset` must be called before each batch."""
        return self.keeps_state

    @property
    def state_names(self) -> list[str]:
        """The names of the buffers that hold its neurons' state. They are not stored with a fit."""
        return []

    @property
    def leaks(self) -> list[Tensor]:
        """The matrices that only make the potentials decay. They do not count as synapses."""
        return []

    @property
    def never_resets(self) -> bool:
        """Whether a spike leaves the potential unchanged, so that it may serve as an integrator."""
        return False

    @property
    def folds_time(self) -> bool:
        """Whether its input has the samples and their steps together in the first axis."""
        return False

    @property
    def feedback(self) -> nn.Module | None:
        """The layer inside it that feeds its output back to it. The usual name is `recurrent`."""
        return getattr(self.module, "recurrent", None)

    @property
    def input_and_feedback(self) -> nn.Module | None:
        """The layer inside it that takes both its input and its last output."""
        return None

    @property
    def notation(self) -> str:
        """Its name in an architecture such as "16C5-P2-10", or "" if it has none."""
        module = self.module
        if isinstance(module, nn.Linear):
            return str(module.out_features)
        if isinstance(module, nn.Conv1d | nn.Conv2d | nn.Conv3d):
            return f"{module.out_channels}C{module.kernel_size[0]}"
        if isinstance(module, POOLS):
            size = module.kernel_size
            return f"P{size if isinstance(size, int) else size[0]}"
        if isinstance(module, nn.RNNBase):
            directions = "Bi" if module.bidirectional else ""
            one_layer = f"{module.hidden_size}{directions}{type(module).__name__}"
            return "-".join([one_layer] * module.num_layers)
        return ""

    def reset(self, samples: int) -> None:
        """Resets its state, and prepares it for a batch of this many samples."""
        self.module.reset()  # type: ignore[operator]

    def restore_hooks(self) -> None:
        """Puts back the framework's hooks on gradients, which a copy of the layer has lost."""

    def steps(self, output: Tensor) -> int:
        """Returns the number of time steps in the output of one call on a single sample."""
        if self.folds_time:
            return len(output)
        return 1 if self.time_axis is None else output.shape[self.time_axis]

    def size(self, output: Tensor) -> int:
        """Returns its number of neurons or units, from the output of one call on one sample."""
        stacked = self.module.num_layers if isinstance(self.module, nn.RNNBase) else 1
        return stacked * output.numel() // self.steps(output)
