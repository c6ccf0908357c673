import functools
import math
import tracemalloc

import numpy as np
import pytest

import sparring
from helpers import always_zero, any_legal, first_legal, plain_discs, plain_minimax, plain_moves
from sparring import make_game
from sparring.agents.registry import find_agent
from sparring.benchmarks.exploit import best_response
from sparring.benchmarks.grade import grading

SMALL = make_game("reversegam-4x4")


@pytest.mark.parametrize(
    "game", ["race-to-21", "race-to-21:goal=50,moves=2+3+7", "reversegam-4x4", "reversegam-4x6"]
)
def test_optimal_is_perfect_and_unexploitable(game):
    grade = sparring.grade(game, "optimal")
    assert (grade.optimal_rate, grade.mistakes) == (1, ())
    assert not grade.discs_lost
    assert [(each.forced, each.proven) for each in grade.exploits] == [
        (each.perfect, True) for each in grade.exploits
    ]
    assert "Unexploitable" in str(grade)


def test_always_adding_one_keeps_six_of_thirteen():
    grade = sparring.grade("race-to-21", always_zero)
    assert (grade.kept, grade.decisive, grade.optimal_rate, grade.random_rate) == (
        6,
        13,
        6 / 13,
        0.5,
    )
    assert [int(mistake.position) for mistake in grade.mistakes] == list(range(1, 20, 3))
    assert (grade.exploits[1].forced, grade.exploits[1].perfect) == (-1, 1)
    assert grade.assumed_deterministic


def test_an_illegal_move_is_a_mistake_even_where_the_move_is_forced():
    grade = sparring.grade("race-to-21", lambda observation, mask: 1)
    (illegal,) = [mistake for mistake in grade.mistakes if mistake.illegal]
    assert (illegal.position, illegal.score, grade.illegal, grade.kept) == ("20", -1, 1, 7)


def test_a_planted_mistake_is_caught_there_and_refuted():
    planted = SMALL.notation.parse("a2")
    seen = SMALL.rules.observe(planted[None]).observations[0]
    blunder = SMALL.notation.read_action(
        min((scores := sparring.solve(SMALL.name, "a2").scores), key=scores.get)
    )
    perfect = find_agent(SMALL, "optimal")

    @sparring.batched
    def nearly_perfect(observations, masks):
        best = perfect.action_probabilities(SMALL.rules.from_observations(observations)).argmax(
            axis=1
        )
        return np.where((observations == seen).all(axis=(1, 2, 3)), blunder, best)

    grade = sparring.grade(SMALL.name, nearly_perfect)
    (mistake,) = grade.mistakes
    assert (mistake.position, mistake.action, mistake.best_score) == (
        SMALL.notation.format(planted),
        blunder,
        10,
    )
    assert (grade.positions, grade.kept) == (56_621, grade.decisive - 1)
    assert grade.exploits[1].refutation.startswith("a2" + mistake.move)
    assert grade.exploits[1].forced == mistake.score < 0


def test_exploitability_agrees_with_a_plain_best_response():
    @functools.cache
    def worst(own, other, agents_turn):
        """The agent's margin when it plays its first legal move."""
        moves = list(plain_moves(SMALL, own, other).values())
        if not moves and not plain_moves(SMALL, other, own):
            return plain_minimax(SMALL, own, other) * (1 if agents_turn else -1)
        options = (moves[:1] if agents_turn else moves) or [(other, own)]
        return min(worst(*after, not agents_turn) for after in options)

    grade = sparring.grade(SMALL.name, first_legal, empties=3)
    for seat, exploit in enumerate(grade.exploits):
        assert exploit.forced == worst(*plain_discs(SMALL, SMALL.rules.start()[0]), seat == 0)
        end = sparring.solve(SMALL.name, exploit.refutation)
        assert end.value * (1 if end.mover == "XO"[seat] else -1) == exploit.forced


def test_exploitability_assumes_the_worst_of_an_agents_tied_moves():
    grade = sparring.grade("race-to-21", "optimal:epsilon=0.01")
    assert grade.optimal_rate == pytest.approx(0.995)
    assert (grade.exploits[1].forced, grade.assumed_deterministic) == (-1, False)


