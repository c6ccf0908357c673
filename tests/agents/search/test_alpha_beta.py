"""The solver of compiled rules, against plain backward induction."""

import signal
import threading

import gymnasium
import numpy as np
import pytest

import sparring
from helpers import ROOT, random_positions
from sparring.agents.search.alpha_beta import AlphaBeta
from sparring.agents.search.minimax import Minimax
from sparring.core.errors import TimeLimitError

HEX = f"{ROOT}/examples/hex.py:hex"
SIZE = 400


class Graph(sparring.CompiledRules):
    """Random moves to later nodes, some of which keep the turn, with hooks that know the values."""

    action_count, observation_shape = 4, (1,)

    def __init__(self, seed=0, margin=1, hooked=False):
        rng, self.max_margin = np.random.default_rng(seed), margin
        after = np.arange(SIZE)[:, None] + rng.integers(1, 25, (SIZE, 4))
        after[1:][(rng.random((SIZE - 1, 4)) < 0.2) | (rng.random((SIZE - 1, 1)) < 0.1)] = SIZE
        after[after >= SIZE], again = -1, rng.random((SIZE, 4)) < 0.3
        self.values, self.scores = rng.integers(-margin, margin + 1, SIZE), np.full((SIZE, 4), -1e9)
        for node in reversed(range(SIZE)):
            if (legal := after[node] >= 0).any():
                self.scores[node, legal] = (self.values[after[node]] * (2 * again[node] - 1))[legal]
                self.values[node] = self.scores[node].max()
        slack = rng.integers(0, margin + 1, (SIZE, 2)) + (0 if hooked else 2 * margin)
        ranks = rng.integers(-3, 3, (SIZE, 4))
        ranks[np.arange(SIZE), self.scores.argmax(axis=1)] %= 3
        known = self.values[:, None] + slack * [-1, 1]
        # So large an array is not compiled in, so all the graphs of one margin share their code.
        columns = np.column_stack([after, again, ranks * hooked, known, self.values])
        self.table = np.resize(columns, (5 * SIZE, 15))

    def start(self):
        return np.zeros(1, np.int16)

    def is_legal(self, board, player, action):
        return self.table[board[0], action] >= 0

    def play(self, board, player, action):
        node, board[0] = board[0], self.table[board[0], action]
        return player if self.table[node, 4 + action] else 1 - player

    def is_over(self, board, player):
        return self.table[board[0], :4].max() < 0

    def result(self, board, player):
        return self.table[board[0], 14]

    def observe(self, board, player, out):
        pass

    def bounds(self, board, player):
        return self.table[board[0], 12], self.table[board[0], 13]

    def priorities(self, board, player, out):
        for action in range(4):
            out[action] = self.table[board[0], 8 + action]


@pytest.mark.parametrize("hooked", [False, True])
@pytest.mark.parametrize("margin", [1, 5, 30_000])
def test_random_graphs_have_their_values_with_any_table(margin, hooked):
    sparring.register_game("graph", Graph)
    for seed in range(6):
        rules = sparring.make_game("graph", seed=seed, margin=margin, hooked=hooked).rules
        positions = rules.reachable
        nodes = rules.unpack(positions)[0][:, 0]
        expected = rules.own.values[nodes]
        assert len(set(expected)) > 1
        for solver in (AlphaBeta(rules, 1), Minimax(rules, 1)):
            assert solver.values(positions).tolist() == expected.tolist()
        late = nodes > SIZE - 100  # With a table of two entries, the earlier ones take too long.
        assert AlphaBeta(rules, 0).values(positions[late]).tolist() == expected[late].tolist()
        best = AlphaBeta(rules, 1).best_moves(positions, expected)
        assert np.array_equal(best, rules.own.scores[nodes] == expected[:, None])


def test_true_hooks_save_work():
    def nodes(hooked):
        game = sparring.make_game("graph", margin=5, hooked=hooked)
        return sparring.solve(game, detail="value").nodes

    sparring.register_game("graph", Graph)
    assert 0 < 2 * nodes(True) < nodes(False)


def test_a_proof_that_outgrows_the_table_only_takes_longer():
    game = sparring.make_game(HEX)
    positions = random_positions(game, 4, 8)
    small, large = AlphaBeta(game.rules, 1), AlphaBeta(game.rules, 256)
    assert small.values(positions).tolist() == large.values(positions).tolist()
    assert small.nodes > 10 * 2**20 / 40  # An entry takes 40 bytes.


def test_a_time_limit_stops_it_and_says_what_is_known():
    with pytest.raises(TimeLimitError, match=r"the value lies between -1 and \+1"):
        sparring.solve(f"{HEX}:size=9", time_limit=0.2)


def test_ctrl_c_stops_it():
    game, main = sparring.make_game(HEX, size=9), threading.get_ident()
    AlphaBeta(game.rules, 1).compile()
    threading.Timer(0.5, signal.pthread_kill, (main, signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        sparring.solve(game)


def test_a_teacher_that_would_never_answer_is_refused_and_a_later_one_works():
    sparring.make_game(HEX)
    with pytest.raises(
        sparring.SparringError, match="too large to solve from where these episodes"
    ):
        gymnasium.make("sparring/Hex-v0", size=9, teacher_depth=1)
    env = gymnasium.make("sparring/Hex-v0", teacher_depth=1, empties=(6, 10))
    assert env.reset(seed=0)[1]["exact"]


def test_rules_that_prune_every_move_are_refused():
    class Pruned(Graph):
        def priorities(self, board, player, out):
            out[:] = -1

    sparring.register_game("graph", Pruned)
    with pytest.raises(sparring.SparringError, match="priorities prunes every legal move"):
        sparring.solve("graph")
