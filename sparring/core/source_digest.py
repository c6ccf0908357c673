"""Telling whether two copies of Sparring are the same."""

import functools
import hashlib
from importlib import resources
from pathlib import Path


@functools.cache
def digest(*packages: str, suffixes: tuple[str, ...] = (".py",)) -> str:
    """A hash of these packages' files, whatever their line endings."""
    hashed = hashlib.sha256()
    for package in packages:
        for path in sorted(Path(str(resources.files(f"sparring.{package}"))).rglob("*")):
            if path.suffix in suffixes:
                hashed.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return hashed.hexdigest()
