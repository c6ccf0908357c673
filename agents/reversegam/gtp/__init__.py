"""The Go Text Protocol, as Othello engines and their GUIs speak it."""
