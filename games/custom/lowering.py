"""Numba's compiler as users' rules need it: with a `self`, with checks, and with short errors.

Most of the object's attributes are compiled in as constants. `self` is the address of some words
that hold the rest: numbers, and arrays' addresses and shapes.
"""

import copy
import functools
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir as llvm
from numba.core import callconv, cgutils, ir, ir_utils, lowering, typed_passes, types
from numba.core.compiler import DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.errors import NumbaError, TypingError, UnsupportedBytecodeError
from numba.core.untyped_passes import InlineClosureLikes
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from sparring.core.jit import HelperCompiler, KernelCompiler

RULES_FILE = "<rules>"
"""The file that errors from compiled rules name. Their function's name is its number."""
_WORD = llvm.IntType(64)


class Attribute(NamedTuple):
    """What `self.name` stands for."""

    value: Any
    is_method: bool = False  # Then `value` takes `self` before the arguments written.
    is_stored: bool = False  # Then `value` is a function that reads it from `self`.


class Source(NamedTuple):
    """What the compiler needs to know of a function. It finds this in `function.source`."""

    number: int
    attributes: Mapping[str, Attribute] | None  # None if the function has no `self`.
    check_result: Callable[[Any], str | None] | None  # It finds fault with the type returned.
    failures: list[tuple[int, int, str]]  # It gets the function's number, the line and the cause.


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
        base, offsets = (
            builder.inttoptr(arguments[0], _WORD.as_pointer()),
            iter(range(first, 2**31)),
        )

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
            array, item = (
                context.make_array(kind)(context, builder),
                context.get_data_type(kind.dtype),
            )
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


@register_pass(mutates_CFG=False, analysis_only=False)
class _ResolveSelf(FunctionPass):  # type: ignore[misc]
    """Replace each `self.name` with a constant, a call of its reader, or a plain function."""

    _name = "sparring_resolve_self"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        function, attributes = state.func_ir, state.func_id.func.source.attributes
        function._definitions = ir_utils.build_definitions(function.blocks)

        def definition(variable: Any) -> Any:
            return ir_utils.guard(ir_utils.get_definition, function, variable)

        def is_self(variable: Any) -> bool:
            found = definition(variable)
            return attributes is not None and isinstance(found, ir.Arg) and found.index == 0

        def attribute_in(expression: Any) -> Attribute | None:
            if getattr(expression, "op", None) != "getattr":
                return None
            if is_self(expression.value):
                if expression.attr not in attributes:
                    raise TypingError(f"self has no attribute {expression.attr}", expression.loc)
                attribute: Attribute = attributes[expression.attr]
                if isinstance(attribute.value, list | set | dict) or not _has_type(
                    state, attribute.value
                ):
                    raise TypingError(
                        f"self.{expression.attr} is a {type(attribute.value).__name__}, and not a "
                        "number, a tuple or a rectangular array",
                        expression.loc,
                    )
                return attribute
            if expression.attr == "flat":
                raise TypingError("no index of flat is checked: use reshape(-1)", expression.loc)
            return None

        for block in function.blocks.values():
            statements, block.body = block.body, []
            for statement in statements:
                value: Any = getattr(statement, "value", None)
                where = statement.loc
                if isinstance(statement, ir.SetAttr) and is_self(statement.target):
                    raise TypingError("self cannot be changed: keep that in the board", where)
                if attribute := attribute_in(value):
                    statement.value = ir.Global(value.attr, attribute.value, where)
                    if attribute.is_stored:
                        read = block.scope.make_temp(where)
                        block.append(ir.Assign(statement.value, read, where))
                        statement.value = ir.Expr.call(read, [value.value], (), where)
                elif getattr(value, "op", None) == "call":
                    called = definition(value.func)
                    if (attribute := attribute_in(called)) and attribute.is_method:
                        value.args = [called.value, *value.args]
                block.append(statement)
        function._definitions = ir_utils.build_definitions(function.blocks)
        return True


def _has_type(state: Any, value: Any) -> bool:
    try:
        state.typingctx.resolve_value_type(value)
    except ValueError:
        return False
    return True


def _all_fit(values: Any, converted: Any) -> bool:
    return bool((values.astype(converted.dtype).astype(values.dtype) == values).all())


