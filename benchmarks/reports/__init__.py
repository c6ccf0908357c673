"""A module for each kind of result, with its fields, its tables, its plot and its JSON keys.

A new kind is a subclass of `result.Result`. `display` has the blocks that its report is made of,
and `charts` what plots share.
"""
