"""The JAX environment's speed beside Pgx's, on one core. Needs the `peers` extra.

    python benchmarks/peers/jax_steps.py

Each plays the same recorded random games, in one `jit` of a `scan` over a `vmap`, and produces
observations and masks at every step.
"""

import jax
import numpy as np
import pgx

import sparring
from sparring.benchmarks.peers.timing import Work, pin_to_one_core, rate, report, side_by_side

PLIES = 60


def replaying(env: pgx.Env, games: int) -> Work:
    records = sparring.play_games("reversegam", "random", "random", games=games, progress=False)
    recorded = np.array([(each.actions + (0,) * PLIES)[:PLIES] for each in records], np.int32).T
    start = jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.key(0), games))

    def play(state: pgx.State, actions: jax.Array) -> pgx.State:
        return jax.lax.scan(lambda now, row: (jax.vmap(env.step)(now, row), None), state, actions)[
            0
        ]

    compiled = jax.jit(play)
    return lambda: rate(games * PLIES, lambda: jax.block_until_ready(compiled(start, recorded)))


if __name__ == "__main__":
    pin_to_one_core()
    for games in (64, 1024, 16_384):
        ours, theirs = side_by_side(
            replaying(sparring.make_jax("reversegam"), games), replaying(pgx.make("othello"), games)
        )
        report(f"JAX steps of {games:,} games", ours, "Pgx", theirs)
