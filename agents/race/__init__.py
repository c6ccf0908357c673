"""The agents that know Race."""

from typing import TYPE_CHECKING

from sparring.core.old_paths import old_names

if not TYPE_CHECKING:
    __getattr__ = old_names(
        __name__,
        Optimal="sparring.agents.race.recursion",
        is_winning_sum="sparring.agents.race.recursion",
    )
