"""The JAX environment's speed beside Pgx's, on one core. Needs the `peers` extra.

    python benchmarks/peers/jax_steps.py

Each plays the same recorded random games, and produces observations and masks at every step:
in one `jit` of a `scan` over a `vmap`, and with a call of `jit(vmap(step))` for each step.
"""

import functools

import jax
import numpy as np
import pgx
from timing import Work, pin_to_one_core, rate, report, side_by_side

import sparring

PLIES = 60


def replaying(env: pgx.Env, games: int, in_one_scan: bool) -> Work:
    records = sparring.play_games("reversegam", "random", "random", games=games, progress=False)
    recorded = np.array([(each.actions + (0,) * PLIES)[:PLIES] for each in records], np.int32).T
    start = jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.key(0), games))

    def play(state: pgx.State, actions: jax.Array) -> pgx.State:
        return jax.lax.scan(lambda now, row: (jax.vmap(env.step)(now, row), None), state, actions)[
            0
        ]

    scan, step, rows = jax.jit(play), jax.jit(jax.vmap(env.step)), jax.device_put(list(recorded))

    def replay() -> None:
        last = scan(start, recorded) if in_one_scan else functools.reduce(step, rows, start)
        jax.block_until_ready(last)

    return lambda: rate(games * PLIES, replay)


if __name__ == "__main__":
    pin_to_one_core()
    envs = sparring.make_jax("reversegam"), pgx.make("othello")
    for in_one_scan, how in ((True, "in one scan"), (False, "a call for each")):
        for games in (64, 1024, 16_384):
            ours, theirs = side_by_side(*(replaying(env, games, in_one_scan) for env in envs))
            report(f"JAX steps of {games:,} games, {how}", ours, "Pgx", theirs)
