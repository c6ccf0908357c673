"""`CompiledRules`: what may be written in them, their errors, and their cache."""

import copy
import enum
import os
import pickle
import subprocess
import sys
import textwrap
from typing import NamedTuple

import gymnasium
import numba
import numpy as np
import pytest

import sparring
from helpers import ROOT, sample_actions

HEX = f"{ROOT}/examples/hex.py:hex"
SPIEL = f"{ROOT}/examples/wrap_open_spiel.py:open-spiel"


class Pile(sparring.CompiledRules):
    """Take one stone or two. Whoever takes the last wins."""

    action_count, observation_shape = 2, (8,)

    def start(self):
        return np.array([7, 0], np.int8)

    def is_legal(self, board, player, action):
        return board[0] > action

    def play(self, board, player, action):
        board[0] -= action + 1
        return 1 - player

    def is_over(self, board, player):
        return board[0] == 0

    def result(self, board, player):
        return -1

    def observe(self, board, player, out):
        out[board[0]] = 1


def pile(**changes):
    sparring.register_game("pile", type("Changed", (Pile,), changes))
    return sparring.make_game("pile")


@pytest.mark.extras
def test_hex_is_open_spiels_move_for_move():
    pyspiel = pytest.importorskip("pyspiel")
    game, peer_game = sparring.make_game(HEX), pyspiel.load_game("hex(board_size=5)")
    sparring.check_game(game)
    for record in sparring.play_games(game, "random", "random", games=200):
        state, peer = game.init(), peer_game.new_initial_state()
        for action in record.actions:
            assert not state.terminated[0]
            assert state.legal_action_mask[0].tolist() == peer.legal_actions_mask()
            state, peer = game.step(state, [action]), peer.child(action)
        assert state.rewards[0].tolist() == peer.returns()


def test_hex_on_four_by_four_is_won_on_the_short_diagonal_alone():
    assert sparring.solve(f"{HEX}:size=4").best_moves == ("d1", "c2", "b3", "a4")


@pytest.mark.parametrize(("name", "plies"), [(HEX, 5), ("race-to-21:goal=900", 0)])
def test_playouts_are_the_games_of_the_play_loop(name, plies):
    stepwise = sparring.make_policy(name, "random")
    stepwise.agent.moves_at_random = False
    quick, slow = (
        sparring.play_games(name, agent, "random", games=60, opening_moves=plies)
        for agent in ("random", stepwise)
    )
    assert quick == slow


# What may be written


class Side(enum.IntEnum):
    FIRST, SECOND = 0, 1


class Limits(NamedTuple):
    least: int
    most: int


TAKEN = np.array([[1], [2]])


def is_even(n):
    return True if n == 0 else is_odd(n - 1)


def is_odd(n):
    return False if n == 0 else is_even(n - 1)


@numba.njit
def twice(n, times=2):
    return times * n


class Ornate(Pile):
    """The same game, by every roundabout way."""

    limits, variant = Limits(1, 2), "normal"

    def __init__(self):
        self.table, self.unused = np.arange(100_000) % 3, {"not": "compiled"}

    @property
    def nothing(self):
        return 0.0

    @staticmethod
    def other(player):
        return Side.FIRST.value if player == Side.SECOND else Side.SECOND.value

    def is_legal(self, board, player, action):
        after = board.copy()
        after[0] -= TAKEN[action][0]
        return after.min() >= self.nothing and self.table[99_999 - 2 + action] >= self.limits.least

    def play(self, board, player, action):
        Pile.play(self, board, player, action)
        return self.other(player)

    def count(self, stones):
        return 0 if stones == 0 else 1 + self.count(stones - 1)

    def is_over(self, board, player):
        def stones():
            return self.count(board[0]) + self.count(0)

        return len([n for n in range(stones()) if is_even(twice(n))]) == 0

    def result(self, board, player):
        for sign in (1, -1):
            if (sign < 0) == (self.variant == "normal"):
                chosen = sign
        return chosen


def test_methods_may_use_functions_recursion_properties_and_a_parents_methods():
    sparring.register_game("ornate", Ornate)
    sparring.check_game("ornate")
    plain, ornate = (
        [each.actions for each in sparring.play_games(game, "optimal", "random", games=20)]
        for game in (pile(), "ornate")
    )
    assert plain == ornate


def counted(stones):
    while stones:
        yield stones
        stones -= 1


def test_a_helper_may_yield():
    def is_over(self, board, player):
        for _ in counted(board[0]):
            return False
        return True

    assert sparring.solve(pile(is_over=is_over)).scores == sparring.solve(pile()).scores


