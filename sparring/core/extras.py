"""Heavy libraries are extras, imported when they are used."""

import contextlib
from collections.abc import Iterator

from sparring.core.errors import SparringError


@contextlib.contextmanager
def needing(extra: str, library: str) -> Iterator[None]:
    """Put round an import, this says how to install what is missing."""
    try:
        yield
    except ImportError as error:
        raise SparringError(
            f'{library} is not installed: run pip install ".[{extra}]" in Sparring\'s folder'
        ) from error
