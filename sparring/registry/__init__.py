"""The look-up of games and agents by name."""