def test_bitboards_of_uint64_behave_as_in_numpy():
    def play(self, board, player, action):
        chosen, bits, length = 0, board[1] | 1, 0
        if action == 0:
            chosen = board[1]
        while bits > 0:
            bits, length = bits >> 1, length + 1
        board[2], board[3] = (board[1] | 1 << 9) >> 8, chosen
        board[4], board[5] = board[1] & (board[1] - 1), length + board[1].bit_count()
        board[6], board[0] = board[1] & 1 << 63 > 0, 0
        return 1 - player

    def start(self):
        return np.array([7, 2**63 + 1, 0, 0, 0, 0, 0], np.uint64)

    rules, expected = pile(start=start, play=play).rules, start(None)
    play(None, expected, 0, 0)
    after = rules.play(rules.start(), np.zeros(1, np.int64))
    assert rules.unpack(after)[0][0].tolist() == expected.tolist()


def test_a_copy_or_a_pickle_keeps_its_own_arrays():
    sparring.register_game("ornate", Ornate)
    rules = sparring.make_game("ornate").rules
    twins = copy.deepcopy(rules), pickle.loads(pickle.dumps(rules))
    del rules
    assert all(twin.legal(twin.start()).all() for twin in twins)


def test_the_space_holds_what_random_games_show_or_what_the_rules_declare():
    def counts(self, board, player, out):
        out[0] = board[0]

    def limits(**changes):
        space = sparring.make_aec(pile(**changes)).observation_space("player_0")["observation"]
        return space.low.min(), space.high.max()

    assert limits() == (0, 1)
    assert limits(observe=counts) == (0, 127)
    assert limits(observe=counts, observation_range=(-1, 7)) == (-1, 7)
    with pytest.raises(sparring.SparringError, match="uint8 cannot hold observations from -1 to 7"):
        gymnasium.make("sparring/Pile-v0", dtype="uint8")


def test_reports_use_the_games_own_words():
    kalah = f"{ROOT}/examples/kalah.py:kalah"
    report = str(sparring.grade(kalah, "random", games=10, empties=8))
    assert "at most 8 seeds in play" in report
    assert "points" in report
    games = sparring.play_games(kalah, "random", "random", games=2)
    assert "at most 12 seeds in play" in str(sparring.review(kalah, games))


# Errors


def untyped_global(self, board, player):
    return os.environ.get("A") is None


def generator(self, board, player):
    return all(each == 0 for each in board)


def scribbles(self, board, player, action):
    board[1] = 1
    return True


def forgets(self, board, player, action):
    board[0] -= 1


def sometimes_forgets(self, board, player):
    if board[1] == 0:
        return -1
    return None


def remembers(self, board, player, action):
    self.last = action
    return 1 - player


def lookup(board):
    return {0: "a", 1: 2}[board[0]] + board


LISTED = [0]


def flips(self, board, player, out):
    board *= -1


def flat(self, board, player):
    return board.flat[9] == 0


@pytest.mark.parametrize(
    ("changes", "function", "text", "cause"),
    [
        ({"is_over": untyped_global}, "untyped_global", "os.environ", "environ"),
        ({"is_over": generator}, "generator", "all(each", "generator"),
        ({"is_legal": scribbles}, "scribbles", "board[1] = 1", "read-only"),
        ({"play": forgets}, "forgets", "def forgets", "must return who moves next"),
        ({"result": sometimes_forgets}, "sometimes_forgets", "def some", "None on some paths"),
        ({"result": lambda self, b, p: -1.0}, "<lambda>", "-1.0", "an integer, not float64"),
        ({"observe": lambda self, b, p, out: b}, "<lambda>", "out: b", "nothing, and fill `out`"),
        ({"play": remembers}, "remembers", "self.last = action", "self cannot be changed"),
        ({"result": lambda self, b, p: self.prize}, "<lambda>", "self.prize", "no attribute prize"),
        ({"result": lambda self, b, p: self.d[0], "d": {0: 1}}, "<lambda>", "self.d[0]", "dict"),
        ({"is_over": lambda self, b, p: lookup(b)}, "lookup", "return {0:", ""),
        ({"observe": flips}, "flips", "def flips", "read-only"),
        (
            {"is_over": lambda self, b, p: b[0] in LISTED + LISTED},
            "<lambda>",
            "in LISTED",
            "is a list",
        ),
        ({"is_over": flat}, "flat", "board.flat[9]", "use reshape"),
        (
            {"result": lambda self, b, p: self.d[0][0], "d": [[1], []]},
            "<lambda>",
            "self.d",
            "self.d is a list",
        ),
        (
            {"result": lambda self, b, p: super().result(b, p)},
            "<lambda>",
            "super()",
            "Parent.method",
        ),
    ],
)
def test_code_that_cannot_be_compiled_gets_a_short_error_with_its_line(
    changes, function, text, cause
):
    with pytest.raises(sparring.SparringError) as refusal:
        pile(**changes)
    message = str(refusal.value)
    assert message.startswith(f"pile: cannot compile {function}, in line ")
    assert text in message.partition("test_compiled_rules.py: `")[2]
    assert cause in message.partition("The cause: ")[2]
    assert len(message) < 400
    assert "\n" not in message


