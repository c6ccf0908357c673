"""Machine instructions that Numba does not offer: bit counts, pointers and SIMD vectors.

A vector ("lanes") supports `& | ^ ~ + - * << >>`, with another vector or with one number for
every lane. LLVM lowers vectors to whatever the processor has, so none of this needs AVX.
Everything here can be called from compiled code only.
"""

import inspect
import operator
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

Lanes: TypeAlias = Any
Pointer: TypeAlias = Any
Returned = TypeVar("Returned")

_I1, _I8, _I32 = ir.IntType(1), ir.IntType(8), ir.IntType(32)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        lane = ir.FloatType() if dtype == types.float32 else ir.IntType(dtype.bitwidth)
        self.llvm = ir.VectorType(lane, count)
        super().__init__(f"{dtype}x{count}")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        super().__init__(manager, lanes, lanes.llvm)


def _instruction(result: Any) -> Callable[[Callable[..., Returned]], Callable[..., Returned]]:
    """Make an intrinsic of `emit(builder, *values)`. An array arrives as its data pointer.

    `result` is the Numba type returned, or a function from the arguments' types to it.
    """

    def define(emit: Callable[..., Returned]) -> Callable[..., Returned]:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            values = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(signature.args, values, strict=True)
            ]
            emitted = emit(builder, *values)
            if emitted is None:
                return context.get_dummy_value()
            return builder.bitcast(emitted, context.get_value_type(signature.return_type))

        def infer(*kinds: Any) -> Any:
            return result if isinstance(result, types.Type) else result(*kinds)

        _, *parameters = inspect.signature(emit).parameters.values()
        infer.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        type_callable(emit)(lambda context: infer)
        lower_builtin(emit, types.VarArg(types.Any))(lower)
        return emit

    return define


def _same(first: Any, *rest: Any) -> Any:
    return first


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def _is_float(vector: Any) -> bool:
    return isinstance(vector.type.element, ir.FloatType)


def _suffix(vector: Any) -> str:
    return f"v{vector.type.count}i{vector.type.element.width}"


def _broadcast(builder: Any, scalar: Any, vector: Any) -> Any:
    empty = ir.Constant(vector, None)
    first_lane = ir.Constant(ir.VectorType(_I32, vector.count), None)
    return builder.shuffle_vector(builder.insert_element(empty, scalar, _I32(0)), empty, first_lane)


# Bits


@_instruction(types.int64)
def popcount(builder: Any, bits: Any) -> Any:
    return builder.ctpop(bits)


@_instruction(types.int64)
def lowest_bit(builder: Any, bits: Any) -> Any:
    """The index of the lowest set bit; 64 if there is none."""
    return builder.cttz(bits, _I1(0))


@_instruction(types.int64)
def signed(builder: Any, bits: int) -> int:
    """The same 64 bits as an int64. Numba's arithmetic on a mix of the two is not to be trusted."""
    return bits


# Memory


@_instruction(lambda address, dtype: types.CPointer(dtype.dtype))
def pointer(builder: Any, address: Any, dtype: Any) -> Any:
    """View an address as an array of `dtype`, which a recursion can pass in one register."""
    return builder.inttoptr(address, ir.IntType(8).as_pointer())


@_instruction(types.int64)
def address_of(builder: Any, array: Any) -> int:
    return builder.ptrtoint(array, ir.IntType(64))  # type: ignore[no-any-return]


def call_at(address: int, arguments: tuple[int, ...]) -> int:  # type: ignore[empty-body]
    """Call the compiled function of int64s at this address. What it raises is passed on."""


type_callable(call_at)(
    lambda context: (
        lambda _, kinds: types.int64(types.int64, types.UniTuple(types.int64, len(kinds)))
    )
)


