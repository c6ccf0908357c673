"""Connect Four: its rules against three other libraries, its solver, its book and its agents."""

import functools
import hashlib
import pickle

import gymnasium
import numpy as np
import pytest

import sparring
from helpers import ROOT, random_positions, sample_actions
from sparring.agents import connect4
from sparring.agents.connect4.search import WIN, move_values
from sparring.agents.registry import find_agent
from sparring.agents.search.alpha_beta import AlphaBeta
from sparring.agents.search.minimax import Minimax
from sparring.benchmarks.league import playing as league
from sparring.benchmarks.league import ratings
from sparring.games import registry
from sparring.games.arrays import identities
from sparring.games.connect4 import book
from sparring.games.connect4.rules import ConnectFour
from sparring.games.custom.compiled import JittedRules
from sparring.games.exam import shipped_exam
from sparring.games.state import unwrap

pyspiel = pytest.importorskip("pyspiel")

GAME = sparring.make_game("connect4")
DRAW = "547125662261271266215743771576315353334444"


class WithoutBook(ConnectFour):
    def __init__(self):
        super().__init__()
        self.book = book.EMPTY


@functools.cache
def some_games(game=GAME):
    """Games long and short, with wins in every direction."""
    agents = "random", "win-block", "search:depth=4,epsilon=0.05"
    return [each for it in agents for each in sparring.play_games(game, it, it, games=40)]


def states_along(game, actions):
    return game.parse([actions[:ply] for ply in range(len(actions) + 1)])


@pytest.mark.parametrize(("rows", "columns"), [(6, 7), (4, 4), (5, 5), (7, 8), (6, 9), (15, 4)])
def test_it_is_open_spiels_move_for_move(rows, columns):
    game = sparring.make_game("connect4", rows=rows, columns=columns)
    peer_game = pyspiel.load_game("connect_four", {"rows": rows, "columns": columns})
    for record in some_games(game):
        peer, along = peer_game.new_initial_state(), states_along(game, record.actions)
        for state, action in zip(along, record.actions, strict=False):
            assert state.current_player == peer.current_player()
            assert state.legal_action_mask[0].tolist() == peer.legal_actions_mask()
            peer.apply_action(action)
        assert game.format(along[-1]) == ["/".join(str(peer).upper().split())]
        assert peer.is_terminal()
        assert record.winner == {1: 0, 0: None, -1: 1}[peer.returns()[0]]


def test_its_pettingzoo_environment_is_connect_four_v3():
    pytest.importorskip("pygame")
    from pettingzoo.classic.connect_four import connect_four

    ours, theirs = sparring.make_aec(GAME), connect_four.env()
    for actions in [each.actions for each in some_games()] + [[int(c) - 1 for c in DRAW]]:
        ours.reset(), theirs.reset()
        for action in actions:
            assert ours.agent_selection == theirs.agent_selection
            for player in ours.agents:
                np.testing.assert_equal(ours.observe(player), theirs.observe(player))
            ours.step(action), theirs.step(action)
            assert (ours.rewards, ours.terminations) == (theirs.rewards, theirs.terminations)


def test_its_jax_environment_is_pgxs():
    jax, pgx = map(pytest.importorskip, ("jax", "pgx"))
    envs, keys = (
        (sparring.make_jax(GAME), pgx.make("connect_four")),
        jax.random.split(jax.random.key(0), 120),
    )
    steps = [jax.jit(jax.vmap(env.step)) for env in envs]
    ours, theirs = (jax.vmap(env.init)(keys) for env in envs)
    firsts = [np.array(state.current_player) for state in (ours, theirs)]
    for actions in np.array([[*each.actions, *[0] * 42][:42] for each in some_games()]).T:
        ours, theirs = (step(it, actions) for step, it in zip(steps, (ours, theirs), strict=True))
        for field in ("observation", "legal_action_mask", "terminated"):
            np.testing.assert_array_equal(getattr(ours, field), getattr(theirs, field))
        won = (
            it.rewards[np.arange(120), first]
            for it, first in zip((ours, theirs), firsts, strict=True)
        )
        np.testing.assert_array_equal(*won)


@pytest.mark.parametrize(
    "options", ["", ":rows=4,columns=4", ":rows=5,columns=6", ":rows=7,columns=8"]
)
def test_its_rules_and_hooks_pass_the_check(options):
    sparring.check_game(f"connect4{options}")


@pytest.mark.parametrize(
    ("options", "cause"),
    [("rows=3", "rows"), ("columns=10", "columns"), ("rows=8,columns=8", "the most rows are 7")],
)
def test_a_board_that_does_not_fit_is_refused(options, cause):
    with pytest.raises(sparring.SparringError, match=cause):
        sparring.make_game(f"connect4:{options}")


def test_a_win_scores_22_less_the_winners_discs():
    assert [sparring.solve(GAME, line).value for line in ("121212", "1212121", DRAW)] == [
        18,
        -18,
        0,
    ]


# Notation


