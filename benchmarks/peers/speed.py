"""Sparring's speed beside its peers', in one run on one core. Needs the `peers` extra.

    python benchmarks/peers/speed.py

Everything goes through public interfaces with all checks on, and produces observations and masks.
Environments replay recorded random games, so the cost of choosing moves is nobody's.
"""

import time
from typing import Any

import gymnasium
import numpy as np
from timing import (
    Work,
    pin_to_one_core,
    random_actions,
    rate,
    report,
    side_by_side,
)

import sparring

GAMES_AT_ONCE, STEPS = 1024, 256


def sparring_vector(name: str = "sparring/Reversegam-v0") -> Work:
    envs = gymnasium.make_vec(name, GAMES_AT_ONCE, opponent="self")
    rng, recorded = np.random.default_rng(0), []
    infos = envs.reset(seed=0)[1]
    for _ in range(STEPS):
        recorded.append(random_actions(infos["action_mask"], rng))
        infos = envs.step(recorded[-1])[4]

    def replay() -> None:
        for actions in recorded:
            envs.step(actions)

    def work() -> float:
        envs.reset(seed=0)
        return rate(GAMES_AT_ONCE * STEPS, replay)

    return work


def sparring_game() -> Work:
    game, rng, recorded = sparring.make_game("reversegam"), np.random.default_rng(0), []
    state = game.init(GAMES_AT_ONCE)
    for _ in range(60):
        recorded.append(random_actions(state.legal_action_mask, rng))
        state = game.step(state, recorded[-1])

    def replay() -> None:
        for _ in range(4):
            state = game.init(GAMES_AT_ONCE)
            for actions in recorded:
                state = game.step(state, actions)
                _ = state.observation, state.legal_action_mask, state.terminated

    return lambda: rate(4 * GAMES_AT_ONCE * len(recorded), replay)


def writing_the_outputs() -> float:
    """The floor: allocating and filling the arrays that one step returns, and nothing else."""
    envs = gymnasium.make_vec("sparring/Reversegam-v0", GAMES_AT_ONCE, opponent="self")
    envs.reset(seed=0)
    *arrays, infos = envs.step(np.full(GAMES_AT_ONCE, 19))
    templates: list[Any] = [*arrays, *infos.values()]

    def write() -> None:
        for _ in range(STEPS):
            for template in templates:
                np.empty_like(template).fill(0)

    return rate(GAMES_AT_ONCE * STEPS, write)


def pgx_vector() -> Work:
    import jax
    import pgx

    env = pgx.make("othello")
    step = jax.jit(jax.vmap(env.step))
    start = jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.key(0), GAMES_AT_ONCE))
    rng, recorded, state = np.random.default_rng(0), [], start
    for _ in range(60):  # One game each, which spares Pgx the cost of resetting.
        recorded.append(jax.device_put(random_actions(np.asarray(state.legal_action_mask), rng)))
        state = step(state, recorded[-1])

    def replay() -> None:
        state = start
        for actions in recorded:
            state = step(state, actions)
        jax.block_until_ready(state)

    return lambda: rate(GAMES_AT_ONCE * len(recorded), replay)


def envpool_vector() -> Work:
    import envpool

    envs = envpool.make_gymnasium("Othello-v1", num_envs=GAMES_AT_ONCE, num_threads=1)
    rng = np.random.default_rng(0)

    def work() -> float:
        infos, seconds = envs.reset()[1], 0.0
        for _ in range(60):
            actions = random_actions(infos["legal_action_mask"], rng).astype(np.int32)
            began = time.perf_counter()
            infos = envs.step(actions, infos["env_id"])[4]  # Its rows come back out of order.
            seconds += time.perf_counter() - began
        return GAMES_AT_ONCE * 60 / seconds

    return work


def aec_loop(env: Any) -> Work:
    recorded: list[tuple[int, ...]] = []
    sparring.match(
        "reversegam",
        "random",
        "random",
        games=100,
        on_game=lambda game: recorded.append(game.actions),
    )

    def replay() -> None:
        for game in recorded:
            env.reset()
            actions = iter(game)
            for _ in env.agent_iter():
                _, _, terminated, truncated, _ = env.last()
                env.step(None if terminated or truncated else next(actions))

    return lambda: rate(sum(map(len, recorded)), replay)


def sparring_matches() -> float:
    return rate(
        200_000,
        lambda: sparring.match("reversegam", "random", "random", games=200_000, progress=False),
    )


def openspiel_matches() -> float:
    import pyspiel

    game = pyspiel.load_game("othello")
    bots = [pyspiel.make_uniform_random_bot(player, player) for player in (0, 1)]
    return rate(
        1000,
        lambda: [
            pyspiel.evaluate_bots(game.new_initial_state(), bots, seed) for seed in range(1000)
        ],
    )


def compare_environments() -> None:
    import pyspiel
    import shimmy

    ours, floor, pgx, envpool = side_by_side(
        sparring_vector(), writing_the_outputs, pgx_vector(), envpool_vector()
    )
    report("self-play vector steps", ours, "Pgx", pgx)
    report("self-play vector steps", ours, "EnvPool", envpool)
    print(f"a step takes {floor / ours:.1f} times as long as merely writing its output arrays")
    ours, theirs = side_by_side(sparring_game(), sparring_vector())
    report("game.step", ours, "the vector environment", theirs)
    peer = shimmy.OpenSpielCompatibilityV0(pyspiel.load_game("othello"))
    ours, theirs = side_by_side(aec_loop(sparring.make_aec("reversegam")), aec_loop(peer))
    report("AEC steps", ours, "Shimmy", theirs)
    ours, theirs = side_by_side(sparring_matches, openspiel_matches)
    report("random games", ours, "OpenSpiel", theirs)


if __name__ == "__main__":
    pin_to_one_core()
    compare_environments()
