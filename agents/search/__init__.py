"""Searches for any game: the solver and what follows from it, UCT and `TreeSearch`."""
