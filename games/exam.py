"""The exams: fixed positions of a large game, with the exact value of every move.

A line is a transcript, and then its moves' values in a comment. A shipped exam never changes, so
that grades can be compared. A better one gets the next version.
"""

import functools
import re
from importlib import resources
from typing import NamedTuple

import numpy as np

from sparring.games.arrays import Ints, Positions
from sparring.games.game import Game
from sparring.games.histories import Histories
from sparring.games.openings import ListedOpenings
from sparring.games.records import replay
from sparring.games.records.record import GameRecord

VERSION = 1
_VALUE = re.compile(r"(\w+):([+-]\d+)")


class Exam(NamedTuple):
    positions: Positions
    histories: Histories
    scores: Ints  # Each action's value, as `Solver.scores` gives it.
    version: int = VERSION


def read(game: Game, text: str) -> Exam:
    notation = game.notation
    questions = [line.partition(" # ") for line in text.splitlines() if line[:1] != "#"]
    drafts = [notation.scan(moves) for moves, _, _ in questions]
    checked = replay.check(notation, drafts, range(len(drafts)))
    records = [each for each in checked if isinstance(each, GameRecord)]
    scores = np.full((len(records), game.action_count), -game.rules.max_margin)
    for row, (_, _, values) in zip(scores, questions, strict=True):
        moves, margins = zip(*_VALUE.findall(values), strict=True)
        row[notation.read_actions(moves)] = list(map(int, margins))
    opened = ListedOpenings(notation, records).all
    return Exam(opened.positions, opened.histories(), scores)


@functools.cache
def shipped_exam(game: Game) -> Exam:
    assert game.spec.exam
    file = resources.files(game.spec.exam) / f"exam-{VERSION}-{game.name}.txt"
    return read(game, file.read_text("ascii"))