def writes_beyond(self, board, player, action):
    board[0] -= action + 1
    board[2 if board[0] == 3 else 1] = 1
    return 1 - player


def observes_beyond(self, board, player, out):
    out[8 - board[0]] = 1


def writes_beyond_by_array(self, board, player, out):
    out[np.array([0, 8 - board[0]])] = 1


def overflows(self, board, player, action):
    board[0] -= 1
    board[1] += 50
    return 1 - player


def halves(self, board, player, out):
    out[:2] = board / 7


def objects(self, board, player):
    if board[0] == 2:
        raise ValueError("two")
    return board[0] == 0


def recurses(self, board, player):
    return board[0] == 0 if board[1] else self.is_over(board, player) and board[0] > 1


def spins(self, board, player):
    n = 0
    while n < board[0]:
        n *= 2
    return True


def unassigned(self, board, player):
    if player:
        outcome = -1
    return outcome


def adds_a_shorter(self, board, player, out):
    out += board


def takes_beyond(self, board, player):
    return np.take(board.reshape(1, 2), np.array([10**9]), axis=1).sum() == 1


def sorts_beyond(self, board, player):
    return sorted([0, 1], key=lambda n: TAKEN[n * 10**9, 0])[0] == 1


def prunes_the_second(self, board, player, out):
    out[1] = -1


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (
            {"play": writes_beyond},
            r"writes_beyond raised IndexError.*`board\[2 if.*board \[[45], 1\]",
        ),
        ({"observe": observes_beyond}, r"observes_beyond raised IndexError.*`out\[8 - board"),
        ({"observe": writes_beyond_by_array}, "IndexError"),
        ({"is_legal": lambda self, b, p, a: b[0] > a + b[a + 1]}, "IndexError"),
        ({"bounds": lambda self, b, p: (-1, 1 + b[b[0]])}, "IndexError"),
        ({"play": overflows}, r"does not fit an array of int8.*`board\[1\] \+= 50`"),
        ({"observe": halves}, r"halves raised OverflowError.*`out\[:2\] = board / 7`"),
        ({"result": lambda self, b, p: 1 // b[0]}, "ZeroDivisionError.*1 // b"),
        ({"is_over": recurses}, "recurses raised RecursionError"),
        ({"is_over": spins}, "spins raised RuntimeError: a loop went round"),
        ({"result": unassigned}, "outcome has no value yet.*`return outcome`"),
        ({"observe": adds_a_shorter}, "ValueError"),
        ({"is_over": takes_beyond}, "IndexError"),
        ({"is_over": sorts_beyond}, "IndexError"),
        ({"is_over": objects}, "objects raised ValueError: two, in line .*`raise ValueError"),
        ({"is_legal": lambda self, b, p, a: b[0] > 2}, "no legal action, yet is_over is false"),
        ({"play": lambda self, b, p, a: 2}, "play must return who moves next, 0 or 1"),
        ({"play": lambda self, b, p, a: p}, "can repeat"),
        ({"result": lambda self, b, p: 2}, "over max_margin"),
        ({"max_plies": 5}, "outlasts max_plies, 5"),
        ({"is_over": lambda self, board: True}, r"is_over must take \(self, board, player\)"),
        ({"observation_shape": None}, "observation_shape must be a tuple"),
        ({"observation_range": 3}, "observation_range is a pair"),
        ({"bounds": lambda self, b, p: (0, 1)}, "bounds leaves out the result of perfect play"),
        ({"priorities": prunes_the_second}, "priorities prunes every one of the best moves"),
    ],
)
def test_the_check_says_what_compiled_rules_do_wrong(changes, cause):
    with pytest.raises(sparring.SparringError, match=cause):
        sparring.check_game(pile(**changes))


@pytest.mark.parametrize(
    "use",
    [
        sparring.solve,
        lambda game: sparring.match(game, "random", "random"),
        lambda game: sparring.match(game, "mcts", "mcts", games=2),
    ],
)
def test_an_index_out_of_bounds_is_an_error_wherever_it_happens(use):
    with pytest.raises(sparring.SparringError, match="writes_beyond raised IndexError"):
        use(pile(play=writes_beyond))


# The cache

