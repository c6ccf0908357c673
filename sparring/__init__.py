"""A reinforcement-learning gym for two-player games, with perfect play to measure against.

Importing it registers the environments with Gymnasium and PettingZoo. `__init__.pyi` lists the
public names. Each loads on first use, so that importing Sparring does not import Numba.
"""

import sys

import lazy_loader

__version__ = "0.3.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# These define public classes, so they need `__all__` first.
from sparring import types  # noqa: E402, F401
from sparring.games import registry  # noqa: E402
from sparring.storage import old_names  # noqa: E402

registry.register_built_in()
sys.meta_path.append(old_names.Finder())
