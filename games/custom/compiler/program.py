"""Compiling a user's object, with every function and constant that its methods reach.

Each function is copied, and the copy sees compiled copies in place of the functions that it calls.
Whatever is met on the way goes into a digest, which names the code in the cache. So no edit meets
stale code, wherever the edited function lives.
"""

import dis
import enum
import functools
import hashlib
import inspect
import linecache
import sys
import traceback
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, TypeAlias

import numba
import numpy as np
from numba.core.dispatcher import Dispatcher
from numba.extending import _Intrinsic

from sparring.core.errors import SparringError
from sparring.core.jit import KernelCache, require_jit
from sparring.games.custom.compiler import intrinsics, pipeline
from sparring.games.custom.compiler.lowering import RULES_FILE
from sparring.games.custom.compiler.pipeline import Attribute

ResultCheck: TypeAlias = Callable[[Any], str | None]

_LIBRARIES = {*sys.stdlib_module_names, "numba", "numpy"}  # Numba knows their functions by name.
_NUMBERS = (bool, int, float, np.bool_, np.integer, np.floating)
_MOST_CONSTANT_BYTES = 1 << 16
_loaded = dict[str, tuple[int, object]]()  # By digest: the entry's address, and what owns it.


class Program:
    """An object's compiled code, and the words that its `self` points to.

    Args:
        name: What errors call the object.
        own: The object.
        entry: The one function that will be called. It takes `self` and then only integers.
        given: Attributes that replace the object's own, or add to them.
        checks: For some methods by name, a function that says what is wrong with a result's type.
        variables: Attributes that are read as the code runs, as large arrays are. The others are
            compiled in, which is quicker, but then other values need compiling again.
    """

    def __init__(
        self,
        name: str,
        own: object,
        entry: Any,
        given: Mapping[str, Any],
        checks: Mapping[str, ResultCheck],
        variables: Collection[str],
    ) -> None:
        require_jit()
        self._name, self._own, self._given, self._checks = name, own, given, checks
        self._variables = variables
        self._facts = list[object]()
        self._is_known = True  # Whether the facts say all that the code depends on.
        self._copies, self._attributes = dict[Any, Any](), dict[str, Attribute]()
        self._stored = dict[str, Any]()  # This keeps the arrays alive.
        self._failures = list[tuple[int, int, str]]()
        self.words = [0]  # The first is the entry's address.
        self._function(entry, is_method=True)
        digest = hashlib.sha256(ascii(self._facts).encode()).hexdigest()[:32]
        self.digest = digest if self._is_known else None
        self.words[0] = self._address(entry)

    def explain(self, error: Exception) -> str:
        """Say what the compiled code raised, and in which line of which function."""
        what = f"{type(error).__name__}: {error}".removesuffix(": ")
        frame, line = list(traceback.walk_tb(error.__traceback__))[-1]
        if frame.f_code.co_filename != RULES_FILE:
            return f"a function of NumPy or Python, called by the rules, raised {what}"
        function, where = self._place(int(frame.f_code.co_name), line)
        return f"{function} raised {what}, {where}"

    def _place(self, number: int, line: int) -> tuple[str, str]:
        code = list(self._copies)[number].__code__
        line += code.co_firstlineno - 1
        text = linecache.getline(code.co_filename, line).strip()
        where = f"in line {line} of {Path(code.co_filename).name}"
        return code.co_name, f"{where}: `{text}`" if text else where

    def _address(self, entry: Any) -> int:
        digest = self.digest or f"unknown{len(_loaded)}"
        if digest not in _loaded:
            for number, copy in enumerate(self._copies.values()):
                # Two functions of one name would be taken for the same when they are linked.
                copy.py_func.__qualname__ = f"rules_{digest}_{number}.{copy.py_func.__name__}"
            compiled = pipeline.compiled(self._copies[entry].py_func, pipeline.EntryCompiler)
            if self.digest:
                compiled._cache = KernelCache(compiled.py_func)
            signature = numba.int64(*[numba.int64] * entry.__code__.co_argcount)
            try:
                compiled.compile(signature)
            except Exception:
                if not self._failures:
                    raise
                number, line, cause = self._failures[0]
                function, where = self._place(number, line)
                raise SparringError(
                    f"{self._name}: cannot compile {function}, {where}. The cause: {cause}"
                ) from None
            (result,) = compiled.overloads.values()
            address = result.library.get_pointer_to_function(result.fndesc.llvm_func_name)
            _loaded[digest] = address, result
        return _loaded[digest][0]

    def _function(self, function: Any, is_method: bool, check: ResultCheck | None = None) -> Any:
        """Return the compiled copy of a function, after copying all that it reaches."""
        if function in self._copies:
            self._facts.append(list(self._copies).index(function))
            return self._copies[function]
        code, (fact, global_names, attribute_names) = function.__code__, _read(function.__code__)
        has_self = is_method or code.co_varnames[: code.co_argcount][:1] == ("self",)
        namespace = {"__name__": __name__, "__builtins__": function.__builtins__}
        cells = tuple(CellType() for _ in code.co_freevars)
        copy: Any = FunctionType(_without_cleanups(code), namespace, function.__name__, None, cells)
        seen = functools.partial(self._value, attribute_names=attribute_names)
        self._facts.append(fact)
        copy.__defaults__ = function.__defaults__ and seen(function.__defaults__)
        copy.__kwdefaults__ = {k: seen(it) for k, it in (function.__kwdefaults__ or {}).items()}
        attributes = self._attributes if has_self else None
        copy.source = pipeline.Source(len(self._copies), attributes, check, self._failures)
        self._copies[function] = pipeline.compiled(copy, pipeline.InnerCompiler)
        for name in filter(function.__globals__.__contains__, global_names):
            self._facts.append(name)
            namespace[name] = seen(function.__globals__[name])
        for cell, original in zip(cells, function.__closure__ or (), strict=True):
            cell.cell_contents = seen(original.cell_contents)
        for name in attribute_names if has_self else ():
            self._add_attribute(name)
        return self._copies[function]

    def _add_attribute(self, name: str) -> None:
        if name in self._attributes or not (name in self._given or hasattr(self._own, name)):
            return
        value = self._given[name] if name in self._given else getattr(self._own, name)
        self._facts.append(name)
        self._attributes[name] = Attribute(None)  # A method may call itself.
        is_bound = inspect.ismethod(value) and inspect.isfunction(value.__func__)
        if is_bound and (value.__self__ is self._own or value.__self__ is type(self._own)):
            compiled = self._function(value.__func__, True, self._checks.get(name))
            self._attributes[name] = Attribute(compiled, is_method=True)
            return
        value = _frozen(value)
        is_large = isinstance(value, np.ndarray) and value.nbytes > _MOST_CONSTANT_BYTES
        if is_large or name in self._variables:
            kind, self._stored[name] = numba.typeof(value), value
            self._facts.append(str(kind))
            self._attributes[name] = Attribute(
                intrinsics.reader(kind, len(self.words)), is_stored=True
            )
            self.words += intrinsics.words_of(value)
        else:
            self._attributes[name] = Attribute(self._value(value, ()))

    def _value(self, value: Any, attribute_names: tuple[str, ...]) -> Any:
        """Return what compiled code is to see in place of a constant, and note what it is."""
        value = _frozen(value)
        if isinstance(value, tuple):
            self._facts.append((len(value), getattr(value, "_fields", None)))
            return _like(value, [self._value(each, attribute_names) for each in value])
        if isinstance(value, np.ndarray):
            self._facts.append((value.dtype, value.shape, hashlib.sha256(value.data).digest()))
        elif isinstance(value, (*_NUMBERS, str, bytes, range, np.dtype, enum.Enum, type(None))):
            self._facts.append((type(value).__name__, repr(value)))
        elif library_name := _library_name(value):
            self._facts.append(library_name)
        elif isinstance(value, FunctionType | Dispatcher):
            return self._function(getattr(value, "py_func", value), is_method=False)
        elif isinstance(value, enum.EnumType):
            self._facts.append(list(value.__members__.items()))
        elif isinstance(value, type) and issubclass(value, tuple | Exception):
            self._facts.append((value.__name__, getattr(value, "_fields", None)))
        elif isinstance(value, ModuleType | type):
            copy = ModuleType(value.__name__)
            for name in filter(functools.partial(hasattr, value), attribute_names):
                self._facts.append(name)
                others = tuple(each for each in attribute_names if each != name)
                setattr(copy, name, self._value(getattr(value, name), others))
            return copy
        else:
            self._is_known = False
        return value


