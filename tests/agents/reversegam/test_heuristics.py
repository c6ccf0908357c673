import numpy as np
import pytest
from scipy import stats

import sparring
from helpers import board, keys, plain_discs, plain_moves, random_positions
from sparring import make_game
from sparring.agents.registry import find_agent
from sparring.agents.reversegam.heuristics import SQUARE_WEIGHTS

GAME = make_game("reversegam")

# a1 flips one disc and h1 two; a3 three; b5 and b7 four each; g3 one.
CORNERS, EDGE, INSIDE = "-OXXXOO-", "-OOOXO", "--OOOOX"
WITH_CORNERS = board(CORNERS, "", EDGE, "", INSIDE)
WITH_EDGES = board("", "", EDGE, "", INSIDE, "", INSIDE)
INSIDE_ONLY = board("", "", "----XO", "", INSIDE, "", INSIDE)


@pytest.mark.parametrize(
    ("name", "position", "moves"),
    [
        ("corner-best", WITH_CORNERS, "a1 h1"),
        ("corner-best", WITH_EDGES, "b5 b7"),
        ("corner-side-best", WITH_CORNERS, "a1 h1"),
        ("corner-side-best", WITH_EDGES, "a3"),
        ("corner-side-best", INSIDE_ONLY, "b5 b7"),
        ("worst", WITH_CORNERS, "a1 g3"),
        ("worst", WITH_EDGES, "g3"),
        ("weighted", WITH_CORNERS, "h1"),
        ("random", WITH_CORNERS, "a1 h1 a3 g3 b5"),
        ("corner-best", board("OX"), "pass"),
    ],
)
def test_choices_on_set_positions_with_even_ties(name, position, moves):
    actions = find_agent(GAME, name).act(
        GAME.notation.parse(position)[None].repeat(3000, axis=0), keys(3000)
    )
    played, counts = np.unique(actions, return_counts=True)
    assert " ".join(map(GAME.notation.action_name, played)) == moves
    assert len(counts) == 1 or stats.chisquare(counts).pvalue > 0.001


def test_weighted_maximises_own_weights_minus_the_others():
    weights = SQUARE_WEIGHTS.reshape(8, 8)
    assert weights[7].tolist() == [100, -25, 10, 5, 5, 10, -25, 100]
    positions = random_positions(GAME, 100, 35)
    for position, probabilities in zip(
        positions, find_agent(GAME, "weighted").action_probabilities(positions), strict=True
    ):
        sums = {
            action: sum(weights[s] for s in ours) - sum(weights[s] for s in theirs)
            for action, (theirs, ours) in plain_moves(GAME, *plain_discs(GAME, position)).items()
        }
        assert probabilities.nonzero()[0].tolist() == [
            a for a in sums if sums[a] == max(sums.values())
        ]


@pytest.mark.parametrize(
    ("opponent", "book", "measured"),
    [
        ("corner-best", (47.6, 50.8, 1.6), (48.0, 48.0, 3.9)),
        ("worst", (82.4, 16.4, 1.2), (83.5, 14.6, 1.9)),
        ("random", (78.0, 19.2, 2.8), (79.7, 17.7, 2.6)),
        ("corner-side-best", (60.8, 35.6, 3.6), (61.3, 36.3, 2.4)),
    ],
)
def test_corner_best_gets_the_published_results(opponent, book, measured):
    result = sparring.match("reversegam", "corner-best", opponent, games=100_000)
    shares = np.array([result.wins, result.losses, result.draws]) / result.games
    for percents, games in ((book, 250), (measured, 2_000_000)):
        error = np.sqrt(shares * (1 - shares) * (1 / games + 1 / result.games))
        assert (
            abs(shares - np.array(percents) / 100) < 3 * error + 0.0005
        ).all()  # Rounded to 0.1%.


def test_epsilon_is_the_chance_of_any_legal_move():
    agent = find_agent(GAME, "weighted:epsilon=0.25")
    positions = GAME.notation.parse(WITH_CORNERS)[None].repeat(20_000, axis=0)
    assert agent.action_probabilities(positions[:1])[0, [0, 7]] == pytest.approx([0.05, 0.8])
    shares = np.bincount(agent.act(positions, keys(20_000)), minlength=65) / 20_000
    assert shares == pytest.approx(agent.action_probabilities(positions[:1])[0], abs=0.01)
