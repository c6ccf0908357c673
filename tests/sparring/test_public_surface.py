"""What released programs and published figures rely on."""

import ast
import hashlib

import pytest

import sparring
from helpers import ROOT


def test_the_exports():
    assert " ".join(sparring.__all__) == (
        "IllegalMoveError Interrupted PolicyError PositionError SparringError TimeLimitError "
        "batched bench grade is_winning_sum make_aec make_policy make_sb3_vec match solve "
        "solve_file train"
    )
    assert all(callable(getattr(sparring, name)) for name in sparring.__all__)


@pytest.mark.parametrize(
    ("layer", "below"), [("envs", []), ("agents", ["envs"]), ("benchmarks", ["envs", "agents"])]
)
def test_imports_point_one_way(layer, below):
    allowed = tuple(f"sparring.{each}" for each in [layer, *below])
    modules = [
        path for path in (ROOT / layer).rglob("*.py") if path.name not in ("run.py", "speed.py")
    ]
    imported = {
        name
        for path in modules
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for name in (
            [node.module] if isinstance(node, ast.ImportFrom) else [a.name for a in node.names]
        )
        if name.startswith("sparring")
    }
    assert imported
    assert all(name.startswith(allowed) for name in imported)


@pytest.mark.kernels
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
    ],
)
def test_a_baseline_never_changes_how_it_plays(game, agent, digest):
    """Published win rates stay comparable only while these games stay the same."""
    moves = []
    games = 2 if agent == "expert" else 20
    sparring.match(
        game,
        agent,
        "random",
        games=games,
        opening_moves=2,
        on_game=lambda each: moves.append(each.actions),
    )
    assert hashlib.sha256(repr(moves).encode()).hexdigest()[:8] == digest
