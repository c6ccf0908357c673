"""Race to 21."""

from typing import TYPE_CHECKING

from sparring.core.old_paths import old_names

if not TYPE_CHECKING:
    __getattr__ = old_names(__name__, Race="sparring.released.game")
