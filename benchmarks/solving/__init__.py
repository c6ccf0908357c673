"""Exact solutions, for people to read."""