@lower_builtin(call_at, types.int64, types.UniTuple)  # type: ignore[untyped-decorator]
def _lower_call_at(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    convention, kinds = context.call_conv, tuple(signature.args[1])
    function_type = convention.get_function_type(types.int64, kinds).as_pointer()
    function = builder.inttoptr(values[0], function_type)
    arguments = cgutils.unpack_tuple(builder, values[1])
    status, returned = convention.call_function(builder, function, types.int64, kinds, arguments)
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return returned


@_instruction(types.int64)
def read_shared(builder: Any, words: Any, index: Any) -> Any:
    """Read, once, a word that another thread may write at any time."""
    return builder.load_atomic(builder.gep(words, [index]), "monotonic", 8)


@_instruction(types.none)
def prefetch(builder: Any, array: Any, index: Any) -> None:
    address = builder.bitcast(builder.gep(array, [index]), ir.IntType(8).as_pointer())
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _I32(0), _I32(3), _I32(1))


# Lanes


def _loader(count: int) -> Callable[..., Lanes]:
    @_instruction(lambda array, index: _LanesType(array.dtype, count))
    def load(builder: Any, array: Any, index: Any) -> Any:
        """Load consecutive items of a C-contiguous array, from a flat index."""
        first = builder.gep(array, [index])
        vector = ir.VectorType(array.type.pointee, count)
        return builder.load(builder.bitcast(first, vector.as_pointer()), align=1)

    return load


load4, load16, load32 = _loader(4), _loader(16), _loader(32)


@_instruction(types.none)
def store(builder: Any, array: Any, index: Any, lanes: Any) -> None:
    """Write the lanes' bytes into a C-contiguous array, from a flat index."""
    first = builder.gep(array, [index])
    builder.store(lanes, builder.bitcast(first, lanes.type.as_pointer()), align=1)


@_instruction(lambda lanes, index: lanes.dtype)
def lane(builder: Any, lanes: Any, index: Any) -> Any:
    return builder.extract_element(lanes, index)


