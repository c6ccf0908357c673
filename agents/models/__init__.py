"""Users' functions, PyTorch modules, model files and Stable-Baselines3 models as agents."""
