"""The record of a game, and the files that hold such records.

A file format is a module here, such as `pgn`, and a row of the table in `formats`.
"""
