"""The record of a game, and reading and writing files of games.

A file format is a module, such as `csv`, and a row of the table in `formats`.
"""