RULES = """
import sparring, scoring

class Pile(sparring.CompiledRules):
    action_count, observation_shape, max_margin = 1, (1,), 99
    def start(self): return [1]
    def is_legal(self, board, player, action): return True
    def play(self, board, player, action):
        board[0] = 0
        return 1 - player
    def is_over(self, board, player): return board[0] == 0
    def result(self, board, player): return -scoring.prize(board[0]) - self.extra(3) - BONUS
    def extra(self, n): return 0 if n == 0 else 1 + self.extra(n - 1)
    def observe(self, board, player, out): pass

BONUS = 0
sparring.register_game("pile", Pile)
"""
SCORING = """
import numpy as np
TABLE = np.array([10])
def prize(n): return 0 if n < 0 else inner(n) + TABLE[n]
def inner(n): return 1 if n == 0 else prize(n - 1)
"""
MARGIN = """
import numba.core.event, sparring
with numba.core.event.install_recorder("numba:compile") as compiled:
    game = sparring.make_game("rules.py:pile")
names = {each.data["dispatcher"].__name__ for _, each in compiled.buffer}
print(-sparring.solve(game, [0]).value, "result" in names)
"""


def run(script, folder):
    program = [sys.executable, "-B", "-c", textwrap.dedent(script)]
    return subprocess.check_output(program, cwd=folder, text=True).split()


def test_a_new_process_uses_the_cache_until_anything_that_the_rules_reach_is_edited(tmp_path):
    unseen = f"BONUS = 0 * {abs(hash(tmp_path))}; UNSEEN = {abs(hash(tmp_path)) % 2**60}"
    rules = RULES.replace("BONUS = 0", unseen).replace("- BONUS", "- BONUS * (UNSEEN > 0)")
    files = {"rules.py": rules, "scoring.py": SCORING}

    def after(name, old, new):
        files[name] = files[name].replace(old, new)
        for each, text in files.items():
            (tmp_path / each).write_text(text)
        return run(MARGIN, tmp_path)

    assert after("rules.py", "", "") == ["14", "True"]
    assert after("rules.py", "\nimport", "# A comment.\n\nimport") == ["14", "False"]
    assert after("scoring.py", "return 1 if", "return 2 if") == ["15", "True"]
    assert after("scoring.py", "[10]", "[20]") == ["25", "True"]
    assert after("rules.py", "BONUS = 0 *", "BONUS = 5 + 0 *") == ["30", "True"]
    assert after("rules.py", "else 1 +", "else 2 +") == ["33", "True"]


def test_cells_that_are_run_again_meet_no_stale_code_and_reach_workers(tmp_path):
    """A notebook's classes and functions live in `__main__`, and may have no source at all."""
    script = f"""
        import numpy as np, sparring
        cell = {RULES.replace(", scoring", "").replace("scoring.", "")!r}
        exec({SCORING!r})
        for edit in ("", "def inner(n): return 7", "TABLE[0] = 30", "prize = lambda n: -9"):
            exec(edit), exec(cell)
            print(sparring.solve("pile").value)
        for BONUS in (1, 2):  # The game is not even registered again.
            game = sparring.make_game("pile")
            print(sparring.evaluate(game, game.init()).action_values[0, 0])
        print(sparring.match("pile", lambda o, m: 0, "random", games=4, workers=2).first.score)
    """
    assert run(script, tmp_path) == ["14", "20", "40", "-6", "-5.0", "-4.0", "0.0"]


def test_workers_refuse_rules_that_differ_from_those_in_memory(tmp_path):
    (tmp_path / "rules.py").write_text(RULES), (tmp_path / "scoring.py").write_text(SCORING)
    script = """
        import rules, scoring, sparring
        scoring.TABLE[0] = 11
        try:
            sparring.match("pile", lambda o, m: 0, "random", games=4, workers=2)
        except sparring.SparringError as error:
            print(error)
    """
    assert "a worker found other rules for pile" in " ".join(run(script, tmp_path))


# OpenSpiel's games, through the example


@pytest.mark.parametrize("name", ["tic_tac_toe", "dots_and_boxes", "clobber(rows=3,columns=3)"])
@pytest.mark.extras
def test_a_wrapped_game_plays_as_it_does_in_open_spiel(name):
    pyspiel = pytest.importorskip("pyspiel")
    game, rng = sparring.make_game(SPIEL, name=name), np.random.default_rng(0)
    for _ in range(10):
        state, peer = game.init(), pyspiel.load_game(name).new_initial_state()
        while not peer.is_terminal():
            assert state.current_player == peer.current_player()
            (action,) = sample_actions(state.legal_action_mask, rng)
            state, peer = game.step(state, [action]), peer.child(action)
        assert state.rewards[0].tolist() == peer.returns()
    assert sparring.match(game, "mcts:simulations=30", "random", games=30).score > 0.6


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("kuhn_poker", "no chance, nothing hidden"),
        ("backgammon", "no chance"),
        ("matrix_rps", "turns"),
        ("chinese_checkers(players=3)", "two players"),
    ],
)
@pytest.mark.extras
def test_the_wrapper_refuses_a_game_that_does_not_fit(name, cause):
    pytest.importorskip("pyspiel")
    with pytest.raises(sparring.SparringError, match=f"does not fit: Sparring needs {cause}"):
        sparring.make_game(SPIEL, name=name)