class _CheckedLower(lowering.Lower):  # type: ignore[misc]
    def init(self) -> None:
        super().init()
        self.context.lower = self
        self.context.__class__ = _locating(self.context.__class__)

    def lower_setitem(self, target: Any, index: Any, value: Any, signature: Any) -> Any:
        """Refuse a number that an array of integers cannot hold. Numba would store another."""
        array, given = self.typeof(target.name), types.unliteral(self.typeof(value.name))
        context, builder, number = self.context, self.builder, getattr(given, "dtype", given)
        is_integers = isinstance(array, types.Array) and isinstance(array.dtype, types.Integer)
        if is_integers and isinstance(number, types.Number) and number != array.dtype:
            values = self.loadvar(value.name)
            if isinstance(given, types.Array):
                both = values, self.loadvar(target.name)
                fits = context.compile_internal(builder, _all_fit, types.bool_(given, array), both)
            elif isinstance(given, types.Number):
                stored = context.cast(builder, values, given, array.dtype)
                both = values, context.cast(builder, stored, array.dtype, given)
                fits = context.generic_compare(builder, operator.eq, (given, given), both)
            else:
                fits = cgutils.true_bit
            with cgutils.if_unlikely(builder, builder.not_(fits)):
                complaint = f"the number does not fit an array of {array.dtype}"
                self.call_conv.return_user_exc(builder, OverflowError, (complaint,))
        return super().lower_setitem(target, index, value, signature)

    def _lower_call_RecursiveCall(self, callee: Any, call: Any, signature: Any) -> Any:
        """Call by name. Numba calls through a pointer, which nothing sets in cached code."""
        arguments = self.fold_call_args(callee, signature, call.args, call.vararg, call.kws)
        known = callee.dispatcher_type.dispatcher.overloads.get(signature.args)
        described = known.fndesc if known else copy.copy(self.fndesc)
        if known:
            self.context.add_linking_libs([known.library])
        else:
            found = callee.get_overloads(signature.args)
            described.restype, described.argtypes = signature.return_type, signature.args
            described.mangled_name = self.context.mangler(
                found.qualname, signature.args, abi_tags=self.fndesc.abi_tags, uid=found.uid
            )
        return self.context.call_internal(self.builder, described, signature, arguments)


class _LocatingConvention(callconv.CPUCallConv):  # type: ignore[misc]
    """Gives every error the line that raised it. Numba gives none to an index out of bounds."""

    def set_static_user_exc(self, builder: Any, *arguments: Any, **keywords: Any) -> None:
        self._is_ours = builder is self.context.lower.builder
        super().set_static_user_exc(builder, *arguments, **keywords)

    def build_excinfo_struct(self, kind: Any, arguments: Any, *_: Any) -> Any:
        lower = self.context.lower
        if not getattr(self, "_is_ours", True):
            return kind, arguments, None
        function = lower.func_ir.func_id.func
        line = (lower.loc.line or 0) - function.__code__.co_firstlineno
        return kind, arguments, (str(function.source.number), RULES_FILE, max(line, 0) + 1)


@functools.cache
def _locating(context: Any) -> type:
    return type(context.__name__, (context,), {"call_conv": property(_LocatingConvention)})


@register_pass(mutates_CFG=True, analysis_only=False)
class _CheckedLowering(typed_passes.BaseNativeLowering):  # type: ignore[misc]
    _name = "sparring_checked_lowering"
    lowering_class = _CheckedLower


class EntryCompiler(KernelCompiler):
    """The compiler of the one function that is made into machine code, with all that it calls."""

    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.add_pass_after(_ResolveSelf, InlineClosureLikes)
        pipeline.passes = [
            (_CheckedLowering if step is typed_passes.NativeLowering else step, name)
            for step, name in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        """Note each failure here, since every caller above wraps it in a longer message."""
        source, first_line = function.source, function.__code__.co_firstlineno
        try:
            result = super().compile_extra(function)
            if complaint := source.check_result and source.check_result(
                result.signature.return_type
            ):
                raise TypingError(complaint)
        except (NumbaError, UnsupportedBytecodeError, NotImplementedError) as error:
            lines = re.findall(r'File "[^"]*", line (\d+)', str(error))
            line = getattr(getattr(error, "loc", None), "line", None) or int(
                [first_line, *lines][-1]
            )
            source.failures.append((source.number, line - first_line + 1, _cause(error)))
            raise
        return result


class InnerCompiler(EntryCompiler, HelperCompiler):
    """The compiler of every other function."""


def _cause(error: Exception) -> str:
    """Pick the sentence that matters out of Numba's message, which can run to a hundred lines."""
    text = re.sub(r"\x1b\[\d+m|Failed in nopython mode pipeline.*", "", str(error)).strip()
    if re.search(r">>> (static_)?setitem\(readonly|Cannot modify readonly", text):
        return "it writes to an array that is read-only: only play may change the board"
    if "yield in a closure" in text:
        return "a generator expression cannot be compiled: write a loop"
    if "LOAD_SUPER_ATTR" in text or "name 'super'" in text:
        return "super() cannot be compiled: write Parent.method(self, ...)"
    if call := re.search(r">>> (.*)", text):
        return f"there is no {call[1]}"
    return text.partition("\n")[0].partition(" Raised from")[0].rstrip(".")


def compiled(function: Any, compiler: type[EntryCompiler]) -> Any:
    return numba.njit(
        pipeline_class=compiler,
        boundscheck=True,
        forceinline=True,
        error_model="python",
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
    )(function)
