"""Measuring agents. Each subject has its own module or folder, which also holds its result."""
