"""The games: their rules and positions, the loop that plays them, their files and their text."""
