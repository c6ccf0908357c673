"""The classes of what Sparring returns or raises, beyond those that `sparring` itself exports.

They are here for annotations, `isinstance` and pickles: do not construct them. `types.pyi` lists
them, and each loads on first use.
"""

import importlib
import re
from importlib import resources

# lazy_loader serves only packages, and can be told to load every name, though some need an extra.
_STUB = (resources.files("sparring") / "types.pyi").read_text("utf-8")
_HOMES = {name: module for module, name in re.findall(r"from (\S+) import (\w+)", _STUB)}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name], "sparring"), name)


def __dir__() -> list[str]:
    return __all__
