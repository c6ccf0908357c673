"""The few instructions that compiled rules need and Numba lacks."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from llvmlite import ir as llvm
from numba.core import cgutils, types
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

_WORD = llvm.IntType(64)


def words_of(value: Any) -> Iterator[int]:
    """Flatten a number, an array or a tuple of such, for `reader`."""
    if isinstance(value, tuple):
        for each in value:
            yield from words_of(each)
    elif isinstance(value, np.ndarray):
        yield from (value.ctypes.data, *value.shape)
    else:
        yield np.frombuffer(np.array(value).tobytes().ljust(8, b"\0"), np.int64).item()


def reader(kind: Any, first: int) -> Any:
    """Make a compiled function of `self`, which reads a value whose words begin at `first`."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        base, offsets = builder.inttoptr(arguments[0], _WORD.as_pointer()), itertools.count(first)

        def load(stored_as: Any = _WORD) -> Any:
            address = builder.gep(base, [_WORD(next(offsets))])
            loaded = builder.load(builder.bitcast(address, stored_as.as_pointer()))
            loaded.set_metadata("invariant.load", builder.module.add_metadata([]))
            return loaded

        def read(kind: Any) -> Any:
            if isinstance(kind, types.BaseTuple):
                return context.make_tuple(builder, kind, list(map(read, kind)))
            if not isinstance(kind, types.Array):
                model = context.data_model_manager[kind]
                return model.from_data(builder, load(model.get_data_type()))
            array = context.make_array(kind)(context, builder)
            item = context.get_data_type(kind.dtype)
            data, shape = load(item.as_pointer()), [load() for _ in range(kind.ndim)]
            strides = [_WORD(context.get_abi_sizeof(item))]
            for length in reversed(shape):
                strides.insert(0, builder.mul(strides[0], length))
            populate_array(array, data, shape, strides[1:], strides[-1], meminfo=None)
            return array._getvalue()

        return read(kind)

    return intrinsic(lambda _, address: (kind(address), emit))


@intrinsic  # type: ignore[untyped-decorator]
def read_only(_: Any, array: Any) -> Any:
    """The same array, with a type that cannot be written to. It must not own its memory."""
    return array.copy(readonly=True)(array), lambda context, builder, _, arguments: arguments[0]


@intrinsic  # type: ignore[untyped-decorator]
def bit_count(_: Any, number: Any) -> Any:
    """Python's `number.bit_count()`, which ignores the sign."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        magnitude = context.get_function(abs, kind(kind))(builder, arguments)
        return builder.ctpop(magnitude)

    kind = types.uint64 if number == types.uint64 else types.int64
    return (types.int64(kind), emit) if isinstance(number, types.Integer) else None


def assignment_check(name: str) -> Any:
    """Make a compiled function of a flag, which raises unless the variable has been assigned."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        with cgutils.if_unlikely(builder, builder.not_(arguments[0])):
            complaint = f"{name} has no value yet"
            context.call_conv.return_user_exc(builder, UnboundLocalError, (complaint,))
        return context.get_dummy_value()

    return intrinsic(lambda _, is_assigned: (types.none(types.bool_), emit))