@functools.lru_cache(1024)
def _read(code: CodeType) -> tuple[object, tuple[str, ...], tuple[str, ...]]:
    """Return all that a function's code says, the globals that it names, and the attributes."""
    global_names, attribute_names, constants = list[str](), list[str](), list[object]()
    for instruction in dis.get_instructions(code):
        if instruction.opname == "LOAD_GLOBAL":
            global_names.append(instruction.argval)
        elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            attribute_names.append(instruction.argval)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            constant, inner_globals, inner_attributes = _read(constant)
            global_names += inner_globals
            attribute_names += inner_attributes
        constants.append(
            sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant
        )
    names = code.co_names, code.co_varnames, code.co_freevars, code.co_argcount
    fact = code.co_code, code.co_linetable, code.co_exceptiontable, constants, names
    return fact, tuple(dict.fromkeys(global_names)), tuple(dict.fromkeys(attribute_names))


def _without_cleanups(code: CodeType) -> CodeType:
    """Drop the handlers that Python 3.12 puts round a comprehension, unless there is a `try` too.

    They only restore a variable. Numba takes that of a comprehension with an `if` for a `try`.
    A generator keeps its handlers, since Numba looks for the one round its body.
    """
    inner = (_without_cleanups(it) if isinstance(it, CodeType) else it for it in code.co_consts)
    keeps = any(it.opname in ("PUSH_EXC_INFO", "YIELD_VALUE") for it in dis.get_instructions(code))
    return code.replace(co_consts=tuple(inner), co_exceptiontable=code.co_exceptiontable * keeps)


def _library_name(value: Any) -> str | None:
    """Name a module, class or function that only an upgrade can change."""
    module = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    module = "numpy" if isinstance(value, np.ufunc) else module or ""
    is_ours = module.startswith("sparring.core.") or value is intrinsics.read_only
    is_named = hasattr(value, "__name__") and (is_ours or not isinstance(value, _Intrinsic))
    if is_named and (is_ours or module.partition(".")[0] in _LIBRARIES):
        return f"{module}:{value.__name__}"
    return None


def _frozen(value: Any) -> Any:
    """Give each array of numbers a read-only copy."""
    if isinstance(value, tuple):
        return _like(value, list(map(_frozen, value)))
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "biuf":
        return value
    array = np.array(value, order="C", copy=True if value.flags.writeable else None)
    array.flags.writeable = False
    return array


def _like(original: Any, items: list[Any]) -> Any:
    return getattr(original, "_make", tuple)(items)
