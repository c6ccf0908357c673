"""The record of a game, and the files that hold such records."""
