"""A user's game gets everything, through public names alone."""

import io
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test

import sparring
from graphs import graph_game
from helpers import GAMES, ROOT, first_legal, make_pettingzoo
from noughts import Noughts
from sparring.games import game as making
from sparring.games import registry
from sparring.games.spec import GameSpec

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FOUR = f"{ROOT}/examples/connect_four.py:connect-four"


@pytest.fixture(autouse=True)
def registered():
    sparring.register_game("noughts", Noughts)


def test_a_users_game_has_working_environments():
    api_test(make_pettingzoo("aec", "noughts"))
    check_env(gymnasium.make("sparring/Noughts-v0"))
    envs = gymnasium.make_vec("sparring/Noughts-v0", 4, opening_moves=2)
    envs.reset(seed=0)
    ended = [envs.step(envs.action_masks().argmax(axis=1))[2] for _ in range(5)]
    assert np.any(ended, axis=0).all()


def test_random_play_wins_at_the_known_rate():
    first = sparring.match("noughts", "random", "random", games=20_000).first
    assert first.win_rate == pytest.approx(737 / 1260, abs=0.015)


def test_a_users_game_is_solved():
    assert sparring.solve("noughts").value == 0
    assert sparring.solve("noughts", [0, 1]).best_actions == (3, 4, 6)
    assert sparring.match("noughts", "optimal", "random").losses == 0


def test_a_users_game_is_learned_and_graded():
    trained = sparring.train("noughts", games=20_000)
    grade = sparring.grade("noughts", trained)
    assert grade.positions == 4520
    assert grade.optimal_rate > 0.95 > 0.5 > grade.random_rate
    assert [each.perfect for each in grade.exploits] == [0, 0]
    game = sparring.make_game("noughts")
    assert trained(game.parse(["0 3 1 4"]).observation[0]) == 2


def test_each_position_has_its_own_row_of_the_table():
    assert len(sparring.train("noughts", games=1).agent.arrays()["codes"]) == 5478


def test_workers_and_pickles_need_no_registration():
    class Local(Noughts): ...

    sparring.register_game("local", Local)
    alone = sparring.match("local", first_legal, "random", games=200)
    assert sparring.match("local", first_legal, "random", games=200, workers=2) == alone
    env = gymnasium.make("sparring/Noughts-v0", seat="second")
    seen = env.reset(seed=0)[0]
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer).action_masks().tolist())"
    shown = subprocess.check_output(
        [sys.executable, "-c", script], input=pickle.dumps(env), cwd=ROOT / "tests/support"
    )
    assert shown.decode().strip() == str((seen.sum(axis=0) == 0).tolist())


def test_the_commands_run_a_game_from_a_file_without_othellos_words(cli, monkeypatch):
    small = f"{FOUR}:rows=4,columns=4"
    shown = cli("solve", small, "1 2 1 2 1") + cli(
        "match", FOUR, "random", "random", "--games", 20, "--record", "g.txt"
    )
    shown += cli("grade", FOUR, "random", "--games", 300, "--plot", "g.png")
    shown += cli("solve", FOUR, "--positions", "g.txt") + cli(
        "watch", FOUR, "random", "random", "--gif", "g.gif"
    )
    monkeypatch.setattr(sys, "stdin", io.StringIO("1\n2\n3\n4\n" * 5))
    shown += cli("play", small, "--seed", 0, "--opponent", "optimal")
    assert all(part in shown for part in ("Best moves: 1", "By moves left", "review of 1 game"))
    assert "disc" not in shown.lower()
    assert "(win)" not in shown


def test_a_large_game_is_not_taken_for_a_small_one():
    with pytest.raises(sparring.TimeLimitError):
        sparring.solve(FOUR, time_limit=0.05)
    with pytest.raises(sparring.SparringError, match="too large to solve"):
        sparring.solve(FOUR, memory_mb=1)
    with pytest.raises(sparring.SparringError, match="optimal does not play"):
        sparring.make_policy(FOUR, "optimal")


def test_four_by_four_connect_four_is_the_known_draw():
    game = sparring.make_game(FOUR, rows=4, columns=4)
    assert game.name == "connect-four:columns=4,rows=4"
    assert sparring.solve(game).value == 0


