"""Vectors that a kernel keeps in the processor's registers.

In an ordinary loop over neurons, numba writes every neuron's state back to memory after each
spike. A vector is a local value that holds one number in each of its *lanes*. So a kernel can load
the state of many neurons once, apply all the spikes, and store the state at the end.

Vectors support ``+ - * >> & |``, the comparisons, `min` and `max`. One operand may be a plain
number, which is first converted to the type of the lanes. A comparison gives a *mask*, which is a
vector of truth values. Each lane is rounded like a plain number, so the results are the same on
every processor. The functions work only inside kernels, and they do not check bounds.

Examples
--------
>>> import numba
>>> import numpy as np
>>> @numba.njit
... def sum_rows(matrix, rows, result):
...     total = full(0.0, 4)
...     for row in rows:
...         total = total + load(matrix, (row, 0), 4)
...     store(result, 0, total)
>>> result = np.empty(4)
>>> sum_rows(np.eye(4), np.array([0, 3, 3]), result)
>>> print(result)
[1. 0. 0. 2.]
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Vector: TypeAlias = Any  # it exists only in compiled code, so Python has no class for it

_CONFIG: Any = config

# A good number of lanes for float32: four registers' worth, with AVX-512 or AVX2. Wider vectors
# would not fit the registers, and with narrower ones the processor would wait for results.
_FEATURES = get_host_cpu_features() if _CONFIG.CPU_FEATURES is None else _CONFIG.CPU_FEATURES
LANES = 64 if "+avx512f" in _FEATURES else 32


class _VectorType(types.Type):
    def __init__(self, dtype: types.Type, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype} x {lanes})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.lanes))


def _as_vector(context: Any, builder: Any, value: Any, given: Any, vector: _VectorType) -> Any:
    """Repeats a plain number in all lanes. A vector is returned as it is."""
    if given == vector:
        return value
    number = context.cast(builder, value, given, vector.dtype)
    first = builder.insert_element(context.get_value_type(vector)(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.lanes)(None))


def _common_type(left: types.Type, right: types.Type) -> _VectorType | None:
    """The vector type of two operands, or None if they do not fit together."""
    for vector, other in ((left, right), (right, left)):
        if isinstance(vector, _VectorType) and (other == vector or isinstance(other, types.Number)):
            return vector
    return None


def _address(context: Any, builder: Any, signature: Any, args: Any, vector: _VectorType) -> Any:
    """The address of ``array[index]``, where these two are the first arguments of a call."""
    array_type, index_type = signature.args[:2]
    if isinstance(index_type, types.Tuple | types.UniTuple):
        indices = [
            context.cast(builder, index, index_type.types[axis], types.intp)
            for axis, index in enumerate(cgutils.unpack_tuple(builder, args[1]))
        ]
    else:
        indices = [context.cast(builder, args[1], index_type, types.intp)]
    array = context.make_array(array_type)(context, builder, args[0])
    first = cgutils.get_item_pointer(context, builder, array_type, array, indices)
    return builder.bitcast(first, context.get_value_type(vector).as_pointer())


def _load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """The `lanes` values from ``array[index]`` on. `lanes` must be a constant."""
    if array.layout != "C" or not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = _VectorType(array.dtype, lanes.literal_value)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, vector), align=1)

    return vector(array, index, lanes), generate


def _store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Writes a vector to the place from which `load` would read it."""
    if array.layout != "C" or array.dtype != vector.dtype or not array.mutable:
        return None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args, vector), align=1)
        return context.get_dummy_value()

    return types.void(array, index, vector), generate


