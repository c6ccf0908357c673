"""The rules of each game, and their PettingZoo, Gymnasium and vector adapters."""
