"""Watches every operator and every module that torch runs."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, UntypedStorage, nn
from torch._ops import OpOverload, OpOverloadPacket
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes

from bench_plugins.surrogate.counting import products
from bench_plugins.surrogate.counting.activity import (
    ACTIVATIONS,
    THRESHOLDS,
    Activation,
    Population,
)
from bench_plugins.surrogate.counting.origins import Origin, Origins, combined, pieces
from bench_plugins.surrogate.counting.products import Connection
from bench_plugins.surrogate.frameworks import Layer, adapt
from bench_plugins.surrogate.isolation import setting

# In these, a matrix is an offset or a scale of the signal, and not a set of synapses.
WITHOUT_SYNAPSES = {"cat", "stack", "copy", "native_layer_norm"}
COPIES = {"clone", "_to_copy", "_unsafe_view"}


class Watcher(TorchDispatchMode):
    """Records what a network does. The first batch must be a single sample.

    Attributes
    ----------
    called
        The adapter of each module that was called.
    connections
        The work of each set of weights.
    populations
        The activity of each layer that an adapter knows.
    activations
        The activity of each activation function.
    in_products
        The ids of the matrices that served as weights.
    explained
        Those ids, and the ids of the matrices that are known not to be weights.
    unknown_operations
        Whether a matrix was used in a way that cannot be counted.
    unknown_neurons
        Whether a threshold was applied outside a known layer of neurons.
    """

    def __init__(self, input_is_spikes: bool):
        super().__init__()
        self.input = Origin(signal=True, spikes=input_is_spikes, varies=input_is_spikes)
        self.origins = Origins()
        self.first_sample = True
        self.called: dict[nn.Module, Layer] = {}
        self.connections: dict[tuple[Any, ...], Connection] = {}
        self.populations: dict[tuple[nn.Module, tuple[int, ...]], Population] = {}
        self.activations: dict[tuple[str, int], Activation] = {}
        self.in_products: set[int] = set()
        self.explained: set[int] = set()
        self.unknown_operations = False
        self.unknown_neurons = False
        self._in_sum_pooling = False  # torch computes it with `sign` and `relu`
        self._leaks: set[int] = set()  # the matrices that only make potentials decay
        self._inside: list[Layer] = []  # the populations whose call is in progress
        # The spikes of neurons that are never reset, by their memory.
        self._unread: WeakKeyDictionary[UntypedStorage, Population] = WeakKeyDictionary()

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Watches one batch. It turns off compilation and fused kernels, which hide products."""
        with ExitStack() as stack:
            stack.enter_context(torch.compiler.set_stance("force_eager"))
            stack.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", ".*when there are global hooks")  # these are ours
            stack.enter_context(setting(torch.backends.mkldnn, "enabled", False))
            stack.enter_context(setting(torch.backends.cudnn, "enabled", False))
            stack.enter_context(sdpa_kernel(SDPBackend.MATH))
            attention = torch.backends.mha
            stack.callback(attention.set_fastpath_enabled, attention.get_fastpath_enabled())
            attention.set_fastpath_enabled(False)
            stack.enter_context(register_module_forward_pre_hook(self._before_module))
            stack.enter_context(register_module_forward_hook(self._after_module))
            with self:
                yield
        for connection in self.connections.values():
            connection.end_batch()
        self.first_sample = False

    def _before_module(self, module: nn.Module, _: object) -> None:
        self._in_sum_pooling = isinstance(module, nn.LPPool1d | nn.LPPool2d)
        if module not in self.called:
            self.called[module] = adapt(module)
            with _disable_current_modes():
                for matrix in self.called[module].leaks:
                    self._leaks |= self.origins[matrix].matrices
            self.explained |= self._leaks
        if self.called[module].role:
            self._inside.append(self.called[module])

    def _after_module(self, module: nn.Module, _: object, result: Any) -> None:
        layer, self._in_sum_pooling = self.called[module], False
        if not layer.role:
            return
        self._inside.pop()
        if self._inside and layer.role == "units":  # they are a part of the layer around them
            return
        output = result[0] if isinstance(result, tuple | list) else result
        spiking = layer.role == "neurons"
        self.origins[output] = Origin(
            signal=True, layer=self.origins[output].layer, spikes=spiking, varies=True
        )
        # A module without a state may serve as several layers. Their shapes tell them apart.
        shape = output.shape[1 if layer.time_axis is None else 2 :] or output.shape[-1:]
        key = (module, () if layer.keeps_state else tuple(shape))
        population = self.populations.setdefault(key, Population(module=module, spiking=spiking))
        with _disable_current_modes():
            population.add_call(layer, output, self.first_sample)
            if layer.never_resets and isinstance(result, tuple):
                population.add_potentials(layer, result[-1], self.first_sample)
                self._unread[output.untyped_storage()] = population

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        """Runs one operator, counts its work, and notes the origin of its results."""
        kwargs = kwargs or {}
        if func.has_kernel_for_dispatch_key(torch._C.DispatchKey.CompositeImplicitAutograd):
            with self:  # under inference_mode, calls such as `linear` arrive in one piece
                return func.decompose(*args, **kwargs)
        name = func.overloadpacket.__name__.rstrip("_")
        result = func(*args, **kwargs)
        inputs, outputs = _tensors([*args, *kwargs.values()]), _tensors([result])
        if self._unread:
            self._note_read_spikes(inputs)

        if name in ("lift_fresh", "lift_fresh_copy"):  # a tensor from NumPy or Python
            origin = self.input if result.numel() > 1 else Origin()
        elif name.endswith("_like") or name.startswith("new_") or name == "zero":
            origin = Origin()
        elif func.overloadpacket in products.PRODUCTS:
            origin = self._product(func.overloadpacket, args)
        else:
            origin = combined(self.origins[tensor] for tensor in inputs)
            if func.is_view or not outputs:
                return result
            if origin.signal:
                origin = self._other_operator(func, name, inputs, outputs[0], origin)
                if name == "cat" and inputs[0].shape[:-1] == result.shape[:-1]:
                    parts = tuple((each.shape[-1], self.origins[each]) for each in inputs)
                    origin = replace(origin, parts=parts)
        for output in outputs:
            self.origins[output] = origin
        return result

    def _note_read_spikes(self, inputs: list[Tensor]) -> None:
        for tensor in inputs:
            if tensor.layout == torch.strided and tensor.untyped_storage() in self._unread:
                self._unread[tensor.untyped_storage()].spikes_are_read = True

    def _product(self, operator: OpOverloadPacket, arguments: tuple[Any, ...]) -> Origin:
        """Counts a product, unless it only prepares weights. Returns the origin of its result."""
        first = products.PRODUCTS[operator]
        factors = [factor.to_dense() for factor in arguments[first : first + 2]]
        origins = [self.origins[factor] for factor in arguments[first : first + 2]]
        whole = combined(self.origins[tensor] for tensor in _tensors(arguments))
        only_weights = all(origin.matrices for origin in origins)
        only_constants = not any(origin.signal or origin.matrices for origin in origins)
        is_leak = any(origin.matrices & self._leaks for origin in origins)
        if only_weights or only_constants or is_leak:
            return whole

        if operator in products.CONVOLUTIONS:
            pairs, axes = products.convolution_pairs(arguments), factors[0].ndim - 1
        else:
            pairs, axes = products.matrix_pairs, 1
            left, right = factors
            factors = [torch.atleast_2d(left), right.mT if right.ndim > 1 else right[None]]
            if _input_is_second(factors, origins):
                factors, origins = factors[::-1], origins[::-1]
        (inputs, weights), (of_inputs, of_weights) = factors, origins

        self.in_products |= of_weights.matrices
        for tensor in _tensors(arguments):  # the bias may have two axes too
            self.explained |= self.origins[tensor].matrices

        # Joined inputs, such as an image and the spikes that feed back, are counted separately.
        split = [(slice(None), of_inputs)]
        if of_weights.matrices and operator not in products.CONVOLUTIONS:
            split = pieces(inputs, of_inputs)
        for columns, origin in split:
            connection = self._connection(weights[..., columns], origin, of_weights)
            origin = replace(origin, varies=origin.varies or of_weights.varies)
            connection.add(inputs[..., columns], origin, weights[..., columns], pairs, axes)
        return Origin(signal=True, layer=connection.layer, varies=whole.varies)

    def _connection(self, weights: Tensor, of_inputs: Origin, of_weights: Origin) -> Connection:
        """Returns the record of these weights, which is created at their first use."""
        distinct = products.without_repeats(weights)
        key: tuple[Any, ...] = (of_weights.matrices, weights.storage_offset(), distinct.numel())
        if not of_weights.matrices:  # attention, or a fixed filter
            key = tuple(sorted([of_inputs.layer, of_weights.layer]))
        if key not in self.connections:
            self.connections[key] = Connection(layer=len(self.connections) + 1)
            if of_weights.matrices:
                self.connections[key].synapses = distinct.numel()
                self.connections[key].zero_synapses = int((distinct == 0).sum())
        return self.connections[key]

    def _other_operator(
        self, func: OpOverload, name: str, inputs: list[Tensor], output: Tensor, origin: Origin
    ) -> Origin:
        """Notes an operator that is not a product. Returns the origin of its result."""
        matrices = {matrix for tensor in inputs for matrix in self.origins[tensor].matrices}
        if matrices:
            largest = max(tensor.numel() for tensor in inputs if self.origins[tensor].signal)
            one_to_one = torch.Tag.pointwise in func.tags and output.numel() <= largest
            if one_to_one or name in WITHOUT_SYNAPSES:
                self.explained |= matrices
            else:
                self.unknown_operations = True

        if self._in_sum_pooling or name in COPIES:
            return origin
        if self._inside:
            return replace(origin, spikes=self._inside[-1].role == "neurons", varies=True)
        if name in THRESHOLDS and origin.layer:
            self.unknown_neurons = True
            return replace(origin, varies=True)
        # Before the first weights, a threshold encodes the input. Unless it only compares the
        # input with a fixed number, its spikes count at every step, even if they happen to repeat.
        if name in THRESHOLDS and (name == "bernoulli" or len(inputs) > 1):
            return replace(origin, varies=True)
        passes_spikes_on = name == "relu" and origin.spikes and products.is_spikes(output, origin)
        if name in ACTIVATIONS and origin.layer and not passes_spikes_on:
            activation = self.activations.setdefault((name, origin.layer), Activation())
            activation.varies |= origin.varies
            activation.add_call(output, self.first_sample)
        return origin


def _input_is_second(factors: list[Tensor], origins: list[Origin]) -> bool:
    """Whether the input of a product is its second factor.

    Of two signals, the input is the one with spikes. If both have spikes, it has lower counts.
    """
    if origins[0].matrices or origins[1].matrices:
        return bool(origins[0].matrices)
    if not (origins[0].signal and origins[1].signal):
        return origins[1].signal
    first, second = map(products.is_spikes, factors, origins)
    if first and second:
        return bool(factors[1].abs().max() < factors[0].abs().max())
    return second


def _tensors(values: Iterable[object]) -> list[Tensor]:
    """Returns the tensors among an operator's arguments or results, also those in lists."""
    found = []
    for value in values:
        if isinstance(value, Tensor):
            found.append(value)
        elif isinstance(value, tuple | list):
            found += _tensors(value)
    return found
