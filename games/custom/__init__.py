"""Users' own games: the `Rules` that they write, and all that Sparring derives from those."""
