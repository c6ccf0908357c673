"""Reversegam (Othello) on bitboards."""