def _full(_: Any, number: Any, lanes: Any) -> Any:
    """A vector that has `number` in each lane. `lanes` must be a constant."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = _VectorType(types.unliteral(number), lanes.literal_value)

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _as_vector(context, builder, args[0], number, vector)

    return vector(number, lanes), generate


def _where(_: Any, mask: Any, if_true: Any, if_false: Any) -> Any:
    """Chooses for each lane, like `np.where`. Each choice may be a plain number."""
    vector = _common_type(if_true, if_false) or _VectorType(if_true, mask.lanes)

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        first = _as_vector(context, builder, args[1], if_true, vector)
        second = _as_vector(context, builder, args[2], if_false, vector)
        return builder.select(args[0], first, second)

    return vector(mask, if_true, if_false), generate


def _convert(_: Any, vector: Any, dtype: Any) -> Any:
    """Converts floats to other floats, or unsigned integers to floats or to wider integers."""
    old, new = vector.dtype, _VectorType(dtype.instance_type, vector.lanes)
    if old in types.real_domain and new.dtype in types.real_domain:
        instruction = "fpext" if new.dtype.bitwidth > old.bitwidth else "fptrunc"
    elif old in types.unsigned_domain:
        instruction = "uitofp" if new.dtype in types.real_domain else "zext"
    else:
        return None

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return getattr(builder, instruction)(args[0], context.get_value_type(new))

    return new(vector, dtype), generate


def _to_bits(_: Any, mask: Any) -> Any:
    """A uint64 whose bit i is lane i of the mask."""
    if mask.dtype != types.boolean or mask.lanes > 64:
        return None

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(mask.lanes)), ir.IntType(64))

    return types.uint64(mask), generate


def _from_bits(_: Any, word: Any) -> Any:
    """A mask of 64 lanes from the bits of a uint64."""
    mask = _VectorType(types.boolean, 64)

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(mask))

    return mask(types.uint64), generate


load: Any = intrinsic(prefer_literal=True)(_load)
store: Any = intrinsic(_store)
full: Any = intrinsic(prefer_literal=True)(_full)
where: Any = intrinsic(_where)
convert: Any = intrinsic(_convert)
to_bits: Any = intrinsic(_to_bits)
from_bits: Any = intrinsic(_from_bits)

# LLVM's instruction for floats, for signed integers, and for unsigned integers and masks.
_INSTRUCTIONS: dict[Callable[..., Any], tuple[str, str, str]] = {
    operator.add: ("fadd", "add", "add"),
    operator.sub: ("fsub", "sub", "sub"),
    operator.mul: ("fmul", "mul", "mul"),
    operator.rshift: ("", "ashr", "lshr"),
    operator.and_: ("", "and_", "and_"),
    operator.or_: ("", "or_", "or_"),
}
_COMPARISONS: dict[Callable[..., Any], str] = {
    operator.lt: "<",
    operator.le: "<=",
    operator.eq: "==",
    operator.ge: ">=",
    operator.gt: ">",
}
_EXTREMES: dict[Callable[..., Any], str] = {min: "<", max: ">"}


def _define(operation: Callable[..., Any]) -> None:
    """Teaches numba one operation with two operands."""

    def result_type(left: types.Type, right: types.Type) -> _VectorType | None:
        vector = _common_type(left, right)
        if vector and operation in _COMPARISONS:
            return _VectorType(types.boolean, vector.lanes)
        return vector

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = _common_type(*signature.args)
        assert vector is not None
        left = _as_vector(context, builder, args[0], signature.args[0], vector)
        right = _as_vector(context, builder, args[1], signature.args[1], vector)
        if isinstance(vector.dtype, types.Float):
            column, compare = 0, builder.fcmp_ordered
        elif vector.dtype in types.signed_domain:
            column, compare = 1, builder.icmp_signed
        else:
            column, compare = 2, builder.icmp_unsigned
        if operation in _COMPARISONS:
            return compare(_COMPARISONS[operation], left, right)
        if operation in _EXTREMES:
            return builder.select(compare(_EXTREMES[operation], left, right), left, right)
        return getattr(builder, _INSTRUCTIONS[operation][column])(left, right)

    type_callable(operation)(lambda _: result_type)
    lower_builtin(operation, _VectorType, _VectorType)(generate)
    lower_builtin(operation, _VectorType, types.Number)(generate)
    lower_builtin(operation, types.Number, _VectorType)(generate)


for _operation in (*_INSTRUCTIONS, *_COMPARISONS, *_EXTREMES):
    _define(_operation)
