"""Games in which a player may move again, against OpenSpiel and a plain minimax over its states."""

import base64
import json
import pickle
import re
import threading
import zlib

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test

import sparring
from dots import Batched, Compiled, dots
from helpers import ROOT, blank, first_legal, sample_actions

pytestmark = pytest.mark.extras

KALAH = f"{ROOT}/examples/kalah.py:kalah"


@pytest.fixture(params=[Compiled, Batched])
def game(request):
    return dots(request.param)


def load_peer(*arguments):
    return pytest.importorskip("pyspiel").load_game(*arguments)


def peer_after(actions, rows=2, columns=2):
    options = {"num_rows": rows, "num_cols": columns, "utility_margin": True}
    state = load_peer("dots_and_boxes", options).new_initial_state()
    for action in actions:
        state.apply_action(action)
    return state


def movers_of(actions):
    return [peer_after(actions[:ply]).current_player() for ply in range(len(actions))]


def minimax(state, margin=lambda state: state.returns()[0], known={}):  # noqa: B006
    """The first player's final margin."""
    if state.is_terminal():
        return margin(state)
    name = str(state).partition("Move number")[0], state.current_player()
    if name not in known:
        values = [minimax(state.child(action), margin) for action in state.legal_actions()]
        known[name] = min(values) if state.current_player() else max(values)
    return known[name]


def true_action_values(actions):
    state, values = peer_after(actions), np.full(12, np.nan)
    for action in state.legal_actions():
        values[action] = minimax(state.child(action)) * (1 - 2 * state.current_player())
    return values


def some_lines(count=100):
    rng = np.random.default_rng(0)
    return [rng.permutation(12)[: rng.integers(2, 12)].tolist() for _ in range(count)]


def kalah_margin(state):
    pits = state.observation_tensor(0)
    return sum(pits[1:8]) - sum(pits[8:14]) - pits[0]


def kalah_peer_after(actions):
    state = load_peer("mancala").new_initial_state()
    for action in actions:
        state.apply_action(action + 1 + 7 * state.current_player())
    return state


@pytest.mark.parametrize("kind", [Compiled, Batched])
def test_dots_and_boxes_is_open_spiels_move_for_move(kind):
    game, rng = dots(kind, rows=3, columns=2), np.random.default_rng(0)
    state, peers = game.init(200), [peer_after([], 3, 2) for _ in range(200)]
    for _ in range(17):
        assert state.current_player.tolist() == [peer.current_player() for peer in peers]
        assert state.legal_action_mask.tolist() == [peer.legal_actions_mask() for peer in peers]
        assert not state.rewards.any()
        actions = sample_actions(state.legal_action_mask, rng)
        state, peers = (
            game.step(state, actions),
            [it.child(a) for it, a in zip(peers, actions, strict=True)],
        )
    assert state.terminated.all()
    assert state.rewards.tolist() == np.sign([peer.returns() for peer in peers]).tolist()


def test_kalah_is_open_spiels_move_for_move():
    game = sparring.make_game(KALAH)
    for record in sparring.play_games(game, "random", "random", games=300):
        state, peer = game.init(), kalah_peer_after([])
        for action in record.actions:
            mover = peer.current_player()
            assert state.current_player == mover
            legal = np.flatnonzero(state.legal_action_mask) + 1 + 7 * mover
            assert legal.tolist() == sorted(peer.legal_actions())
            pits = np.roll(peer.observation_tensor(0)[:14], -1 - 7 * mover)
            assert state.observation.ravel().tolist() == pits.tolist()
            state, peer = game.step(state, [action]), peer.child(action + 1 + 7 * mover)
        assert state.terminated.all()
        assert peer.is_terminal()
        assert state.rewards[0].tolist() == peer.returns()
        assert record.winner == {1: 0, 0: None, -1: 1}[peer.returns()[0]]


def test_every_value_of_dots_and_boxes_is_the_plain_minimaxs(game):
    lines = some_lines()
    found = sparring.evaluate(game, game.parse(lines)).action_values
    np.testing.assert_array_equal(found, list(map(true_action_values, lines)))


def test_values_of_kalah_are_the_plain_minimaxs():
    game = sparring.make_game(KALAH)
    for line in sparring.sample_positions(game, 60, empties=(6, 10)).histories:
        peer = kalah_peer_after(line)
        expected = minimax(peer, kalah_margin) * (1 - 2 * peer.current_player())
        assert sparring.solve(game, line).value == expected


def test_the_principal_line_reaches_the_value(game):
    for line in some_lines(20):
        solution = sparring.solve(game, line)
        end = peer_after([*line, *map(int, solution.line)])
        assert end.returns()[peer_after(line).current_player()] == solution.value
        values = true_action_values(line)
        assert solution.best_actions == tuple(np.flatnonzero(values == np.nanmax(values)))


