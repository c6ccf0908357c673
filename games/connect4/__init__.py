"""Connect Four's entry in the table of games."""

import dataclasses
import functools
from typing import Any

from sparring.core.upward_calls import Upward
from sparring.games.spec import GameSpec

_SEARCHES = tuple(f"search:depth={depth}" for depth in (4, 6, 8, 10))
_MOST_SOLVED = 25  # Without a book, every move of a board with so many empty cells is soon solved.


def _parts(**options: Any) -> tuple[Any, Any]:
    from sparring.games.connect4.notation import ConnectFourNotation, ConnectFourWording
    from sparring.games.connect4.rendering import ConnectFourRenderer
    from sparring.games.connect4.rules import ConnectFour, PackedConnectFour

    ConnectFour(**options)  # Its own errors are the plainest.
    notation = ConnectFourNotation(PackedConnectFour(SPEC.name, ConnectFour, **options))
    return ConnectFourRenderer(notation), ConnectFourWording(notation)


def _for_size(rules: Any) -> GameSpec:
    return SPEC if len(rules.own.book) else _without_book(rules.max_plies <= _MOST_SOLVED)


@functools.cache
def _without_book(is_solved: bool) -> GameSpec:
    return dataclasses.replace(
        SPEC,
        stronger=(*_SEARCHES[:-1], "optimal") if is_solved else _SEARCHES[:-1],
        graded_moves_left=_MOST_SOLVED,
        reviewed_moves_left=_MOST_SOLVED,
        exam=None,
    )


SPEC = GameSpec(
    "connect4",
    "Connect4",
    parts=_parts,
    for_options=_for_size,
    solver=Upward.ALPHA_BETA,
    jax_env=Upward.CONNECT4_JAX,
    options=("rows", "columns"),
    gives_way=True,
    is_in_default_bench=False,
    default_opponent="win-block",
    baselines=("random", "win-block:epsilon=0.4", "win-block", "search:depth=1", "search:depth=2"),
    stronger=("mcts:simulations=100", "mcts:simulations=1000", *_SEARCHES, "optimal"),
    ladder_opening=4,
    graded_moves_left=42,
    reviewed_moves_left=42,
    exam="sparring.games.connect4",
    unit="points",
).counting("empty cells")
