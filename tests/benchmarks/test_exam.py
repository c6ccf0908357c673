import hashlib

import make_exam
import numpy as np
import pytest

import sparring
from helpers import first_legal_batched
from sparring import make_game
from sparring.agents.reversegam.engine.searcher import Searcher
from sparring.games.arrays import identities
from sparring.games.exam import read, shipped_exam

GAME, SIX = make_game("reversegam"), make_game("reversegam-6x6")


@pytest.mark.parametrize(
    ("game", "most", "digest"), [(GAME, 22, "924684fb"), (SIX, 26, "c8e117c9")]
)
def test_a_released_exam_never_changes(game, most, digest):
    positions, _, scores, _ = shipped_exam(game)
    assert len(set(identities(positions))) == len(positions) == 2000
    assert set(game.rules.moves_left(positions)) == set(range(7, most + 1))
    assert hashlib.sha256(positions.tobytes() + scores.tobytes()).hexdigest()[:8] == digest


@pytest.mark.parametrize(("game", "hardest"), [(GAME, 20), (SIX, 23)])
def test_a_sample_is_solved_again(game, hardest):
    positions, _, scores, _ = shipped_exam(game)
    empties, searcher = game.rules.moves_left(positions), Searcher(game.rules)
    rows = np.flatnonzero(empties <= hardest)[::-97]
    assert np.array_equal(searcher.scores(positions[rows]), scores[rows])
    assert searcher.values(positions[-1:]) == scores[-1].max()


def test_new_questions_can_be_set():
    histories = make_exam.questions(SIX, 8, 12)
    positions, known, scores, _ = read(
        SIX, "\n".join(make_exam.answered(SIX, h) for h in histories)
    )
    assert (list(known), set(SIX.rules.moves_left(positions))) == (histories, {8})
    assert np.array_equal(scores, Searcher(SIX.rules).scores(positions))


def test_every_agent_answers_the_same_questions_and_nothing_is_solved(monkeypatch):
    monkeypatch.delattr(Searcher, "_solve")
    asked = []

    def remembering(observation, mask, history):
        asked.append((history, observation.copy()))
        return mask.argmax()

    agents = ["random", "search:depth=2", first_legal_batched, remembering]
    chance, search, first, same = grades = [sparring.grade(GAME, a, exam=True) for a in agents]
    assert len({(each.positions, each.decisive, each.random_rate) for each in grades}) == 1
    assert chance.optimal_rate == pytest.approx(chance.random_rate)
    assert search.interval.low > first.interval.high
    assert first.mistakes == same.mistakes
    assert search.settings["exam"] == 1
    histories, observations = zip(*asked[::40], strict=True)
    assert np.array_equal(GAME.parse(histories).observation, observations)


def test_perfect_play_makes_no_mistake(cli):
    grade = sparring.grade(SIX, "optimal", exam=True, empties=14)
    assert (grade.optimal_rate, grade.discs_lost, max(grade.by_empties)) == (1, 0, 14)
    assert "2,000 positions: exam 1" in cli("grade", SIX, "random", "--exam")
    assert "has no exam" in cli("grade", "race-to-21", "random", "--exam", status=2)
    assert "does not apply" in cli("grade", SIX, "random", "--exam", "--games", 4, status=2)
