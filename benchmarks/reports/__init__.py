"""A module for each kind of result, with its fields, its tables and its plot.

A new kind is a subclass of `result.Result`. `display` has the blocks that its report is made of,
and `charts` what plots share. `plain_data` and `rows` turn any result into JSON and flat tables,
and `loading` reads it back.
"""
