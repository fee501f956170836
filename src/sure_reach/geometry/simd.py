"""Two numba types that compile straight to vector instructions, on any processor.

`Lanes` holds one float32 for each of `WIDTH` postures, and `Vectors` one 3-vector for each. They
mix with each other and with plain numbers in `+ - * /`. `a < b` gives an integer with a bit per
lane, and `a[i]` takes a lane of `Lanes` or a component of `Vectors`. They exist only in kernels.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from sure_reach.kernels import kernel

# Lanes that take two registers each run out of registers, which costs more than a second pass.
_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
WIDTH = 16 if "+avx512f" in _FEATURES else 8
ALL = 2**WIDTH - 1

Lanes: TypeAlias = Any
Vectors: TypeAlias = Any
Scratch: TypeAlias = Any

# For kernels that allocate nothing, where counting references would cost more than the arithmetic.
leaf_kernel = kernel(_nrt=False)
inner_kernel = kernel(_nrt=False, no_cpython_wrapper=True)  # only other kernels can call it
inline_kernel = kernel(_nrt=False, no_cpython_wrapper=True, forceinline=True)

_ROW = ir.VectorType(ir.FloatType(), WIDTH)
_ROWS = ir.ArrayType(_ROW, 3)
_FUSE = ("contract",)


class _Packed(types.Type):
    pass


_LANES, _VECTORS = _Packed("Lanes"), _Packed("Vectors")


@register_model(_Packed)
class _PackedModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _ROW if kind == _LANES else _ROWS)


def _row(context: Any, builder: Any, kind: Any, value: Any, component: int = 0) -> Any:
    """Any operand as one machine vector."""
    if isinstance(kind, _Packed):
        return value if kind == _LANES else builder.extract_value(value, component)
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_ROW(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _call(builder: Any, name: str, result: Any, *rows: Any) -> Any:
    kind = ir.FunctionType(result, [_ROW] * len(rows))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32")
    return builder.call(function, rows, fastmath=() if result == _ROW else ("nnan", "nsz"))


def _each(context: Any, builder: Any, emit: Any, result: Any, kinds: Any, values: Any) -> Any:
    """`emit(*rows)` for each component of the result."""
    operands = list(zip(kinds, values, strict=True))
    parts = [
        emit(*(_row(context, builder, *operand, component) for operand in operands))
        for component in range(3 if result == _VECTORS else 1)
    ]
    return cgutils.pack_array(builder, parts) if len(parts) == 3 else parts[0]


def _define(function: Any, count: int, emit: Callable[..., Any], result: Any = None) -> None:
    """Teach numba a function that `emit(builder, *rows)` computes, component by component."""

    def result_of(*kinds: Any) -> Any:
        packed = [kind for kind in kinds if isinstance(kind, _Packed)]
        return (result or (_VECTORS if _VECTORS in packed else _LANES)) if packed else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        own = partial(emit, builder)
        return _each(context, builder, own, signature.return_type, signature.args, values)

    typer = (lambda a: result_of(a)) if count == 1 else (lambda a, b: result_of(a, b))
    type_callable(function)(lambda _: typer)
    mixed = [(_Packed, _Packed), (_Packed, types.Number), (types.Number, _Packed)]
    for kinds in [(_Packed,)] if count == 1 else mixed:
        lower_builtin(function, *kinds)(lower)


def _named(name: str, count: int, emit: Callable[..., Any], result: Any = None) -> Any:
    def function(*_: Any) -> Any:
        raise NotImplementedError(f"{name} exists only in kernels")

    _define(function, count, emit, result)
    return function


def _less(builder: Any, a: Any, b: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(WIDTH))
    return builder.zext(bits, ir.IntType(64))


def _pick(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(sign, a, b), a, b)


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=_FUSE)


def _llvm(name: str, result: Any = _ROW) -> Callable[..., Any]:
    return lambda builder, a: _call(builder, name, result, a)


for _name, _operators in {
    "fadd": (operator.add, operator.iadd),
    "fsub": (operator.sub, operator.isub),
    "fmul": (operator.mul, operator.imul),
    "fdiv": (operator.truediv,),
}.items():
    for _operator in _operators:
        _define(_operator, 2, _arithmetic(_name))
_define(operator.lt, 2, _less, types.int64)
_define(operator.gt, 2, lambda builder, a, b: _less(builder, b, a), types.int64)
_define(abs, 1, _llvm("fabs"))
minimum = _named("minimum", 2, _pick("<"))
maximum = _named("maximum", 2, _pick(">"))
sqrt = _named("sqrt", 1, _llvm("sqrt"))
rint = _named("rint", 1, _llvm("rint"))
lowest = _named("lowest", 1, _llvm("vector.reduce.fmin", ir.FloatType()), types.float32)
highest = _named("highest", 1, _llvm("vector.reduce.fmax", ir.FloatType()), types.float32)


@type_callable(operator.getitem)
def _type_part(_: Any) -> Any:
    return lambda packed, index: {_LANES: types.float32, _VECTORS: _LANES}.get(packed)


@lower_builtin(operator.getitem, _Packed, types.Integer)
def _lower_part(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    if signature.args[0] == _LANES:
        return builder.extract_element(*values)
    return builder.load(
        cgutils.gep(builder, cgutils.alloca_once_value(builder, values[0]), 0, values[1])
    )


@intrinsic
def spread(_: Any, value: Any) -> Any:
    """A number as `Lanes`, or the first three of a float32 array as `Vectors`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if signature.return_type == _LANES:
            return _row(context, builder, value, values[0])
        data = context.make_array(value)(context, builder, values[0]).data
        numbers = [builder.load(cgutils.gep(builder, data, i), align=1) for i in range(3)]
        return cgutils.pack_array(
            builder, [_row(context, builder, value.dtype, n) for n in numbers]
        )

    return (_VECTORS if isinstance(value, types.Array) else _LANES)(value), lower


@intrinsic
def vectors(_: Any, x: Any, y: Any, z: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = zip(signature.args, values, strict=True)
        return cgutils.pack_array(builder, [_row(context, builder, *pair) for pair in operands])

    return _VECTORS(x, y, z), lower


@intrinsic
def where(_: Any, bits: Any, chosen: Any, other: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        mask = builder.trunc(values[0], ir.IntType(WIDTH))
        mask = builder.bitcast(mask, ir.VectorType(ir.IntType(1), WIDTH))
        pick = partial(builder.select, mask)
        return _each(context, builder, pick, signature.return_type, signature.args[1:], values[1:])

    result = _VECTORS if _VECTORS in (chosen, other) else _LANES
    return result(types.int64, chosen, other), lower


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """One row of a C-ordered float32 array, counting rows of `WIDTH` through all its axes."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        rows = builder.bitcast(data, _ROW.as_pointer())
        return builder.load(builder.gep(rows, [values[1]]), align=4)

    return _LANES(array, types.int64), lower


@intrinsic
def first_lane(_: Any, bits: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(0))

    return types.int64(types.int64), lower


@intrinsic(prefer_literal=True)
def scratch(_: Any, like: Any, count: Any) -> Any:
    """Room on the calling kernel's stack for a constant number of values, left unset."""
    kind = types.unliteral(like)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_data_type(kind), count.literal_value)

    return types.CPointer(kind)(like, count), lower
