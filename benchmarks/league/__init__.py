"""`bench` and `tournament`: many matches, and the Elo ratings that are fitted to them."""
