"""The environments for Gymnasium, PettingZoo, Stable-Baselines3 and JAX, and their teacher."""
