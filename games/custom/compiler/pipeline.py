"""Numba's compiler as users' functions need it: with a `self`, and with short errors.

Most of the object's attributes are compiled in as constants. `self` is the address of some words
that hold the rest: numbers, and arrays' addresses and shapes.
"""

import contextlib
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numba
from numba.core import analysis, ir, ir_utils, typed_passes, types
from numba.core.compiler import DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.errors import TypingError
from numba.core.untyped_passes import InlineClosureLikes

from sparring.core.jit import HelperCompiler, KernelCompiler
from sparring.games.custom.compiler import intrinsics
from sparring.games.custom.compiler.lowering import CheckedLower, line_in

_ARITHMETIC = ("add", "sub", "mul", "floordiv", "mod", "lshift", "and", "or", "xor")
_OPERATORS = {
    getattr(operator, f"__{name}__")
    for name in (
        *_ARITHMETIC,
        *(f"i{it}" for it in _ARITHMETIC),
        "lt",
        "le",
        "eq",
        "ne",
        "ge",
        "gt",
    )
}
_CAUSES = {
    r"setitem\(readonly|modify readonly|'NoneType' object has no attribute 'args'": (
        "it writes to an array that is read-only, as all constants are, and the board outside play"
    ),
    "yield in a closure": "a generator expression cannot be compiled: write a loop",
    "LOAD_SUPER_ATTR|name 'super'": "super() cannot be compiled: write Parent.method(self, ...)",
}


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


class _Pass(FunctionPass):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        self.rewrite(state, function := state.func_ir)
        function._definitions = ir_utils.build_definitions(function.blocks)
        return True


def _emit(block: Any, value: Any, where: Any) -> Any:
    """Append a statement that gives a new variable this value, and return the variable."""
    block.append(ir.Assign(value, variable := block.scope.make_temp(where), where))
    return variable


@register_pass(mutates_CFG=False, analysis_only=False)
class _ResolveSelf(_Pass):
    """Replace each `self.name` with a constant, a call of its reader, or a plain function."""

    _name = "sparring_resolve_self"

    def rewrite(self, state: Any, function: Any) -> None:
        attributes = state.func_id.func.source.attributes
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
                _check_constant(state, f"self.{expression.attr}", attribute.value, expression.loc)
                return attribute
            if expression.attr == "flat":
                raise TypingError("no index of flat is checked: use reshape(-1)", expression.loc)
            return Attribute(intrinsics.bit_count, True) if expression.attr == "bit_count" else None

        for block in function.blocks.values():
            statements, block.body = block.body, []
            for statement in statements:
                value: Any = getattr(statement, "value", None)
                where = statement.loc
                if isinstance(statement, ir.SetAttr) and is_self(statement.target):
                    raise TypingError("self cannot be changed: keep that in the board", where)
                if isinstance(value, ir.Global | ir.FreeVar) and isinstance(
                    value.value, list | dict
                ):
                    _check_constant(state, value.name, value.value, where)
                elif attribute := attribute_in(value):
                    statement.value = ir.Global(value.attr, attribute.value, where)
                    if attribute.is_stored:
                        read = _emit(block, statement.value, where)
                        statement.value = ir.Expr.call(read, [value.value], (), where)
                elif getattr(value, "op", None) == "call":
                    called = definition(value.func)
                    if (attribute := attribute_in(called)) and attribute.is_method:
                        value.args = [called.value, *value.args]
                block.append(statement)


def _check_constant(state: Any, name: str, value: Any, where: Any) -> None:
    with contextlib.suppress(ValueError):
        if not isinstance(value, list | set) and state.typingctx.resolve_value_type(value):
            return
    raise TypingError(
        f"{name} is a {type(value).__name__}: make it a number, a tuple or an array", where
    )