@pytest.mark.parametrize(
    "text",
    [
        "4453",
        4453,
        "4 4 5 3",
        "4,4,5,3",
        "1. 4 4 2. 5 3",
        "4453 -2",
        "4453 2",
        "4453\t0 # A comment.",
        "......./......./......./......./...O.../..OXX..",
        "......./......./......./......./...o.../...x... 53",
        "-" * 31 + "O-----OXX--",
    ],
)
def test_a_position_reads_the_same_however_it_is_written(text):
    assert GAME.parse(text) == GAME.parse([[3, 3, 4, 2]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("4480", "'8' is not a column from 1 to 7"),
        ("4444444", "move 7: 4 .* is illegal"),
        ("..../..../..../.XO.", "6 rows of 7 marks"),
        ("......./......./......./......./...X.../O......", "no disc may float"),
        ("......./......./......./......./......./XX.....", "as many discs as O or one more"),
        ("......./......./......./......./OOO..../XXXX..O", "only the side that has just moved"),
    ],
)
def test_a_bad_position_says_what_is_wrong(text, cause):
    with pytest.raises(sparring.PositionError, match=cause):
        GAME.parse(text)


def test_the_prompt_never_changes():
    assert GAME.prompt(GAME.parse("4453")) == [
        "This is Connect Four, on an upright board of 6 rows and 7 columns. X and O take turns "
        "dropping a disc into a column that is not full, where it falls to the lowest empty cell. "
        "The first with four discs in a line wins: across, up and down, or diagonally. A full "
        "board with no such line is a draw.\n\n"
        + ". . . . . . .\n"
        * 4
        + ". . . O . . .\n. . O X X . .\n1 2 3 4 5 6 7\n"
        "You are X, and it is your turn.\nLegal moves: 1, 2, 3, 4, 5, 6, 7\n\n"
        "End your reply with <answer>MOVE</answer>, where MOVE is the number of a column."
    ]
    assert (
        "Column 4: X, O\nColumn 5: X\nColumn 6: empty"
        in GAME.prompt(GAME.parse("4453"), board="lists")[0]
    )


# The solver and the book


@pytest.mark.parametrize(
    "name", ["end-easy", "middle-easy", "middle-medium", "begin-easy", "begin-medium", "begin-hard"]
)
def test_the_solver_gives_every_score_of_the_standard_sets(name, outside_data):
    lines = (outside_data / "connect4" / f"{name}.txt").read_text().splitlines()
    values = AlphaBeta(GAME.rules).values(unwrap(GAME, GAME.parse(lines)))
    assert values.tolist() == [int(line.split()[1]) for line in lines]


def test_a_standard_set_is_a_file_of_positions(outside_data):
    path = outside_data / "connect4" / "end-easy.txt"
    solved = sparring.solve_file(GAME, path, detail="value", memory_mb=1).solutions.values()
    assert [each.value for each in solved] == [int(n) for n in path.read_text().split()[1::2]]


def test_every_first_move_has_its_known_value():
    found = sparring.evaluate(GAME, GAME.init())
    assert (found.action_values.tolist(), found.exact.all()) == ([[-2, -1, 0, 1, 0, -1, -2]], True)


@pytest.mark.parametrize("plies", [11, 12, 13])
def test_the_book_agrees_with_the_solver_alone(plies):
    positions = random_positions(GAME, 80, plies)
    alone = AlphaBeta(JittedRules("connect4", WithoutBook)).values(positions)
    assert AlphaBeta(GAME.rules).values(positions).tolist() == alone.tolist()
    assert {-1, 0, 1} <= set(np.sign(alone))


def test_a_position_that_the_book_lacks_is_searched():
    """No order of moves leads to it, since O has every disc of the bottom row."""
    positions = unwrap(GAME, GAME.parse("......./......./......./......./XXX.XXX/OOO.OOO"))
    first, taken = GAME.rules.unpack(positions)[0][0].tolist()
    assert book.moves_to_end(book.load(), first, taken) == book.MISSING
    alone = AlphaBeta(JittedRules("connect4", WithoutBook)).values(positions)
    assert AlphaBeta(GAME.rules).values(positions) == alone


@pytest.mark.parametrize(
    ("rows", "columns", "plies"), [(4, 4, 2), (5, 5, 10), (5, 6, 15), (6, 7, 26)]
)
def test_the_hooks_change_no_value(rows, columns, plies):
    game = sparring.make_game("connect4", rows=rows, columns=columns)
    lines = [each.actions[:plies] for each in some_games(game) if len(each.actions) > plies]
    positions = unwrap(game, game.parse(lines))
    assert len(positions) > 20
    unhooked = Minimax(game.rules, 512).values(positions)
    assert AlphaBeta(game.rules).values(positions).tolist() == unhooked.tolist()


def test_the_teacher_is_exact_from_the_first_move():
    env, rng = (
        gymnasium.make("sparring/Connect4-v0", teacher_depth=1, opponent="optimal", seat="first"),
        np.random.default_rng(0),
    )
    (_, info), over, lost = env.reset(seed=0), False, 0
    while not over:
        assert info["exact"]
        _, _, over, _, info = env.step(sample_actions(info["action_mask"], rng))
        lost += info["regret"]
    assert info["margin"] == 1 - lost < 0


