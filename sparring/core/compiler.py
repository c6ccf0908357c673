"""Numba's compiler, less the work that it would do many times over.

These classes override Numba's private methods. Where a later Numba no longer calls one, compiling
only takes as long as it usually does.
"""

import functools
import gc
from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class KernelCompiler(Compiler):  # type: ignore[misc]
    def __init__(self, typing_context: Any, *rest: Any) -> None:
        super().__init__(typing_context, *rest)
        self.state.typingctx = _remembering(typing_context)

    def compile_extra(self, function: Any) -> Any:
        """Compiling makes millions of objects that stay alive, so collecting only wastes time."""
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


class HelperCompiler(KernelCompiler):
    """For a function that only compiled code calls."""

    def __init__(self, typing_context: Any, target: Any, _: Any, *rest: Any) -> None:
        super().__init__(typing_context, target, _HelperLibrary(target.codegen(), "helper"), *rest)


class _HelperLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Numba optimises each function with all that it calls, and makes machine code of the whole, so
    a search's leaf is compiled again at every level above it. Here only the kernel on top is."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        for_callers = self._get_module_for_linking()
        # Numba still wants to load something, and to write to the function's environment there.
        variables = (each for each in for_callers.global_variables if "NumbaEnv" in each.name)
        self._final_module = llvm.parse_assembly("\n".join(map(str, variables)))
        super()._finalize_final_module()


class _RememberingContext:
    """Numba types each operator and call afresh in every pass over a function, and makes more
    passes for each recursive call. This context does each once."""

    def __init__(self, context: Any) -> None:
        self._context, self._signatures = context, dict[Any, Any]()

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        call = function, tuple(arguments), tuple(dict(keywords).items())
        if self._signatures.get(call) is None:
            self._signatures[call] = self._context.resolve_function_type(
                function, arguments, keywords
            )
        return self._signatures[call]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)


_remembering = functools.cache(_RememberingContext)
