"""Checks that are added as users' functions become machine code, and the lines in their errors."""

import copy
import functools
import operator
from typing import Any

import numpy as np
from llvmlite import ir as llvm
from numba.core import callconv, cgutils, ir_utils, lowering, types

RULES_FILE = "<rules>"
"""The file that errors from compiled rules name. Their function's name is its number."""
_MOST_CALLS, _MOST_ROUNDS = 2000, 10**8  # Nested calls, and rounds of one call's `while` loops.
_WORD = llvm.IntType(64)


def _all_fit(values: Any, target: Any) -> bool:
    return bool((values.astype(target.dtype).astype(values.dtype) == values).all())


def _broadcasts(values: Any, target: Any) -> bool:
    return np.broadcast_shapes(values.shape, target.shape) == target.shape  # type: ignore[no-any-return]


class CheckedLower(lowering.Lower):  # type: ignore[misc]
    def init(self) -> None:
        super().init()
        self.context.lower, self.context.__class__ = self, _locating(self.context.__class__)
        self.context.error_model = callconv.create_error_model("python", self.context)

    def pre_lower(self) -> None:
        super().pre_lower()
        slot = self.call_conv._get_excinfo_argument(self.function)
        self.depth = self.builder.ptrtoint(self.builder.load(slot), _WORD)
        self._rounds = cgutils.alloca_once_value(self.builder, _WORD(0))
        headers = map(
            self.blocks.get, ir_utils.compute_cfg_from_blocks(self.func_ir.blocks).loops()
        )
        self._while_loops = [each for each in headers if not any(each.find_exprs("iternext"))]

    def pre_block(self, block: Any) -> None:
        """End a loop that runs away, since Ctrl-C cannot."""
        super().pre_block(block)
        if any(block is each for each in self._while_loops):
            builder, self.loc = self.builder, block.terminator.loc
            builder.store(rounds := builder.add(builder.load(self._rounds), _WORD(1)), self._rounds)
            is_within = builder.icmp_signed("<", rounds, _WORD(_MOST_ROUNDS))
            self._require(is_within, RuntimeError, f"a loop went round {_MOST_ROUNDS:,} times")

    def lower_setitem(self, target: Any, index: Any, value: Any, signature: Any) -> Any:
        """Refuse a number that an array of integers cannot hold. Numba would store another."""
        array, given = self.typeof(target.name), types.unliteral(self.typeof(value.name))
        context, builder, number = self.context, self.builder, getattr(given, "dtype", given)
        is_integers = isinstance(array, types.Array) and isinstance(array.dtype, types.Integer)
        if is_integers and isinstance(number, types.Number) and number != array.dtype:
            complaint, fits = f"the number does not fit an array of {array.dtype}", cgutils.true_bit
            if isinstance(given, types.Array):
                fits = self._ask(_all_fit, value, target)
            elif isinstance(given, types.Number):
                loaded = self.loadvar(value.name)
                stored = context.cast(builder, loaded, given, array.dtype)
                both = loaded, context.cast(builder, stored, array.dtype, given)
                fits = context.generic_compare(builder, operator.eq, (given, given), both)
            self._require(fits, OverflowError, complaint)
        return super().lower_setitem(target, index, value, signature)

    def lower_expr(self, kind: Any, expression: Any) -> Any:
        """Check the shapes in `array += other`. Numba would read beyond the other's end."""
        if expression.op == "inplace_binop":
            operands = expression.rhs, expression.lhs
            if all(isinstance(self.typeof(each.name), types.Array) for each in operands):
                self._require(self._ask(_broadcasts, *operands), ValueError, "the shapes differ")
        return super().lower_expr(kind, expression)

    def _lower_call_RecursiveCall(self, callee: Any, call: Any, signature: Any) -> Any:
        """Call by name. Numba calls through a pointer, which nothing sets in cached code."""
        is_within = self.builder.icmp_signed("<", self.depth, _WORD(_MOST_CALLS))
        self._require(is_within, RecursionError, f"calls are nested {_MOST_CALLS:,} deep")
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

    def _ask(self, test: Any, *variables: Any) -> Any:
        signature = types.bool_(*(self.typeof(each.name) for each in variables))
        values = [self.loadvar(each.name) for each in variables]
        return self.context.compile_internal(self.builder, test, signature, values)

    def _require(self, holds: Any, error: type[Exception], complaint: str) -> None:
        with cgutils.if_unlikely(self.builder, self.builder.not_(holds)):
            self.call_conv.return_user_exc(self.builder, error, (complaint,))


class _LocatingConvention(callconv.CPUCallConv):  # type: ignore[misc]
    """Gives every error the line that raised it, and every call its depth."""

    _is_ours = True  # Whether the code is a user's, and not that of one of Numba's own functions.

    def set_static_user_exc(self, builder: Any, *arguments: Any, **keywords: Any) -> None:
        self._is_ours = builder is self.context.lower.builder
        super().set_static_user_exc(builder, *arguments, **keywords)

    def build_excinfo_struct(self, kind: Any, arguments: Any, *_: Any) -> Any:
        if not self._is_ours:
            return kind, arguments, None
        function = self.context.lower.func_ir.func_id.func
        line = line_in(function, self.context.lower.loc)
        return kind, arguments, (str(function.source.number), RULES_FILE, line)

    def call_function(self, builder: Any, callee: Any, *arguments: Any, **keywords: Any) -> Any:
        """The depth travels in the slot for the callee's error, which is unused until it fails."""
        block, answer = (
            builder.block,
            super().call_function(builder, callee, *arguments, **keywords),
        )
        if builder is self.context.lower.builder:
            *_, call = (it for it in block.instructions if getattr(it, "callee", None) is callee)
            with builder.goto_block(block):
                builder.position_before(call)
                depth, slot = builder.add(self.context.lower.depth, _WORD(1)), call.args[1]
                builder.store(builder.inttoptr(depth, slot.type.pointee), slot)
        return answer


@functools.cache
def _locating(context: Any) -> type:
    return type(context.__name__, (context,), {"call_conv": property(_LocatingConvention)})


def line_in(function: Any, place: Any) -> int:
    """Count from the function's first line, so that cached code does not mind where that is."""
    code = function.__code__
    if getattr(place, "filename", None) != code.co_filename:
        return 1
    return max((place.line or 0) - int(code.co_firstlineno), 0) + 1
