"""Compiling users' methods with Numba, so that they do what Python would, or else raise."""
