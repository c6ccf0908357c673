"""The games in the interfaces of PettingZoo, Gymnasium and Stable-Baselines3."""

from sparring.core.old_paths import old_modules

__path__.append(old_modules(__name__))
