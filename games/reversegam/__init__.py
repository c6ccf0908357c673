"""Reversegam's entries in the table of games, one for each size of board."""

import dataclasses
from typing import Any

from sparring.core.upward_calls import Upward
from sparring.games.spec import GameSpec

_BOOK = ("worst", "random", "corner-side-best", "corner-best")
_MCTS = "mcts:simulations=30"
_PACKAGE = "sparring.games.reversegam"


def _parts(**options: Any) -> tuple[Any, Any]:
    from sparring.games.reversegam.notation import ReversegamNotation, ReversegamWording
    from sparring.games.reversegam.rendering import ReversegamRenderer
    from sparring.games.reversegam.rules import Reversegam

    notation = ReversegamNotation(Reversegam(**options))
    return ReversegamRenderer(notation), ReversegamWording(notation)


_REVERSEGAM = GameSpec(
    "reversegam",
    "Reversegam",
    parts=_parts,
    solver=Upward.REVERSEGAM_SOLVER,
    short_name="8x8",
    aliases=("othello", "reversi"),
    jax_env=Upward.REVERSEGAM_JAX,
    default_opponent="corner-best",
    baselines=(*_BOOK, "weighted"),
    stronger=(
        _MCTS,
        "search:depth=1,epsilon=0.1",
        *(f"search:depth={depth}" for depth in (1, 2, 3, 4, 6)),
        "master:depth=6",
        "expert",
        "grandmaster:depth=8",
        "master:depth=13",
        "master",
        "grandmaster",
    ),
    ladder_opening=6,
    varied_opening=6,
    balanced=f"{_PACKAGE}:balanced.txt",
    learner="ntuple",
    max_moves_left=36,
    graded_moves_left=14,
    reviewed_moves_left=20,
    clear_lead=12,
    exam=_PACKAGE,
    unit="discs",
    moves_left_name="empty squares",
    moves_left_column="empties",
    in_endgame="from {} empty squares down",
    before_endgame="before {} empty squares",
    solved_note="The last {} squares are solved.",
    judged_note="Only the last {} empty squares were judged.",
    unsolvable_advice=(
        "this early, estimate with sparring.evaluate, or play the agent expert or master"
    ),
)


def _board(rows: int, columns: int, exam: str | None = None, **changes: Any) -> GameSpec:
    return dataclasses.replace(
        _REVERSEGAM,
        name=f"reversegam-{rows}x{columns}",
        gymnasium_name=f"Reversegam{rows}x{columns}",
        aliases=tuple(f"{alias}-{rows}x{columns}" for alias in _REVERSEGAM.aliases),
        short_name=f"{rows}x{columns}",
        fixed={"rows": rows, "columns": columns},
        is_in_default_bench=False,
        baselines=_BOOK,
        balanced=None,
        exam=exam,
        **changes,
    )


SPECS = (
    _REVERSEGAM,
    _board(
        6,
        6,
        exam=_PACKAGE,
        stronger=(
            _MCTS,
            "search:depth=1,epsilon=0.2",
            *(f"search:depth={depth}" for depth in (1, 2, 4, 7, 9, 12)),
            "optimal",
        ),
    ),
    _board(
        4, 6, stronger=(_MCTS, "optimal"), ladder_opening=4, varied_opening=4, graded_moves_left=20
    ),
    _board(
        4, 4, stronger=(_MCTS, "optimal"), ladder_opening=2, varied_opening=4, graded_moves_left=20
    ),
)
