"""An import path of 0.1.0."""

from sparring.released.pickles import Referee