def test_positions_survive_text():
    game = sparring.make_game("noughts")
    state = game.parse(["4 0", [4, 0, 8]])
    assert game.format(state) == ["[2 0 0 0 1 0 0 0 0] 0", "[2 0 0 0 1 0 0 0 1] 1"]
    assert game.parse(game.format(state)) == state


@pytest.mark.parametrize("game", [*GAMES, "noughts", FOUR])
def test_sound_games_pass_the_check(game):
    assert sparring.check_game(game) is None


chance = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"action_count": None}, "action_count"),
        ({"start": lambda self: np.zeros(9)}, "start must return integers"),
        ({"legal_actions": lambda self, b, p: b[:, :8] == 0}, r"legal_actions.*shape \(1, 9\)"),
        ({"legal_actions": lambda self, b, p: b == 7}, "no legal action"),
        ({"play": lambda self, b, p, a: None}, "what play returns"),
        ({"play": lambda self, b, p, a: 1 / 0}, "play raised ZeroDivisionError"),
        ({"play": lambda self, b, p, a: b}, r"the position '\[0 0 0 0 0 0 0 0 0\] 0' can repeat"),
        ({"max_plies": 6}, "outlasts max_plies, 6"),
        ({"play": lambda self, b, p, a: b + np.int64(300)}, "does not fit int8"),
        ({"play": lambda self, b, p, a: chance.integers(0, 2, b.shape)}, "asked again"),
        ({"observe": lambda self, b, p: b == b[0]}, "observe gives another answer in a batch"),
        ({"is_over": lambda self, b, p: p == 0}, "true at the start"),
        ({"result": lambda self, b, p: 5 * Noughts.result(self, b, p)}, "max_margin"),
        ({"observe": lambda self, b, p: b / 2}, "integers from -128 to 127"),
        ({"observe": lambda self, b, p: b * np.int64(64)}, "integers from -128 to 127"),
        ({"observe": lambda self, b, p: b, "observation_range": (0, 1)}, "gave 2, outside 0 to 1"),
        ({"play": lambda self, b, p, a: (b, p + 2)}, "play must give the players as 0 or 1"),
        ({"observe": lambda self, b, p: b == 1}, "observe hides"),
        ({"from_observations": lambda self, o: o[:, 0]}, "does not undo observe"),
        ({"symmetries": lambda self, o, p: [(o[..., ::-1], p)]}, "symmetries"),
        ({"empties": lambda self, b: (b != 0).sum(axis=1) + 1}, "empties rises"),
        ({"action_name": lambda self, action: "go"}, "one word of its own"),
    ],
)
def test_the_check_says_what_a_broken_game_does_wrong(changes, cause):
    def register_and_check():
        sparring.register_game("broken", type("Broken", (Noughts,), changes))
        sparring.check_game("broken")

    with pytest.raises(sparring.SparringError, match=cause):
        register_and_check()


@pytest.mark.parametrize(
    ("name", "rules", "cause"),
    [
        ("othello", Noughts, "taken"),
        ("reversegam6x6", Noughts, "taken"),
        ("My Game", Noughts, "lower case"),
        ("mine", Noughts(), "subclass"),
        ("mine", sparring.Rules, "lacks the methods is_over, legal_actions"),
    ],
)
def test_bad_registrations_are_refused(name, rules, cause):
    with pytest.raises(sparring.SparringError, match=cause):
        sparring.register_game(name, rules)


def test_the_example_runs():
    shown = subprocess.check_output([sys.executable, ROOT / "examples/connect_four.py"], text=True)
    assert "vs optimal" in shown


def test_a_game_from_a_file_goes_to_workers(cli):
    for command in (["match", FOUR, "random", "random"], ["grade", FOUR, "random", "--empties", 8]):
        assert cli(*command, "--games", 400, "--workers", 2) == cli(*command, "--games", 400)


MISERE = """
import sparring
from noughts import Noughts

class Either(Noughts):
    def __init__(self, N=1, misere=False):
        self.sign = -1 if misere else 1

    def result(self, boards, players):
        return self.sign * super().result(boards, players)

sparring.register_game("either", Either)
"""


