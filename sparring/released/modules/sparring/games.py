"""An import path of 0.1.0."""

from sparring.released.game import find_game
