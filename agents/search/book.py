"""The opening book of 6×6: a perfect move for each position that would take long to solve.

    python -m sparring.agents.search.book agents/search/book-6x6.txt

It has every position of the first plies, and beyond them every position that a player can meet who
keeps to it. A line is a position in OBF, which stands for its mirror images too. The command adds
the lines that a file lacks, so a run that was stopped goes on where it was.
"""

import argparse
import functools
import re
from collections.abc import Iterable, Iterator
from importlib import resources
from pathlib import Path
from typing import TypeAlias

import numpy as np

from sparring.agents.search.searcher import Searcher
from sparring.envs.arrays import OVER, Positions
from sparring.envs.reversegam.kernels import MOVES, OTHER, OWN
from sparring.envs.reversegam.notation import ReversegamNotation
from sparring.envs.reversegam.rules import Bitboards, Reversegam

Book: TypeAlias = dict[tuple[int, int], int]
"""From the discs of the side to move and of the other, to a bitboard of perfect moves."""

COMPLETE_FROM, BOOKED_FROM = 28, 24
"""In empty squares."""

RULES = Reversegam(6, 6)
_NOTATION = ReversegamNotation(RULES)
_LINE = re.compile(r"([XO-]{36} [XO]); (\w\d):[+-]\d+;")


def read(text: str) -> Book:
    book, lines = Book(), _LINE.findall(text)
    if lines:
        positions = np.array([_NOTATION.set_up(position) for position, _ in lines])
        moves = np.eye(RULES.action_count)[[_NOTATION.read_action(move) for _, move in lines]]
        for boards, images in RULES.symmetric_copies(RULES.observe(positions).observations, moves):
            keys, bits = _keys(RULES.from_observations(boards)), RULES.pack(images[:, :-1] > 0)
            for key, bit in zip(keys, bits.tolist(), strict=True):
                book[key] = book.get(key, 0) | bit
    return book


@functools.cache
def shipped_book() -> Book:
    return read((resources.files(__package__) / "book-6x6.txt").read_text("ascii"))


def look_up(book: Book, positions: Positions) -> Bitboards:
    """Empty where the book has nothing."""
    return np.array([book.get(key, 0) for key in _keys(positions)], np.uint64)


def _keys(positions: Positions) -> Iterable[tuple[int, int]]:
    return zip(positions[:, OWN].tolist(), positions[:, OTHER].tolist(), strict=True)


def missing(book: Book) -> Iterator[Positions]:
    """The positions that it should have and has not. Add each to it before taking the next."""
    levels = [RULES.start()]
    while RULES.empties(levels[-1]).min() > COMPLETE_FROM:
        levels.append(_after(levels[-1], RULES.legal(levels[-1])))
    for level in reversed(levels):  # Each solution leaves work in the table for those above it.
        yield from _lacking(book, level)
    for level in levels[:2]:  # Black's first move, and White's.
        while len(level):
            yield from _lacking(book, level)
            moved = _after(level, RULES.unpack(look_up(book, level)))
            level = _after(moved, RULES.legal(moved))
            level = level[(RULES.empties(level) >= BOOKED_FROM) & (level[:, OVER] == 0)]


def _after(positions: Positions, moves: np.ndarray) -> Positions:
    return np.unique(RULES.successors(positions, moves)[2].positions, axis=0)


def _lacking(book: Book, positions: Positions) -> Iterator[Positions]:
    with_a_move = positions[positions[:, MOVES] != 0]
    return (position for position in with_a_move[:, None] if not look_up(book, position)[0])


def solved_line(searcher: Searcher, position: Positions) -> str:
    """Of equally good moves it takes the first that it tries, since proving ties costs more."""
    values = searcher.values(position)
    _, actions, step = RULES.successors(position, RULES.legal(position))
    for n in searcher.estimate(step.positions, 10).argsort(kind="stable"):
        if searcher.are_at_most(step.positions[n : n + 1], -values)[0]:
            break
    return f"{_NOTATION.format(position[0])}; {_NOTATION.action_name(actions[n])}:{values[0]:+};"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Build the opening book of 6×6.")
    parser.add_argument("out", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    with arguments.out.open("a+", encoding="ascii") as file:
        file.seek(0)
        book, searcher = read(file.read()), Searcher(RULES, 4096, arguments.threads)
        for position in missing(book):
            line = searcher.run(functools.partial(solved_line, searcher, position))
            print(line, file=file, flush=True)
            book |= read(line)
