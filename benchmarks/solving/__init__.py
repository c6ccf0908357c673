"""Exact solutions, for people to read."""

from typing import TYPE_CHECKING

from sparring.core.old_paths import old_names

if not TYPE_CHECKING:
    __getattr__ = old_names(
        __name__,
        Solution="sparring.benchmarks.reports.solutions",
        SolvedFile="sparring.benchmarks.reports.solutions",
    )
