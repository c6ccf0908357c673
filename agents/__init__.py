"""Heuristics, solvers, search, learners, and adapters for users' policies."""

from sparring.core.old_paths import old_modules

__path__.append(old_modules(__name__))