def test_whole_games_are_graded_and_reviewed():
    grade = sparring.grade(GAME, "optimal", games=4, opening_moves=0)
    assert (grade.optimal_rate, grade.positions, grade.exploits) == (1, 4 * 41, ())
    review = sparring.review(GAME, sparring.play_games(GAME, "optimal", "win-block", games=4))
    assert all(all(each.exact) and len(each.exact) == len(each.moves) for each in review.games)
    assert [(each.player, each.discs_lost > 0) for each in review.players] == [
        ("optimal", False),
        ("win-block", True),
    ]


def test_exploit_beats_a_search_from_both_seats_and_names_the_fatal_move():
    found = sparring.exploit(GAME, "search:depth=2", seconds=8)
    assert min(found.margins) > 0
    assert all(each.fatal_move for each in found.attacks)


def test_the_exam_covers_every_phase_and_never_changes():
    positions, _, scores, _ = shipped_exam(GAME)
    assert len(set(identities(positions))) == len(positions) == 2000
    assert set(GAME.rules.moves_left(positions)) == set(range(5, 39))
    assert np.array_equal(AlphaBeta(GAME.rules).scores(positions[::23]), scores[::23])
    assert hashlib.sha256(positions.tobytes() + scores.tobytes()).hexdigest()[:8] == "6aa72828"


# Agents


def test_win_block_wins_or_else_blocks_or_else_plays_anywhere():
    agent = connect4.WinBlock(GAME)
    chances = agent.action_probabilities(unwrap(GAME, GAME.parse(["121212", "12121", "444444"])))
    assert (chances > 0).astype(int).tolist() == [[1] + [0] * 6] * 2 + [[1, 1, 1, 0, 1, 1, 1]]


@pytest.mark.parametrize("depth", [1, 2, 5, 8])
def test_a_search_sees_just_the_results_within_its_depth(depth):
    lines = [each.actions[:-back] for each in some_games() for back in (1, 2, 5, 7)]
    state = GAME.parse([line for line in lines if len(line) > 14])
    truth, found = (
        sparring.evaluate(GAME, state).action_values,
        move_values(GAME.rules.own, unwrap(GAME, state), depth),
    )
    discs, legal = state.observation.sum(axis=(1, 2, 3))[:, None], ~np.isnan(truth)
    # The number of the move that wins, in a game that is won.
    last = 43 - 2 * abs(truth) + (discs + (truth < 0)) % 2
    is_seen = (truth != 0) & (last - discs <= depth)
    assert is_seen.sum() > 20
    assert np.array_equal(
        (np.sign(found) * (abs(found) >= WIN))[legal], (np.sign(truth) * is_seen)[legal]
    )


def test_rated_spans_the_ladder_and_ends_at_optimal():
    elos = [level.elo for level in connect4.LEVELS]
    assert elos == sorted(elos)
    best = max(ratings.stored("connect4").values(), key=lambda rung: rung.elo)
    assert (best.agent, round(best.elo)) == ("optimal", elos[-1])
    low, high = sparring.rate(GAME, "rated:elo=600", precision=40, seed=7).interval
    assert low - 30 < 600 < high + 30


def test_other_sizes_get_only_the_agents_that_can_play_them():
    assert sparring.match("connect4:rows=4,columns=5", "optimal", "optimal", games=2).draws == 2
    for agent in ("optimal", "rated"):
        with pytest.raises(sparring.SparringError, match=f"{agent} does not play connect4:rows=7"):
            sparring.make_policy("connect4:rows=7", agent)
    with pytest.raises(sparring.SparringError, match="has no exam"):
        sparring.grade("connect4:rows=7", "random", exam=True)


def test_a_kaggle_agent_sees_kaggles_board(tmp_path):
    (tmp_path / "submission.py").write_text(
        "def helper(): pass\n"
        "def agent(observation, configuration):\n"
        "    assert (configuration.rows, configuration['columns']) == (6, 7)\n"
        "    assert observation.board[28:] == [0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 1, 2, 0, 0]\n"
        "    return observation['mark']\n"
    )
    name = f"{ROOT}/examples/connectx.py:load:path={tmp_path}/submission.py"
    assert sparring.make_policy(GAME, name)(GAME.parse("454").observation[0]) == 2


@pytest.mark.parametrize("name", ["connect4", "connect-4"])
def test_a_users_game_of_the_same_name_takes_its_place(name):
    from noughts import Noughts

    try:
        sparring.register_game(name, Noughts)
        game = pickle.loads(pickle.dumps(sparring.make_game(name)))
        assert gymnasium.make("sparring/Connect4-v0").action_space.n == game.action_count == 9
        assert sparring.match(game, "optimal", "optimal", games=2).draws == 2
        assert not league.stored_ratings([find_agent(game, "random")])
    finally:
        registry.register_built_in()
