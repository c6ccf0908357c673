"""A module for each kind of result, with its fields, its tables, its plot and its JSON keys."""
