"""What the trainer and the counter must know about the layers of each spiking framework.

An adapter recognises layers by the names of their classes. So no adapter imports its framework,
and none of the frameworks has to be installed.

To add a framework, write a module here with a subclass of `Layer`, and list it in `ADAPTERS`.
"""

from typing import Any

from torch import nn

from bench_plugins.surrogate.frameworks.norse import NorseLayer
from bench_plugins.surrogate.frameworks.plain import Layer
from bench_plugins.surrogate.frameworks.sinabs import SinabsLayer
from bench_plugins.surrogate.frameworks.snntorch import SnntorchLayer
from bench_plugins.surrogate.frameworks.spikingjelly import SpikingJellyLayer

__all__ = ["ADAPTERS", "PACKAGES", "Layer", "adapt", "learned_state"]

ADAPTERS: list[type[Layer]] = [SnntorchLayer, SpikingJellyLayer, NorseLayer, SinabsLayer]
PACKAGES = frozenset([Layer.package, *(adapter.package for adapter in ADAPTERS)])


def adapt(module: nn.Module) -> Layer:
    """Returns the adapter for one layer, which depends on the framework that its class is from."""
    for adapter in ADAPTERS:
        layer = adapter(module)
        if layer.classes:
            return layer
    return Layer(module)


def learned_state(network: nn.Module) -> dict[str, Any]:
    """Returns the network's `state_dict` without the state of its neurons, such as potentials."""
    state = network.state_dict()
    for prefix, module in network.named_modules(remove_duplicate=False):
        for name in adapt(module).state_names:
            state.pop(f"{prefix}.{name}".lstrip("."), None)
    return state
