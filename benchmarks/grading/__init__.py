"""Comparing an agent with perfect play."""
