"""Importing users' code by name: `file.py` or `package.module`."""

import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from sparring.core.errors import SparringError
from sparring.core.validation import one_of

_FILE_MODULE_PREFIX = "_sparring_file_"


def load_module(source: str) -> ModuleType:
    try:
        if source.endswith(".py"):
            return _run_file(Path(source).expanduser().resolve())
        return _import(source)
    except (Exception, SystemExit) as error:
        raise SparringError(f"cannot load {source}: {type(error).__name__}: {error}") from error


def load_attribute(source: str, name: str) -> Any:
    found: Any = load_module(source)
    for part in name.split("."):
        if not hasattr(found, part):
            one_of(f"function in {source},", part, [n for n in dir(found) if n[0] != "_"])
        found = getattr(found, part)
    return found


def file_of(kind: type) -> str | None:
    """The path of the `file.py` that defines the class, if `load_module` ran that file."""
    module = sys.modules.get(kind.__module__)
    return module.__file__ if module and kind.__module__.startswith(_FILE_MODULE_PREFIX) else None


def portable(kind: type) -> type | tuple[str, str]:
    """A class from a file travels as that file's path and its name: no other process knows it."""
    path = file_of(kind)
    return (path, kind.__qualname__) if path and "<" not in kind.__qualname__ else kind


def from_portable(kind: type | tuple[str, str]) -> Any:
    return load_attribute(*kind) if isinstance(kind, tuple) else kind


def _import(module: str) -> ModuleType:
    if "" not in sys.path:
        sys.path.append("")  # A console script, unlike `python -m`, leaves the current folder out.
    return importlib.import_module(module)


def _run_file(path: Path) -> ModuleType:
    name = f"{_FILE_MODULE_PREFIX}{hash((path, path.stat().st_mtime_ns)):x}"
    if name not in sys.modules:
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))  # So that it can import its neighbours.
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None
        assert spec.loader is not None
        sys.modules[name] = module = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
