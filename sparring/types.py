"""The classes of what Sparring returns or raises, beyond those that `sparring` itself exports.

They are here for annotations, `isinstance` and pickles: do not construct them. `types.pyi` lists
them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub("sparring", __file__)
