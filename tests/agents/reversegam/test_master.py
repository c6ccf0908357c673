"""The network, the selective search over it, and 6×6's book."""

import itertools

import make_book
import numpy as np
import pytest

import sparring
from helpers import keys, random_positions
from sparring import make_game
from sparring.agents.registry import find_agent
from sparring.agents.reversegam.engine import book
from sparring.agents.reversegam.engine.searcher import Searcher

GAME, SIX = make_game("reversegam"), make_game("reversegam-6x6")


def error(searcher, positions, depth=0):
    return abs(searcher.estimate(positions, depth) - searcher.values(positions)).mean()


@pytest.mark.parametrize("game", [GAME, SIX])
def test_the_network_predicts_the_margin_and_search_improves_on_it(game):
    positions, searcher = random_positions(game, 100, game.rules.cells - 18), Searcher(game.rules)
    assert error(searcher, positions, 8) < 0.8 * error(searcher, positions)
    assert error(searcher, positions) < 0.35 * abs(searcher.values(positions)).mean()


def test_masters_search_does_not_depend_on_what_came_before():
    positions = np.concatenate([random_positions(GAME, 4, plies) for plies in (10, 30, 42, 45)])
    budget, used = (10, 18, 14, True), Searcher(GAME.rules, 1)
    used.values(positions[-4:])
    backwards = np.array(used.deepen(positions[::-1].copy(), *budget), float)[:, ::-1]
    fresh = [Searcher(GAME.rules, 8).deepen(each, *budget) for each in positions[:, None]]
    assert np.array_equal(backwards, np.array(fresh, float)[..., 0].T)


@pytest.mark.parametrize("empties", [1, 2, 3, 7, 12, 13, 17])
def test_master_plays_the_endgame_perfectly(empties):
    positions, searcher = random_positions(GAME, 30, 60 - empties), Searcher(GAME.rules)
    actions = find_agent(GAME, "master").act(positions, keys(len(positions)))
    assert searcher.best_moves(positions, searcher.values(positions))[
        range(len(actions)), actions
    ].all()


def test_grandmasters_network_beats_masters():
    players = "grandmaster:depth=3", "master:depth=3"
    assert sparring.match(GAME, *players, games=1000, openings="balanced").score_interval.low > 0.5


def test_evaluate_takes_grandmasters_network():
    state = GAME.parse(["f5d6"])
    ours, usual = (sparring.evaluate(GAME, state, network=n) for n in ("grandmaster", None))
    assert 0 < np.nanmax(abs(ours.action_values - usual.action_values)) < 6


def test_the_book_is_whole():
    assert not list(make_book.missing(book.shipped_book()))
    assert len(list(itertools.islice(make_book.missing({}), 5))) == 5


def test_a_sample_of_the_book_is_solved_again():
    own, other = np.array(list(book.shipped_book()), np.uint64).T
    positions, searcher = SIX.rules.at(own, other), Searcher(SIX.rules)
    last = positions[SIX.rules.moves_left(positions) == make_book.BOOKED_FROM]
    sample = last[np.random.default_rng(0).choice(len(last), 8)]
    best = searcher.best_moves(sample, searcher.values(sample))
    assert best[SIX.rules.unpack(book.look_up(book.shipped_book(), sample))].all()
    rebuilt = book.read(make_book.solved_line(searcher, sample[:1]))
    assert best[:1][SIX.rules.unpack(book.look_up(rebuilt, sample[:1]))].all()


@pytest.mark.parametrize("opponent", ["random", "search:depth=6", "optimal"])
def test_optimal_gets_at_least_feinsteins_value(opponent):
    played = []
    sparring.match(SIX, "optimal", opponent, games=6, on_game=played.append)
    for each in played:
        lead = each.discs[0] - each.discs[1]
        lead += np.sign(lead) * (36 - sum(each.discs))
        assert lead >= -4 or each.players[0] != "optimal"
        assert lead <= -4 or each.players[1] != "optimal"


@pytest.mark.parametrize("game", [GAME, SIX])
def test_the_network_has_learned_the_opening_too(game):
    positions, searcher = random_positions(game, 200, 8), Searcher(game.rules)
    static, searched = (searcher.estimate(positions, depth) for depth in (0, 6))
    assert static.std() > max(4, 2 * (static - searched).std())


def test_a_decided_game_is_not_searched_deeply():
    positions, searcher = random_positions(GAME, 200, 34), Searcher(GAME.rules)
    won = positions[searcher.estimate(positions, 4) > 44][:2]
    nodes = []
    for depth in (8, 20):
        searcher = Searcher(GAME.rules, 1)  # What it has cached changes its work, not its values.
        searcher.deepen(won, depth, seeks_move=True)
        nodes.append(searcher.nodes)
    assert nodes[0] == nodes[1] > 0


def test_the_network_of_a_long_solve_leaves_no_trace_in_estimates():
    positions, searcher = random_positions(GAME, 3, 42), Searcher(GAME.rules)
    assert GAME.rules.moves_left(positions).max() >= 18
    searcher.values(positions)
    fresh = Searcher(GAME.rules).move_values(positions, 2)
    assert np.array_equal(searcher.move_values(positions, 2), fresh, equal_nan=True)
