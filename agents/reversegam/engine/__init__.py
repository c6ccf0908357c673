"""Reversegam search: a learned evaluation, alpha-beta over it, and the exact solver."""
