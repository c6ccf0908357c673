"""A reinforcement-learning gym for two-player games, with perfect play to measure against.

Importing it registers the environments with Gymnasium and PettingZoo. `__init__.pyi` lists the
public names. Each loads on first use, so that importing Sparring does not import Numba.
"""

import sys

import lazy_loader

from sparring.games import registry
from sparring.storage import old_names

__version__ = "0.3.0"
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name != "types"]  # It would hide Python's own module.

registry.register_built_in()
sys.meta_path.append(old_names.Finder())
