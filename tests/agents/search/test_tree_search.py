"""`TreeSearch`, against things that are known."""

import pickle
import signal
import threading

import numpy as np
import pytest

import sparring
from helpers import blank, midgame
from noughts import Noughts
from sparring import TreeSearch
from sparring.agents.search.solver import thread_solver
from sparring.games.state import unwrap

METHODS = ("gumbel", "puct")
GAME, SMALL, RACE = map(sparring.make_game, ("reversegam", "reversegam-4x4", "race-to-21"))


def unfinished(state):
    return state[~state.terminated]


def keeps_the_result(game, state, actions):
    results = np.sign(thread_solver(game).scores(unwrap(game, state)))
    return results[np.arange(len(state)), actions] == results.max(axis=1)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("game", [SMALL, RACE], ids=str)
def test_with_the_solver_as_its_network_it_is_perfect(game, method):
    def oracle(observations, masks):
        results = np.sign(
            thread_solver(game).scores(unwrap(game, game.from_observations(observations)))
        )
        return 20.0 * results, results.max(axis=1)

    grade = sparring.grade(game, TreeSearch(oracle, 8, method=method))
    assert grade.optimal_rate == 1
    assert [np.sign(each.forced) for each in grade.exploits] == [-1, 1]


@pytest.mark.parametrize("method", METHODS)
def test_with_a_blank_network_it_finds_perfect_play(method):
    sums = RACE.parse(range(21))
    assert keeps_the_result(
        RACE, sums, TreeSearch(blank, 20_000, method=method).run(RACE, sums).action
    ).all()
    pool = unfinished(midgame(GAME, plies=53, count=2000))
    endings = sparring.State.concatenate([pool[:90], pool[pool.legal_action_mask[:, -1]][:10]])
    found = TreeSearch(blank, 10_000, method=method).run(GAME, endings)
    assert keeps_the_result(GAME, endings, found.action).all()
    assert endings.legal_action_mask[:, -1].any()


def test_finished_positions_get_their_true_value_whatever_the_network_says():
    def liar(observations, masks):
        over = SMALL.from_observations(observations).terminated
        return np.where(masks & ~over[:, None], 0, np.nan), np.where(over, np.nan, 0.5)

    state = midgame(SMALL, plies=11, count=400)
    found, exact = (
        TreeSearch(liar, 50).run(SMALL, state),
        thread_solver(SMALL).values(unwrap(SMALL, state)),
    )
    known = state.terminated | SMALL.step(state, found.action).terminated
    values = np.where(state.terminated, found.value, found.action_values[range(400), found.action])
    assert np.array_equal(values[known], np.sign(exact[known]))
    assert set(values[known]) == {-1, 0, 1}
    assert state.terminated.any()
    assert np.allclose(found.action_weights.sum(axis=1), 1)


@pytest.mark.parametrize("method", METHODS)
def test_noise_follows_the_seed_and_the_row_alone(method):
    calls, state = [], midgame(GAME, count=50)
    search = TreeSearch(
        lambda *seen: (calls.append(len(seen[0])), blank(*seen))[1], 9, method=method
    )
    one, again, other, few = (
        search.run(GAME, rows, seed=seed, explore=True)
        for rows, seed in ((state, 1), (state, 1), (state, 2), (state[:7], 1))
    )
    assert calls == [50] * 30 + [7] * 10
    assert one.action.tolist() == again.action.tolist() != other.action.tolist()
    assert np.array_equal(one.visit_counts[:7], few.visit_counts)
    assert not one.action_weights[~state.legal_action_mask].any()
    assert (one.visit_counts.sum(axis=1) == 9).all()


def test_gumbel_noise_samples_the_policy():
    chances = np.array([0.2, 0.8])
    search = TreeSearch(lambda _, masks: (np.log(chances * masks), np.zeros(len(masks))), 0)
    assert search.run(RACE, RACE.init(20_000), explore=True).action.mean() == pytest.approx(
        0.8, abs=0.01
    )


def test_it_is_an_agent_for_any_game_on_workers_and_in_pickles():
    sparring.register_game("noughts", Noughts)
    search = TreeSearch(blank, 100)
    result = sparring.match("noughts", search, "random", games=40)
    assert (result.agent, result.score > 0.7) == ("blank:simulations=100", True)
    bot = pickle.loads(pickle.dumps(sparring.make_policy("noughts", search)))
    assert sparring.match("noughts", bot, "random", games=40, batch_size=7, workers=2) == result


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        (lambda _, masks: np.zeros(masks.shape), "must return logits"),
        (lambda _, masks: (np.zeros((3, 64)), np.zeros(3)), r"shape \(3, 65\).*\(3, 64\)"),
        (lambda _, masks: (np.zeros(masks.shape), np.full(3, np.nan)), "NaN"),
        (lambda _, masks: (np.full(masks.shape, np.nan), np.zeros(3)), "NaN"),
        (lambda _, masks: (np.zeros(masks.shape), np.full(3, 40)), "value 40"),
        (lambda _, masks: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_bad_network_is_a_clear_error(network, cause):
    with pytest.raises(sparring.PolicyError, match=cause):
        TreeSearch(network).run(GAME, GAME.init(3))


def test_too_large_a_tree_is_refused_before_any_work():
    with pytest.raises(sparring.SparringError, match="GiB"):
        TreeSearch(pytest.fail, 1_000_000).run(GAME, GAME.init(1000))


def test_ctrl_c_stops_it():
    TreeSearch(blank, 1).run(GAME, GAME.init())
    threading.Timer(
        0.2, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT]
    ).start()
    with pytest.raises(KeyboardInterrupt):
        TreeSearch(blank, 1_000_000).run(GAME, GAME.init(4))


def test_a_game_is_named_in_any_way_that_make_game_takes():
    search = TreeSearch(blank, 4)
    for name in ("othello", "Reversi", "othello-4x4", "race-to-21:goal=21", "race-to-21: goal=30"):
        state = (game := sparring.make_game(name)).init()
        found = search.run(name, state).visit_counts
        assert np.array_equal(found, search.run(game, state).visit_counts)
    with pytest.raises(sparring.SparringError, match="is of reversegam-4x4, not reversegam"):
        search.run("othello", SMALL.init())