def test_a_policy_that_varies_gets_no_proof():
    chance = np.random.default_rng(0)

    def rarely(observation, mask):
        return (
            first_legal(observation, mask)
            if chance.random() > 0.02
            else any_legal(observation, mask, chance)
        )

    for policy in (any_legal, rarely):
        grade = sparring.grade("race-to-21", policy)
        assert (grade.varies, grade.exploits) == (True, ())
        assert "different moves in the same position" in str(grade)


def test_a_search_that_is_cut_off_is_no_proof(monkeypatch):
    monkeypatch.setattr(best_response, "MOST_WIDTH", 1)
    grade = sparring.grade("race-to-21", "optimal")
    # Nothing is worse than the loss that it has as the first player, so that needs no more search.
    assert [(each.forced, each.proven) for each in grade.exploits] == [(-1, True), (1, False)]
    assert "Unexploitable" not in str(grade)


def test_own_games_are_graded_by_empty_squares_with_an_interval():
    grade = sparring.grade("reversegam", "corner-best", games=150, empties=10)
    assert list(grade.by_empties) == list(range(10, 0, -1))
    assert (
        sum(level.decisive for level in grade.by_empties.values())
        == grade.decisive
        < grade.positions / 2
    )
    assert grade.interval.low < grade.optimal_rate < grade.interval.high
    assert grade.random_rate < grade.optimal_rate
    assert grade.discs_lost < grade.random_discs_lost
    assert math.isnan(grade.by_empties[1].optimal_rate)
    costs = [mistake.cost for mistake in grade.mistakes]
    assert costs == sorted(costs, reverse=True)
    solution = sparring.solve("reversegam", (worst := grade.mistakes[0]).position)
    assert (solution.best_moves, solution.scores[worst.move]) == (worst.best_moves, worst.score)


def test_all_of_a_four_by_six_game_is_graded():
    assert max(sparring.grade("reversegam-4x6", "random", games=5).by_empties) == 20


def test_repeats_of_one_game_claim_no_narrow_interval():
    grade = sparring.grade("reversegam-6x6", first_legal, games=100, opening_moves=0, empties=12)
    assert grade.interval.high - grade.interval.low > 0.7


def test_illegal_moves_before_the_graded_part_are_reported():
    grade = sparring.grade("reversegam", always_zero, games=10, empties=6)
    assert grade.early_illegal > 400
    assert grade.illegal > 50
    assert "illegal moves earlier" in str(grade)


def peak_bytes(game, **keywords):
    tracemalloc.start()
    sparring.grade(game, "random", **keywords)
    used = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return used


def test_a_grade_keeps_next_to_nothing_for_each_game(monkeypatch):
    monkeypatch.setattr(grading, "MOST_MISTAKES", 100)
    _, few, many = (peak_bytes("reversegam", games=n, empties=6) for n in (1, 1024, 4096))
    assert many - few < 100 * 3072


def test_a_race_with_many_moves_lists_only_its_last_choices(monkeypatch):
    monkeypatch.setattr(grading, "MOST_CHOICES", 1000)
    grade = sparring.grade(
        "race-to-21:goal=3000,moves=" + "+".join(map(str, range(1, 101))), "optimal"
    )
    assert (grade.positions, list(grade.choices)) == (3000, [str(n) for n in range(2990, 3000)])


def test_an_agent_is_charged_neither_for_a_random_opening_nor_for_a_files_moves(tmp_path):
    game, path = "reversegam-6x6", tmp_path / "games.txt"
    sparring.play_games(game, "random", "random", games=4, opening_moves=26).save(path)
    for source in ({"games": 4, "opening_moves": 26}, {"positions": path}):
        grade = sparring.grade(game, "search:depth=12", empties=10, **source)
        assert max(grade.by_empties) == 10  # Four of those moves were dealt.
        assert grade.random_discs_lost > 1
        assert (grade.discs_lost, grade.mistakes) == (0, ())
