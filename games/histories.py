"""Each game's actions from its start, for the agents that ask for them."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sparring.games.arrays import WAIT, Actions, Positions, identities
from sparring.games.rules import PackedRules

History: TypeAlias = tuple[int, ...] | None
"""None for a game that began at a set-up position."""
Histories: TypeAlias = NDArray[Any]  # (n,) of History, so that it is indexed as positions are.


def as_histories(histories: Iterable[History]) -> Histories:
    return np.fromiter(histories, object)


def extended(histories: Histories, actions: Actions) -> Histories:
    pairs = zip(histories, actions.tolist(), strict=True)
    return as_histories(
        before if before is None or action == WAIT else (*before, action)
        for before, action in pairs
    )


def rows_of(histories: Histories | None, rows: Any) -> Histories | None:
    return None if histories is None else histories[rows]


def shortest_histories(rules: PackedRules, wanted: Positions) -> Histories:
    """Find a shortest way to each position, as its mover sees it, in a game that can be listed."""
    positions, histories = rules.start(), as_histories([()])
    seen, by_code = set[bytes](), dict[int, History]()
    while len(positions):
        for code, history in zip(rules.codes(positions).tolist(), histories, strict=True):
            by_code.setdefault(code, history)
        parents, actions, step = rules.successors(positions, rules.legal(positions))
        fresh = {
            name: row for row, name in enumerate(identities(step.positions)) if name not in seen
        }
        seen.update(fresh)
        rows = list(fresh.values())
        positions = step.positions[rows]
        histories = extended(histories[parents[rows]], actions[rows])
    return as_histories(by_code[code] for code in rules.codes(wanted).tolist())
