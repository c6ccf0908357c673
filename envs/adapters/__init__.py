"""The games in the interfaces of PettingZoo, Gymnasium and Stable-Baselines3."""
