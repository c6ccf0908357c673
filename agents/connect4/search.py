"""A search of Connect Four to a fixed depth, over a simple evaluation."""

from typing import Any, NamedTuple

import numpy as np

from sparring.core.interrupts import run_stoppably
from sparring.core.intrinsics import popcount, read_shared, signed
from sparring.core.jit import inline, kernel, subroutine
from sparring.games.arrays import Floats, Ints, Positions
from sparring.games.connect4 import rules
from sparring.games.custom.rules import BOARD

WIN = 1000
_THREAT, _OWN_ROW = 4, 8  # A threat's worth, and what is added in a row that its owner would get.
_BRIEF = 1 << 16  # Up to this `positions * 3**depth`, a search need not be stoppable.

_threats = inline(rules.threats)


class _Shape(NamedTuple):
    height: int
    columns: int
    bottom: int
    full: int
    answers: int
    inner: int  # The cells off the two outer columns on each side,
    middle: int  # and those of the middle one or two.


def move_values(own: rules.ConnectFour, positions: Positions, depth: int) -> Floats:
    """Value each action for the mover, `depth` moves ahead. An illegal one gets minus infinity."""

    def columns(first: int) -> int:
        return sum(own.column << own.height * n for n in range(first, own.columns - first))

    sizes = own.height, own.columns, own.bottom, own.full, own.answers
    shape, stop = _Shape(*sizes, columns(2), columns((own.columns - 1) // 2)), np.zeros(1, np.int64)
    values = np.full((len(positions), own.columns), -np.inf)
    if len(positions) * 3**depth <= _BRIEF:
        _value_moves(shape, stop, positions, depth, values)
    else:
        run_stoppably(lambda: _value_moves(shape, stop, positions, depth, values), stop)
    return values


@kernel
def _value_moves(shape: _Shape, stop: Ints, positions: Positions, depth: int, out: Floats) -> None:
    for i in range(len(positions)):
        own, taken = signed(positions[i, BOARD]), signed(positions[i, BOARD + 1])
        wins, widest = _threats(own, shape.height), np.int64(2 * WIN)
        for column in range(shape.columns):
            move = _move(shape, taken, column)
            if move & wins:
                out[i, column] = WIN + depth
            elif move and not read_shared(stop, 0):
                out[i, column] = -_negamax(
                    shape, own ^ taken, taken | move, depth - 1, -widest, widest
                )


@inline
def _move(shape: _Shape, taken: int, column: int) -> int:
    cells = (1 << shape.height - 1) - 1 << shape.height * column
    return (taken + shape.bottom) & cells


@subroutine
def _negamax(shape: _Shape, own: int, taken: int, depth: int, alpha: Any, beta: Any) -> Any:
    """Alpha-beta, from the middle outwards. A sooner win is worth more."""
    empty, playable = shape.full ^ taken, (taken + shape.bottom) & shape.full
    ours, theirs = _threats(own, shape.height) & empty, _threats(own ^ taken, shape.height) & empty
    if not empty:
        return 0
    if not depth:
        our_rows = shape.answers if popcount(empty) & 1 else ~shape.answers
        worth = _worth(shape, own, ours, our_rows)
        return worth - _worth(shape, own ^ taken, theirs, ~our_rows)
    if ours & playable:
        return WIN + depth
    if depth > 1 and theirs & playable:  # Any other move would lose at once.
        playable &= theirs
    for n in range(shape.columns):
        column = (shape.columns - 1) // 2 + ((n + 1) // 2 if n & 1 else -n // 2)
        move = _move(shape, taken, column) & playable
        if move:
            alpha = max(
                alpha, -_negamax(shape, own ^ taken, taken | move, depth - 1, -beta, -alpha)
            )
            if alpha >= beta:
                break
    return alpha


@inline
def _worth(shape: _Shape, discs: int, threats: int, own_rows: int) -> Any:
    """Count threats, and discs by how central they are."""
    central = popcount(discs & shape.inner) + popcount(discs & shape.middle)
    return central + _THREAT * popcount(threats) + _OWN_ROW * popcount(threats & own_rows)
