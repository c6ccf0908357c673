"""The opening book of 6×6: a perfect move for each position that would take long to solve.

It has every position of the first plies, and beyond them every position that a player can meet who
keeps to it. A line is a position in OBF, which stands for its mirror images too.
"""

import functools
import re
from collections.abc import Iterable
from importlib import resources
from typing import TypeAlias

import numpy as np

from sparring.games.arrays import Positions
from sparring.games.reversegam.kernels import OTHER, OWN
from sparring.games.reversegam.notation import ReversegamNotation
from sparring.games.reversegam.rules import Bitboards, Reversegam

Book: TypeAlias = dict[tuple[int, int], int]
"""From the discs of the side to move and of the other, to a bitboard of perfect moves."""

RULES = Reversegam(6, 6)
NOTATION = ReversegamNotation(RULES)
_LINE = re.compile(r"([XO-]{36} [XO]); (\w\d):[+-]\d+;")


def read(text: str) -> Book:
    book, lines = Book(), _LINE.findall(text)
    if lines:
        positions = np.array([NOTATION.set_up(position) for position, _ in lines])
        moves = np.eye(RULES.action_count)[[NOTATION.read_action(move) for _, move in lines]]
        for boards, images in RULES.symmetric_copies(RULES.observe(positions).observations, moves):
            keys, bits = _keys(RULES.from_observations(boards)), RULES.pack(images[:, :-1] > 0)
            for key, bit in zip(keys, bits.tolist(), strict=True):
                book[key] = book.get(key, 0) | bit
    return book


@functools.cache
def shipped_book() -> Book:
    return read((resources.files(__package__) / "book-6x6.txt").read_text("ascii"))


def look_up(book: Book, positions: Positions) -> Bitboards:
    """Return each position's book moves as a bitboard, which is empty if the book has none."""
    return np.array([book.get(key, 0) for key in _keys(positions)], np.uint64)


def _keys(positions: Positions) -> Iterable[tuple[int, int]]:
    return zip(positions[:, OWN].tolist(), positions[:, OTHER].tolist(), strict=True)