@register_pass(mutates_CFG=False, analysis_only=False)
class _CheckAssigned(_Pass):
    """Raise where a variable is read before it has a value. Numba would make one up."""

    _name = "sparring_check_assigned"

    def rewrite(self, state: Any, function: Any) -> None:
        blocks = function.blocks
        first, doubtful = blocks[min(blocks)], _read_before_assigned(blocks)
        flags = {name: first.scope.make_temp(first.loc) for name in sorted(doubtful)}
        for block in blocks.values() if flags else ():
            statements, block.body = block.body, []
            for statement in statements:
                where, target = statement.loc, None
                read = [each.name for each in statement.list_vars()]
                if isinstance(statement, ir.Assign):
                    read.remove(target := statement.target.name)
                for name in filter(flags.__contains__, read):
                    check = _emit(
                        block, ir.Global(name, intrinsics.assignment_check(name), where), where
                    )
                    _emit(block, ir.Expr.call(check, [flags[name]], (), where), where)
                block.append(statement)
                if target in flags:
                    block.append(ir.Assign(ir.Const(True, where), flags[target], where))
        for flag in flags.values():
            first.prepend(ir.Assign(ir.Const(False, first.loc), flag, first.loc))
        state.typingctx.refresh()  # It must learn of the checks.


def _read_before_assigned(blocks: Any) -> set[str]:
    """Find the variables that some path from the function's start reads before it assigns them."""
    (read, assigned), is_growing = analysis.compute_use_defs(blocks), True
    while is_growing:
        is_growing = False
        for label, block in blocks.items():
            later = set().union(*(read[each] for each in block.terminator.get_targets()))
            if new := later - assigned[label] - read[label]:
                read[label], is_growing = read[label] | new, True
    return set(read[min(blocks)])


class _Typing:
    """Types a mix of integers as NumPy does. Numba would make a uint64 signed, or a float."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        is_operator = getattr(function, "typing_key", function) in _OPERATORS
        if is_operator and (common := _common_integer(arguments)):
            arguments = common, common
        return self._context.resolve_function_type(function, arguments, keywords)

    def unify_pairs(self, *kinds: Any) -> Any:
        return _common_integer(kinds) or self._context.unify_pairs(*kinds)

    def unify_types(self, *kinds: Any) -> Any:
        return _common_integer(kinds) or self._context.unify_types(*kinds)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)


def _common_integer(kinds: Any) -> Any:
    """Choose the type of several integers, if any is unsigned. Otherwise Numba's own is right."""
    if not all(isinstance(each, types.Integer) for each in kinds) or all(it.signed for it in kinds):
        return None
    return types.uint64 if types.uint64 in map(types.unliteral, kinds) else types.int64


@register_pass(mutates_CFG=True, analysis_only=False)
class _CheckedLowering(typed_passes.BaseNativeLowering):  # type: ignore[misc]
    _name = "sparring_checked_lowering"
    lowering_class = CheckedLower


class EntryCompiler(KernelCompiler):
    """The compiler of the one function that is made into machine code, with all that it calls."""

    def define_pipelines(self) -> list[Any]:
        self.state.typingctx = _Typing(self.state.typingctx)
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.add_pass_after(_ResolveSelf, InlineClosureLikes)
        pipeline.add_pass_after(_CheckAssigned, _ResolveSelf)
        pipeline.passes = [
            (_CheckedLowering if step is typed_passes.NativeLowering else step, name)
            for step, name in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        """Note each failure here, since every caller above wraps it in a longer message."""
        source = function.source
        try:
            with _every_index_checked():
                result = super().compile_extra(function)
            returned = result.signature.return_type
            if source.check_result and (complaint := source.check_result(returned)):
                raise TypingError(complaint)
        except Exception as error:
            place = getattr(error, "loc", None)
            if not place and (named := re.findall(r'File "([^"]*)", line (\d+)', str(error))):
                place = ir.Loc(named[-1][0], int(named[-1][1]))
            source.failures.append((source.number, line_in(function, place), _cause(error)))
            raise
        return result


class InnerCompiler(EntryCompiler, HelperCompiler):
    """The compiler of every other function."""


@contextlib.contextmanager
def _every_index_checked() -> Iterator[None]:
    """The option `boundscheck` would not reach lambdas, nor Numba's versions of NumPy's functions.

    No other thread compiles meanwhile, since Numba holds a lock.
    """
    before, numba.config.BOUNDSCHECK = numba.config.BOUNDSCHECK, True
    try:
        yield
    finally:
        numba.config.BOUNDSCHECK = before


def _cause(error: Exception) -> str:
    """Pick the sentence that matters out of Numba's message, which can run to a hundred lines."""
    text = re.sub(r"\x1b\[\d+m|Failed in nopython mode pipeline.*", "", str(error)).strip()
    for sign, cause in _CAUSES.items():
        if re.search(sign, text):
            return cause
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