def test_both_kinds_of_rules_play_the_same_games():
    for agent in ("random", "mcts:simulations=30", "optimal"):
        compiled, batched = (
            list(sparring.play_games(dots(kind), agent, "random", games=40, opening_moves=2))
            for kind in (Compiled, Batched)
        )
        assert compiled == batched


def test_each_agent_is_asked_only_on_its_own_turns_and_no_pass_is_recorded(game):
    def last_legal(observation, mask):
        return np.flatnonzero(mask)[-1]

    for record in sparring.play_games(game, first_legal, last_legal, games=20, opening_moves=4):
        assert sorted(record.actions) == list(range(12))
        for ply, mover in list(enumerate(movers_of(record.actions)))[4:]:
            choose = min if record.players[mover] == "first_legal" else max
            assert record.actions[ply] == choose(record.actions[ply:])
        assert record.winner == {1: 0, 0: None, -1: 1}[np.sign(minimax(peer_after(record.actions)))]


def test_searches_keep_the_result_near_the_end(game):
    lines = [line for line in some_lines(300) if len(line) >= 8]
    values, state = np.sign(list(map(true_action_values, lines))), game.parse(lines)
    best, rows = np.nanmax(values, axis=1), np.arange(len(lines))
    assert (np.nanmin(values, axis=1) < best).sum() > 20
    for method in ("gumbel", "puct"):
        found = sparring.TreeSearch(blank, 400, method=method).run(game, state)
        assert (values[rows, found.action] == best).all()
        forced = np.array(list(map(len, lines))) >= 10  # After these moves, no choice is left.
        np.testing.assert_allclose(found.action_values[forced], values[forced], atol=0.4)
    actions = sparring.make_policy(game, "mcts")(state.observation)
    assert (values[rows, actions] == best).all()


def test_a_table_learns_to_keep_every_result():
    game = dots(Compiled, rows=1, columns=3)
    grade = sparring.grade(game, sparring.train(game, games=100_000, exploration=1))
    assert grade.decisive > 100
    assert grade.optimal_rate == 1


def test_alphazeros_targets_are_for_the_side_to_move(game):
    pytest.importorskip("torch")
    from sparring.agents.learning.alphazero.algorithm import Settings, playing

    settings = Settings(trace_decay=1, random_moves=0)
    search, rng = sparring.TreeSearch(blank, 4), np.random.default_rng(0)
    for _ in range(10):
        samples = playing._play(game, search, None, settings, 1, rng, threading.Event())
        drawn = np.diff(samples.observations[:, :12], axis=0, append=1).argmax(axis=1).tolist()
        returns = np.sign(peer_after(drawn).returns())
        assert samples.values.tolist() == returns[movers_of(drawn)].tolist()


def test_a_saved_network_reads_negative_observations():
    torch = pytest.importorskip("torch")
    from sparring.agents.learning.alphazero.algorithm import Network
    from sparring.agents.learning.alphazero.perceptron import Perceptron

    game, network = dots(Compiled), Network(13, 12, 16, 1)
    for weights in network.parameters():
        torch.nn.init.normal_(weights, std=0.2)
    state = game.parse(some_lines())
    assert state.observation.min() < 0
    given = state.observation, state.legal_action_mask
    arrays = {name: each.numpy() for name, each in network.state_dict().items()}
    expected = network(*map(torch.tensor, given))[1].detach()
    np.testing.assert_allclose(Perceptron(game, arrays)(*given)[1], expected, atol=1e-5)


@pytest.mark.parametrize("opponent", ["random", "self"])
@pytest.mark.parametrize("opening_moves", [0, 7])
def test_an_episode_follows_the_turns(game, opponent, opening_moves):
    told = []

    def remembering(observation, mask, history, rng):
        told.append((history, mask.copy()))
        return rng.choice(np.flatnonzero(mask))

    env = gymnasium.make(
        "sparring/Dots-v0",
        opponent=remembering if opponent == "random" else opponent,
        opening_moves=opening_moves,
        teacher_depth=1,
        reward="margin",
    )
    rng = np.random.default_rng(0)
    for seed in range(30):
        (_, info), over = env.reset(seed=seed), False
        seat = info["player"]
        while not over:
            (history,) = env.game_state.histories
            mover, values = peer_after(history).current_player(), true_action_values(history)
            assert info["player"] == mover == (mover if opponent == "self" else seat)
            np.testing.assert_array_equal(info["action_values"], values)
            action = sample_actions(info["action_mask"], rng)
            observation, reward, over, _, info = env.step(action)
            assert info["regret"] == np.nanmax(values) - values[action]
            assert observation in env.observation_space
        margin = observation[-1] * (1 if info["player"] == mover else -1)
        assert info["margin"] == margin == 4 * reward
        assert env.game_state.rewards[0, mover] == np.sign(margin)
        assert opponent == "self" or info["player"] == seat
    assert all(peer_after(history).legal_actions_mask() == mask.tolist() for history, mask in told)
    assert bool(told) == (opponent == "random")


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("keywords", [{}, {"opening_moves": 8}, {"empties": (2, 6)}])
def test_the_vector_environment_is_many_single_ones_and_survives_a_pickle(game, mode, keywords):
    ours = gymnasium.make_vec("sparring/Dots-v0", 16, autoreset_mode=mode, **keywords)
    singles = gymnasium.make_vec(
        "sparring/Dots-v0", 16, "sync", {"autoreset_mode": mode}, **keywords
    )
    rng, infos = np.random.default_rng(0), ours.reset(seed=3)[1]
    singles.reset(seed=3)
    for _ in range(40):
        actions, ours = sample_actions(infos["action_mask"], rng), pickle.loads(pickle.dumps(ours))
        *stepped, infos = ours.step(actions)
        np.testing.assert_equal(stepped, singles.step(actions)[:4])
        assert ours.game_state.histories == [env.game_state.histories[0] for env in singles.envs]