def _spread(builder: Any, words: list[Any]) -> Any:
    """Give each bit a byte, holding 0 or 1. The words take turns, from their lowest bits up."""
    packed, count = ir.Constant(ir.VectorType(ir.IntType(64), len(words)), None), 64 * len(words)
    for place, word in enumerate(words):
        packed = builder.insert_element(packed, word, _I32(place))
    packed, spread = (
        builder.bitcast(packed, ir.VectorType(_I8, count // 8)),
        ir.VectorType(_I8, count),
    )
    bits = [(word, bit) for bit in range(64) for word in range(len(words))]
    sources = ir.VectorType(_I32, count)([8 * word + bit // 8 for word, bit in bits])
    kept = builder.and_(
        builder.shuffle_vector(packed, packed, sources), spread([1 << bit % 8 for _, bit in bits])
    )
    return _call(builder, f"llvm.umin.{_suffix(kept)}", spread, kept, spread([1] * count))


@_instruction(_LanesType(types.uint8, 64))
def bits_to_bytes(builder: Any, bits: Any) -> Any:
    return _spread(builder, [bits])


@_instruction(_LanesType(types.uint8, 128))
def interleaved_bits(builder: Any, first: Any, second: Any) -> Any:
    return _spread(builder, [first, second])


@_instruction(types.uint64)
def bytes_to_bits(builder: Any, array: Any, index: Any) -> Any:
    """Set a bit for each of 64 bytes of a C-contiguous array, from a flat index, that is not 0."""
    vector = ir.VectorType(_I8, 64)
    loaded = builder.load(
        builder.bitcast(builder.gep(array, [index]), vector.as_pointer()), align=1
    )
    return builder.icmp_unsigned("!=", loaded, vector(None))


def _reducer(name: str) -> Callable[..., Any]:
    @_instruction(lambda lanes: lanes.dtype)
    def reduce(builder: Any, lanes: Any) -> Any:
        function = f"llvm.vector.reduce.{name}.{_suffix(lanes)}"
        return _call(builder, function, lanes.type.element, lanes)

    return reduce


union, intersection, total = _reducer("or"), _reducer("and"), _reducer("add")


@_instruction(types.float32)
def dot(builder: Any, left: Any, right: Any) -> Any:
    """The dot product of float lanes, added up half on half."""
    sums = builder.fmul(left, right)
    while (half := sums.type.count // 2) > 0:
        masks = (ir.VectorType(_I32, half)(list(range(at, at + half))) for at in (0, half))
        sums = builder.fadd(*(builder.shuffle_vector(sums, sums, mask) for mask in masks))
    return builder.extract_element(sums, _I32(0))


@_instruction(lambda lanes: _LanesType(types.int16, lanes.count))
def widen(builder: Any, lanes: Any) -> Any:
    """From int8 to int16."""
    return builder.sext(lanes, ir.VectorType(ir.IntType(16), lanes.type.count))


@_instruction(lambda lanes: _LanesType(types.uint32, lanes.count))
def widen_unsigned(builder: Any, lanes: Any) -> Any:
    """From uint16 to uint32."""
    return builder.zext(lanes, ir.VectorType(_I32, lanes.type.count))


@_instruction(_same)
def relu(builder: Any, lanes: Any) -> Any:
    zero = ir.Constant(lanes.type, None)
    compare = builder.fcmp_ordered if _is_float(lanes) else builder.icmp_signed
    return builder.select(compare(">", lanes, zero), lanes, zero)


@_instruction(lambda lanes, pair: _LanesType(types.int32, lanes.count // 2))
def dot_pairs(builder: Any, lanes: Any, pair: Any) -> Any:
    """The dot product of each two int16 lanes with the two that are packed in the int32 `pair`."""
    count = lanes.type.count
    wide, half = ir.VectorType(_I32, count), ir.VectorType(_I32, count // 2)
    pairs = builder.bitcast(_broadcast(builder, pair, half), lanes.type)
    products = builder.mul(builder.sext(lanes, wide), builder.sext(pairs, wide))
    even, odd = (ir.Constant(half, list(range(first, count, 2))) for first in (0, 1))
    return builder.add(*(builder.shuffle_vector(products, products, mask) for mask in (even, odd)))


@_instruction(_same)
def keep_if(builder: Any, lanes: Any, condition: Any) -> Any:
    """Zero each lane in which `condition` is zero."""
    zero = ir.Constant(lanes.type, None)
    compare = builder.fcmp_ordered if _is_float(lanes) else builder.icmp_unsigned
    return builder.select(compare("!=", condition, zero), lanes, zero)


def _define_operator(function: Callable[..., Any], opcode: str) -> None:
    @type_callable(function)  # type: ignore[untyped-decorator]
    def infer(context: Any) -> Any:
        return lambda left, right: next(
            (kind for kind in (left, right) if isinstance(kind, _LanesType)), None
        )

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = signature.return_type

        def vector(kind: Any, value: Any) -> Any:
            if kind == lanes:
                return value
            return _broadcast(builder, context.cast(builder, value, kind, lanes.dtype), lanes.llvm)

        emit = getattr(builder, f"f{opcode}" if lanes.dtype == types.float32 else opcode)
        return emit(*map(vector, signature.args, values))

    for left, right in (
        (_LanesType, _LanesType),
        (_LanesType, types.Number),
        (types.Number, _LanesType),
    ):
        lower_builtin(function, left, right)(lower)


for _name, _opcode in {
    "and": "and_",
    "or": "or_",
    "xor": "xor",
    "add": "add",
    "sub": "sub",
    "mul": "mul",
    "lshift": "shl",
    "rshift": "lshr",
}.items():
    _define_operator(getattr(operator, f"__{_name}__"), _opcode)
    _define_operator(getattr(operator, f"__i{_name}__"), _opcode)

type_callable(operator.invert)(
    lambda _: lambda kind: kind if isinstance(kind, _LanesType) else None
)
lower_builtin(operator.invert, _LanesType)(
    lambda context, builder, signature, values: builder.not_(values[0])
)
