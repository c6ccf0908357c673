"""The viewer: one HTML file that steps through games, with no server and no network.

`page` puts the file together from the sources in `static/` and an entry for each game, which
`entries` makes. `analysis` adds what a review or a grade found. The page knows no game's rules:
it draws the `Scene` that the game's renderer gives, and `static/types.d.ts` describes its data.
"""