def test_pettingzoo_selects_the_same_player_again(game):
    env, rng = sparring.make_aec(game), np.random.default_rng(0)
    for _ in range(30):
        env.reset()
        peer = peer_after([])
        while not peer.is_terminal():
            assert env.agent_selection == f"player_{peer.current_player()}"
            action = sample_actions(env.last()[0]["action_mask"], rng)
            env.step(action)
            peer.apply_action(action)
        assert list(env.rewards.values()) == np.sign(peer.returns()).tolist()
        assert env.game_state.rewards[0].tolist() == np.sign(peer.returns()).tolist()


@pytest.mark.filterwarnings("ignore")
def test_the_libraries_own_checks_pass():
    game = sparring.make_game(KALAH)
    check_env(gymnasium.make("sparring/Kalah-v0"))
    api_test(sparring.make_aec(game), 300)
    sparring.check_game(game)


def test_records_are_saved_reviewed_and_labelled_by_their_true_movers(game, tmp_path):
    games = sparring.play_games(game, "optimal", "random", games=20)
    games.save(tmp_path / "games.txt")
    assert sparring.read_games(game, tmp_path / "games.txt") == games
    movers, arrays = [movers_of(each.actions) for each in games], games.arrays(teacher_depth=1)
    assert arrays.players.tolist() == np.ravel(movers).tolist()
    results = [
        np.sign(peer_after(it.actions).returns())[m] for it, m in zip(games, movers, strict=True)
    ]
    assert arrays.outcomes.tolist() == np.ravel(results).tolist()

    review = sparring.review(game, games)
    assert [list(each.movers) for each in review.games] == movers
    assert [(each.player, each.discs_lost > 0) for each in review.players] == [
        ("optimal", False),
        ("random", True),
    ]
    for reviewed, record in zip(review.games, games, strict=True):
        assert reviewed.values == tuple(minimax(peer_after(record.actions[:n])) for n in range(12))


def test_the_page_knows_a_resignation_after_ones_own_move(game, tmp_path):
    actions = (0, 2, 6, 7)  # The second player completes a box, and then gives up.
    resigned = sparring.GameRecord(actions=(*actions, -2), forfeit=True)
    (tmp_path / "review.json").write_text(json.dumps(sparring.review(game, [resigned]).to_dict()))
    sparring.load_result(tmp_path / "review.json").save(tmp_path / "review.html")
    (packed,) = re.findall(r'"packed": ?"([^"]+)"', (tmp_path / "review.html").read_text("utf-8"))
    shown = json.loads(zlib.decompress(base64.b64decode(json.loads(f'"{packed}"'))))
    assert (shown["movers"][:5], shown["forfeit"]) == ([0, 1, 0, 1, 1], "resigns")


def test_the_best_response_is_the_best_of_all_games_against_the_agent(game):
    def best(state, seat):
        if state.is_terminal():
            return state.returns()[seat]
        actions = state.legal_actions()[: None if state.current_player() == seat else 1]
        return max(best(state.child(action), seat) for action in actions)

    small = sparring.make_game(game, rows=1, columns=3)
    found = sparring.exploit(small, first_legal, seconds=60)
    assert found.exact
    assert list(found.margins) == [best(peer_after([], 1, 3), seat) for seat in (0, 1)]


def test_the_terminal_names_the_true_mover_and_numbers_every_move(cli):
    printed = cli("watch", KALAH, "random", "random", "--delay", 0, "--record", "game.txt")
    (record,) = sparring.read_games(KALAH, "game.txt")
    lines = re.findall(r"(?m)^(\d+)\. .*\((South|North)\)", printed)
    movers = [kalah_peer_after(record.actions[:n]).current_player() for n in range(len(lines))]
    assert lines == [(str(n), ("South", "North")[mover]) for n, mover in enumerate(movers, 1)]
    assert len(lines) == len(record.actions)
    assert 0 in np.diff(movers)
