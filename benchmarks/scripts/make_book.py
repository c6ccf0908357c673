"""Rebuild the opening book of 6×6.

    python benchmarks/scripts/make_book.py agents/reversegam/engine/book-6x6.txt

It adds the lines that the file lacks, so a run that was stopped goes on where it was.
"""

import argparse
import functools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sparring.agents.reversegam.engine.book import NOTATION, RULES, Book, look_up, read
from sparring.agents.reversegam.engine.searcher import Searcher
from sparring.games.arrays import OVER, Positions
from sparring.games.reversegam.kernels import MOVES

COMPLETE_FROM, BOOKED_FROM = 28, 24
"""Down to so many empty squares, the book has every position, and then those on its own lines."""


def missing(book: Book) -> Iterator[Positions]:
    """Yield the positions that the book lacks. Add each to the book before taking the next."""
    levels = [RULES.start()]
    while RULES.moves_left(levels[-1]).min() > COMPLETE_FROM:
        levels.append(_after(levels[-1], RULES.legal(levels[-1])))
    for level in reversed(levels):  # Each solution leaves work in the table for those above it.
        yield from _lacking(book, level)
    for level in levels[:2]:  # Black's first move, and White's.
        while len(level):
            yield from _lacking(book, level)
            moved = _after(level, RULES.unpack(look_up(book, level)))
            level = _after(moved, RULES.legal(moved))
            level = level[(RULES.moves_left(level) >= BOOKED_FROM) & (level[:, OVER] == 0)]


def _after(positions: Positions, moves: np.ndarray) -> Positions:
    return np.unique(RULES.successors(positions, moves)[2].positions, axis=0)


def _lacking(book: Book, positions: Positions) -> Iterator[Positions]:
    with_a_move = positions[positions[:, MOVES] != 0]
    return (position for position in with_a_move[:, None] if not look_up(book, position)[0])


def solved_line(searcher: Searcher, position: Positions) -> str:
    """Solve a position into a line of the book. It takes the first best move: ties cost more."""
    values = searcher.values(position)
    _, actions, step = RULES.successors(position, RULES.legal(position))
    for n in searcher.estimate(step.positions, 10).argsort(kind="stable"):
        if searcher.are_at_most(step.positions[n : n + 1], -values)[0]:
            break
    return f"{NOTATION.format(position[0])}; {NOTATION.action_name(actions[n])}:{values[0]:+};"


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
