"""Comparing an agent with perfect play."""

from typing import TYPE_CHECKING

from sparring.core.old_paths import old_names

if not TYPE_CHECKING:
    __getattr__ = old_names(
        __name__,
        Accuracy="sparring.benchmarks.reports.grades",
        Grade="sparring.benchmarks.reports.grades",
    )
