"""`sparring compile`.

Numba compiles a kernel at its first call, so this calls each one. A test checks for gaps.
"""

import contextlib
from typing import Any

import gymnasium
import numpy as np

import sparring
from sparring.agents.learning.alphazero import perceptron
from sparring.agents.learning.alphazero.agent import AlphaZeroAgent
from sparring.agents.learning.registry import LEARNERS
from sparring.agents.models.networks import NetworkAgent
from sparring.agents.registry import LOADERS
from sparring.agents.search.solver import thread_solver
from sparring.benchmarks.report.progress import progress_bar
from sparring.core.errors import SparringError
from sparring.games.game import Game
from sparring.games.registry import SPECS, spec_for


def compile_all() -> None:
    """Compile everything ahead, for a container image or a cluster."""
    games = [sparring.make_game(name) for name in SPECS]
    with progress_bar(True) as report:
        for number, game in enumerate(games):
            report(number / len(games), game.name)
            _play(game)
            _search(game)
            _train(game)
    perceptron.warm_up()
    _search_users_games()
    print("Everything is compiled.")


def _play(game: Game) -> None:
    envs = gymnasium.make_vec(game.spec.gymnasium_id, 2, opponent="random", opening_moves=1)
    infos = envs.reset(seed=0)[1]
    for _ in range(game.rules.max_plies):
        infos = envs.step(infos["action_mask"].argmax(axis=1))[-1]
    sparring.match(game, "random:epsilon=0.5", "random", games=2, progress=False)


def _search(game: Game) -> None:
    """Run every search near the end of a game, where even the slowest agents are quick."""
    played = sparring.play_games(game, "random", "random", games=2, progress=False)
    last = game.parse([record.actions[:-4] for record in played])
    state = last
    for _ in range(game.rules.max_plies):  # This also steps games that have ended.
        state = game.step(state, state.legal_action_mask.argmax(axis=1))
    for row in LOADERS:
        if row.form == "name" and row.plays(game):
            sparring.make_policy(game, row.kind)(last.observation)
    sparring.evaluate(game, last, depth=1)
    taught = gymnasium.make(game.spec.gymnasium_id, teacher_depth=1, empties=(2, 3))
    taught.step(taught.reset(seed=0)[1]["action_mask"].argmax())
    sparring.sample_positions(game, 1, empties=(2, 3))
    if thread_solver(game).estimates:
        for depth in (2, 3):
            sparring.evaluate(game, game.init(1), depth=depth)

    def network(_: Any, masks: Any) -> tuple[Any, Any]:
        return np.zeros(masks.shape), np.zeros(len(masks))

    NetworkAgent(game, network).act(game.rules.start(), np.zeros(1, np.uint64))
    for method in ("gumbel", "puct"):
        sparring.TreeSearch(network, simulations=2, method=method).run(game, last, explore=True)


class _Pile(sparring.Rules):
    """Take one stone or two. The last to take wins."""

    action_count = 2

    def start(self) -> Any:
        return [4]

    def legal_actions(self, boards: Any, players: Any) -> Any:
        return boards > [0, 1]

    def play(self, boards: Any, players: Any, actions: Any) -> Any:
        return boards - 1 - actions[:, None]

    def is_over(self, boards: Any, players: Any) -> Any:
        return boards[:, 0] == 0

    def result(self, boards: Any, players: Any) -> Any:
        return np.full(len(boards), -1)

    def observe(self, boards: Any, players: Any) -> Any:
        return boards


def _search_users_games() -> None:
    """The searches of `Rules` are compiled once for all games, so any game will do."""
    pile = Game(spec_for("pile", _Pile))
    sparring.match(pile, "mcts:simulations=2", "optimal", games=2, progress=False)


def _train(game: Game) -> None:
    for name, learner in LEARNERS.items():
        if not issubclass(learner, AlphaZeroAgent):  # Its searches are compiled above.
            with contextlib.suppress(SparringError):  # Not every learner takes every game.
                sparring.train(game, learner=name, games=8, progress=False)