def test_options_may_be_booleans_or_have_capitals(tmp_path):
    (path := tmp_path / "a.py").write_text(MISERE)
    for word, reward in (("False", 1), ("true", -1)):
        game = sparring.make_game(f"{path}:either:N=2,misere={word}")
        assert game.step(game.parse([[0, 3, 1, 4]]), [2]).rewards[0, 0] == reward
    (games := sparring.play_games(game, "random", "random", games=2)).save(tmp_path / "games.txt")
    assert sparring.read_games(game, tmp_path / "games.txt") == games


def test_a_file_never_gets_another_files_game(tmp_path):
    for name in ("a.py", "b.py"):
        (tmp_path / name).write_text(MISERE)
        sparring.make_game(f"{tmp_path / name}:either")
    with pytest.raises(sparring.SparringError, match=r"now the game of .*b\.py"):
        sparring.make_game(f"{tmp_path}/a.py:either")


# From 0 and from 1 a player may hand the turn back, or go on to 2, from where the other one wins.
SHUFFLE = [[1, 2], [0, 2], [3, -1], [-1, -1]], [0, 0, 0, -1]


@pytest.mark.parametrize(
    "use",
    [
        sparring.check_game,
        sparring.solve,
        lambda game: sparring.grade(game, "random"),
        lambda game: sparring.evaluate(game, game.init()),
        lambda game: sparring.match(game, "optimal", "random"),
    ],
)
def test_a_position_that_repeats_is_named_as_the_cause(use):
    with pytest.raises(sparring.SparringError, match="can repeat, so a game need never end"):
        use(graph_game(*SHUFFLE))


def test_a_game_that_repeats_can_still_be_played_and_its_ending_solved():
    game = graph_game(*SHUFFLE, max_plies=40)
    assert len(game.rules.reachable) == 6
    assert sparring.match(game, "random", "random", games=100).games == 100
    assert sparring.match(game, sparring.train(game, games=100), "random", games=20).games == 20
    assert sparring.match(game, "mcts:simulations=400", "random", games=10).wins == 10
    assert sparring.solve(game, [1]).value == 1
    with pytest.raises(sparring.SparringError, match=r"max_plies, 40: .* a position can repeat"):
        sparring.match(game, first_legal, first_legal)


def test_a_search_may_look_further_than_a_game_that_repeats_may_last():
    game = graph_game([[1, 1], [0, 2], [-1, -1]], [0, 0, 1], max_plies=10)

    def even(observations, masks):
        return np.zeros(masks.shape), np.zeros(len(masks))

    assert sparring.TreeSearch(even, 400).run(game, game.parse(["0"])).action.tolist() == [0]


def test_the_check_finds_a_repeat_that_random_games_miss():
    """At each of 30 steps one move of two ends the game. The loop lies beyond them."""
    after = [[step + 1, 32] for step in range(31)] + [[30, 32], [-1, -1]]
    with pytest.raises(sparring.SparringError, match=r"the position '\[30\] 0' can repeat"):
        sparring.check_game(graph_game(after, [0] * 33))


def test_a_position_reached_by_ways_of_different_lengths_is_no_repeat():
    after = [[1, 3], [2, -1], [3, -1], [4, -1], [-1, -1]]
    assert sparring.check_game(graph_game(after, [1] * 5)) is None


def test_an_agent_that_loops_is_not_graded_as_perfect():
    """The solver proves every value here without meeting the loop."""
    with pytest.raises(sparring.SparringError, match="can repeat"):
        sparring.grade(graph_game([[1, 2], [0, -1], [-1, -1]], [0, 0, -1]), lambda seen, mask: 0)


def test_a_built_in_game_needs_only_its_rules_and_one_spec(monkeypatch):
    spec = GameSpec("noughts", "Noughts", Noughts)
    monkeypatch.setattr(making, "BUILT_IN", (*making.BUILT_IN, spec))
    registry.register(spec, spec.name)
    env = pickle.loads(pickle.dumps(gymnasium.make("sparring/Noughts-v0")))
    assert env.reset(seed=0)[0].shape == (2, 9)
    (match,) = sparring.bench("noughts", games=20).matches
    assert (match.agent, match.losses) == ("optimal", 0)
