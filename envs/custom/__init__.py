"""Users' own games, written in plain NumPy."""
