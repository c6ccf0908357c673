"""Heuristics, solvers, search, learners, and adapters for users' policies."""
