"""Self-play: games by tree search, and the policies and values that they teach."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sparring import Game, State, TreeSearch

from .devices import Server, Snapshot
from .replay import Samples, joined
from .settings import Settings

Endgame: TypeAlias = Callable[[State], tuple[NDArray[np.bool_], NDArray[Any], NDArray[Any]]]
"""Returns which positions it has solved, and their target policies and values."""


def self_play(
    game: Game,
    snapshot: Snapshot,
    settings: Settings,
    games: int,
    seed: int,
    endgame: Endgame | None = None,
) -> Samples:
    counts = list(map(len, np.array_split(range(games), min(settings.threads, games))))
    servers, stop = snapshot.servers(game, settings, len(counts), max(counts)), threading.Event()

    def play(server: Server, count: int, rng: np.random.Generator) -> Samples:
        search = TreeSearch(server, settings.simulations)
        return _play(game, search, endgame, settings, count, rng, stop)

    shares = zip(servers, counts, np.random.default_rng(seed).spawn(len(counts)), strict=True)
    with ThreadPoolExecutor(len(counts)) as pool:
        try:
            return joined([job.result() for job in [pool.submit(play, *each) for each in shares]])
        finally:
            stop.set()  # After an error or Ctrl-C, the other threads give up too.


def _play(
    game: Game,
    search: TreeSearch,
    endgame: Endgame | None,
    settings: Settings,
    games: int,
    rng: np.random.Generator,
    stop: threading.Event,
) -> Samples:
    state, rows = game.init(games), np.arange(games)
    opening = rng.integers(settings.random_moves + 1, size=games)
    returns, plies = np.zeros(games), list[tuple[Any, Any, Any, Samples]]()
    while len(rows) and not stop.is_set():
        masks, solved = state.legal_action_mask, np.zeros(len(rows), np.bool_)
        policies, values = np.empty(masks.shape, np.float32), np.empty(len(rows), np.float32)
        if endgame:
            solved, *exact = endgame(state)
            policies[solved], values[solved] = exact
        at_random = opening[rows] > len(plies)
        actions = _sample(np.where((solved & ~at_random)[:, None], policies, masks), rng)

        found = search.run(game, state[~solved], seed=int(rng.integers(2**63)), explore=True)
        actions[~solved] = np.where(at_random[~solved], actions[~solved], found.action)
        # The improved policy's value, which unlike `found.value` leaves out the moves refuted.
        weights = found.action_weights * (found.visit_counts > 0) + 1e-12 * found.visit_counts
        values[~solved] = (
            np.average(np.nan_to_num(found.action_values), 1, weights) if len(weights) else 0
        )
        policies[~solved] = found.action_weights
        decay = np.where(at_random | solved, 0, settings.trace_decay)
        samples, movers = Samples(state.observation, masks, policies, values), state.current_player

        state = game.step(state, actions)
        signs = np.where(state.current_player == movers, 1, -1)  # A player may move again.
        plies.append((rows, decay, signs, samples))
        returns[rows] = state.rewards[np.arange(len(rows)), state.current_player]
        rows, state = rows[~state.terminated], state[~state.terminated]

    for rows, decay, signs, samples in reversed(plies):
        later = signs * returns[rows]
        samples.values[:] = returns[rows] = (1 - decay) * samples.values + decay * later
    return joined([samples for *_, samples in plies])


def _sample(weights: NDArray[Any], rng: np.random.Generator) -> NDArray[np.int64]:
    """Sample an action for each row, in proportion to its weights."""
    totals = weights.cumsum(axis=1, dtype=float)
    drawn = rng.random((len(totals), 1)) * totals[:, -1:]
    actions: NDArray[np.int64] = (totals > drawn).argmax(axis=1)
    return actions
