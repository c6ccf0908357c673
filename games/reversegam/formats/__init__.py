"""Othello's own file formats."""
