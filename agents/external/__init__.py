"""Users' functions and models as agents."""
