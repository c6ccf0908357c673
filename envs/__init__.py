"""The rules of each game, and their PettingZoo, Gymnasium and vector adapters."""

from sparring.core.old_paths import old_modules

__path__.append(old_modules(__name__))
