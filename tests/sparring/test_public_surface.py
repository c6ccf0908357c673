"""What released programs and published figures rely on."""

import hashlib

import pytest

import sparring


def test_the_exports():
    exported = """BenchResult Comparison CompiledRules Evaluation ExploitResult Game GameCollection
        GameRecord Grade IllegalMoveError Interrupted MatchResult PolicyError PositionError
        RatingResult Review Rules SearchResult Solution SolvedFile SparringError State Summary
        TimeLimitError TournamentResult TrainedAgent TreeSearch
        batched bench check_game compare evaluate exploit
        grade is_winning_sum load_result make_aec make_game make_jax make_parallel make_policy
        make_sb3_callback make_sb3_vec make_text match move_reward play_games questions rate
        read_games register_game review sample_positions solve solve_file summarize text_policy
        tool_environment torch_policy tournament train"""
    assert sparring.__all__ == exported.split()
    assert all(callable(getattr(sparring, name)) for name in sparring.__all__)


@pytest.mark.parametrize(
    ("game", "agent", "digest"),
    [
        ("race-to-21", "random", "0eeb5dc7"),
        ("race-to-21", "optimal", "eacc849c"),
        ("race-to-21", "optimal-stall", "8b26e955"),
        ("reversegam", "random", "0919185a"),
        ("reversegam", "worst", "58629f6f"),
        ("reversegam", "corner-best", "6ab89e75"),
        ("reversegam", "corner-side-best", "7e183896"),
        ("reversegam", "weighted", "73f20ea4"),
        ("reversegam", "weighted:epsilon=0.1", "054591c1"),
        ("reversegam", "mcts:simulations=30", "0f89a482"),
        ("reversegam", "search:depth=1", "60eb452b"),
        ("reversegam", "search:depth=4", "0decfb3b"),
        ("reversegam", "expert", "4e144ce4"),
        ("reversegam-4x6", "optimal", "7f7d5060"),
        ("reversegam", "master:depth=6", "1b9a266b"),
        ("reversegam", "master", "b29cc28f"),
        ("reversegam", "grandmaster", "f9cd41b2"),
        ("reversegam-6x6", "search:depth=4", "fef58a11"),
        ("reversegam-6x6", "optimal", "f80def2a"),
    ],
)
def test_a_baseline_never_changes_how_it_plays(game, agent, digest):
    """Published win rates stay comparable only while these games stay the same."""
    moves = []
    is_slow = agent in ("expert", "master", "grandmaster")
    games = 2 if is_slow or (game, agent) == ("reversegam-6x6", "optimal") else 20
    sparring.match(
        game,
        agent,
        "random",
        games=games,
        opening_moves=2,
        on_game=lambda each: moves.append(each.actions),
    )
    assert hashlib.sha256(repr(moves).encode()).hexdigest()[:8] == digest
