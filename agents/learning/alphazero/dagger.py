"""DAgger (Ross et al., 2011): the student plays, and the teacher values all that it meets.

The student so learns to mend its own mistakes, which the teacher's games would never show it.
"""

import dataclasses
import functools
from collections.abc import Callable

import numpy as np

from sparring.agents.agent import Agent
from sparring.agents.learning.alphazero import algorithm
from sparring.agents.learning.alphazero.training import Defaults, Method, targets
from sparring.agents.learning.learner import TrainingRun
from sparring.agents.models.networks import NetworkAgent
from sparring.agents.search.move_values import check_teacher, evaluate, has_slow_teacher
from sparring.agents.search.solver import thread_solver
from sparring.core.errors import SparringError
from sparring.core.random_keys import training_keys
from sparring.games.arrays import OVER, Positions
from sparring.games.game import Game
from sparring.games.openings import after_moves, play_randomly
from sparring.games.play_loop import play_out
from sparring.games.rules import MOST_SOLVED

_FOR_SMALL_GAMES = {"width": 96, "blocks": 2, "batch_size": 256}
# Solving is slow, so each position is kept for good, and learned from many times.
_FOR_A_SLOW_TEACHER = {
    "games_in_round": 32,
    "games_in_job": 16,
    "buffer_share": 1.0,
    "buffer_rounds": 2000,
    "batch_size": 256,
    "reuse": 16.0,
}
_FOR_CONVOLUTIONS = {"width": 32, "blocks": 2, "games_in_round": 64, "batch_size": 256}
_FOR_A_GPU = {
    "games_in_round": 4096,
    "games_in_job": 1024,
    "half_precision": True,
    "batch_size": 4096,
    "reuse": 4.0,
}
_FOR_CONVOLUTIONS_ON_A_GPU = {"width": 128, "blocks": 6}


@dataclasses.dataclass(frozen=True)
class Settings(algorithm.TrainerSettings):
    teacher_depth: int = 2
    """How far the teacher looks ahead, in a game in which it estimates."""
    temperature: float = 1.0
    """A move whose margin is so much worse is taught to be e times less likely."""
    empties: int = 0
    """If it is not 0, only positions with at most so many moves left are learned."""
    width: int = 256
    blocks: int = 2
    games_in_round: int = 128
    games_in_job: int = 128
    reuse: float = 2.0
    value_weight: float = 0.5
    reverse_share: float = 1.0


def _usual_network(game: Game) -> str:
    """A perceptron learns more in a second, and convolutions learn more from a position."""
    return "conv" if has_slow_teacher(game) else "perceptron"


def _defaults(game: Game, network: str, on_gpu: bool) -> Defaults:
    is_quick, is_conv = thread_solver(game).estimates, network == "conv"
    return [
        (True, {"temperature": min(game.rules.max_margin / 12, 1000.0)}),
        (game.rules.reachable is not None, _FOR_SMALL_GAMES),
        (is_conv, _FOR_CONVOLUTIONS),
        (has_slow_teacher(game), _FOR_A_SLOW_TEACHER),
        (on_gpu and is_quick, _FOR_A_GPU),
        (on_gpu and is_quick and is_conv, _FOR_CONVOLUTIONS_ON_A_GPU),
    ]


def _make_play(run: TrainingRun, settings: Settings) -> Callable[..., algorithm.Samples]:
    game, start = run.game, run.game.rules.start()
    counts_moves = game.rules.moves_left(start) is not None
    if settings.empties and not counts_moves:
        raise SparringError(f"empties does not apply: {game.name} counts no moves left")
    if not settings.empties or (thread_solver(game).estimates and settings.empties > MOST_SOLVED):
        advice = "teach only its endgames, as with dagger:empties=12, or " * counts_moves
        check_teacher(game, start, settings.teacher_depth, f"{advice}use the learner alphazero")
    return functools.partial(_play, run.opponents)


def _play(
    opponents: list[Agent | None],
    game: Game,
    snapshot: algorithm.Snapshot,
    settings: Settings,
    games: int,
    seed: int,
) -> algorithm.Samples:
    (server,) = snapshot.servers(game, settings, 1, games)
    student = NetworkAgent(game, server, temperature=1)
    positions = _positions_met(student, opponents, games, settings.random_moves, seed)
    if settings.empties and (moves_left := game.rules.moves_left(positions)) is not None:
        positions = positions[moves_left <= settings.empties]
    margins = evaluate(game, positions, settings.teacher_depth).action_values
    taught = (each.astype(np.float32) for each in targets(game, margins, settings.temperature))
    seen = game.rules.observe(positions)
    return algorithm.Samples(seen.observations, seen.masks != 0, *taught)


def _positions_met(
    student: Agent, opponents: list[Agent | None], games: int, random_moves: int, seed: int
) -> Positions:
    """Play games from random openings and seats, and return where the student was to move."""
    rules, rng, keys = student.rules, np.random.default_rng(seed), training_keys(seed, 0, games)
    lines = play_randomly(rules, keys, random_moves)[1].tolist()
    lengths = rng.integers(random_moves + 1, size=games)
    openings = [line[:length] for line, length in zip(lines, lengths, strict=True)]
    opened = after_moves(rules, rules.start(games), openings)
    live = opened.positions[:, OVER] == 0
    agents = [student, *dict.fromkeys(filter(None, opponents))]
    others = rng.choice([agents.index(each or student) for each in opponents], games)
    seating = rng.permuted(np.stack([0 * others, others], axis=1), axis=1)
    plies = play_out(rules, agents, opened.take(live), keys[live], seating[live])
    return np.concatenate([rules.start(0), *(ply.positions for ply in plies if ply.player == 0)])


METHOD = Method("dagger", Settings, _defaults, _make_play, _usual_network)
