"""`TreeSearch` beside mctx on Pgx, in one run on one core. Needs the `peers` and `torch` extras.

python benchmarks/peers/tree_search.py
"""

import time
from collections.abc import Iterator
from typing import Any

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

TREES = 256


def sparring_search(simulations: int) -> Work:
    game = sparring.make_game("reversegam")
    state = game.init(TREES)
    constant = (np.zeros((TREES, 65), np.float32), np.zeros(TREES, np.float32))
    for actions in midgame_actions():
        state = game.step(state, actions)
    search = sparring.TreeSearch(lambda observations, masks: constant, simulations)
    return lambda: rate(
        4 * TREES * simulations, lambda: [search.run(game, state, explore=True) for _ in range(4)]
    )


def mctx_search(simulations: int) -> Work:
    import jax
    import jax.numpy as jnp
    import mctx
    import pgx

    env = pgx.make("othello")
    step, values = jax.jit(jax.vmap(env.step)), jnp.zeros(TREES)
    state = jax.vmap(env.init)(jax.random.split(jax.random.key(0), TREES))
    for actions in midgame_actions():
        state = step(state, actions)

    def logits(state: Any) -> Any:
        return jnp.where(state.legal_action_mask, 0.0, -1e9)

    def recurrent(_: None, key: Any, actions: Any, before: Any) -> Any:
        after = step(before, actions)
        rewards = after.rewards[jnp.arange(TREES), before.current_player]
        discounts = jnp.where(after.terminated, 0.0, -1.0)
        return mctx.RecurrentFnOutput(
            reward=rewards, discount=discounts, prior_logits=logits(after), value=values
        ), after

    def search(key: Any, state: Any) -> Any:
        root = mctx.RootFnOutput(prior_logits=logits(state), value=values, embedding=state)
        found = mctx.gumbel_muzero_policy(
            None, key, root, recurrent, simulations, ~state.legal_action_mask
        )
        return found.action, found.action_weights

    jitted = jax.jit(search)
    return lambda: rate(
        TREES * simulations, lambda: jax.block_until_ready(jitted(jax.random.key(0), state))
    )


def midgame_actions() -> Iterator[Any]:
    game, rng = sparring.make_game("reversegam"), np.random.default_rng(0)
    state = game.init(TREES)
    for _ in range(20):
        yield (actions := random_actions(state.legal_action_mask, rng))
        state = game.step(state, actions)


def share_outside_the_network() -> float:
    """Of the time of AlphaZero's self-play on 8×8, with its usual settings."""
    from sparring.agents.learning.alphazero import algorithm

    game, settings, inside = sparring.make_game("reversegam"), algorithm.Settings(), list[float]()

    class Timed(algorithm.Network):
        def forward(self, *seen: Any) -> Any:
            began = time.perf_counter()
            answer = super().forward(*seen)
            inside.append(time.perf_counter() - began)
            return answer

    snapshot = algorithm.Snapshot(Timed(128, 65, settings.width, settings.blocks).eval(), "cpu", "")
    algorithm.self_play(game, snapshot, settings, 2, 0)
    inside.clear()
    games_a_second = rate(
        1, lambda: algorithm.self_play(game, snapshot, settings, settings.games_in_job, 0)
    )
    return 1 - sum(inside) * games_a_second


if __name__ == "__main__":
    pin_to_one_core()
    for simulations in (32, 128):
        ours, theirs = side_by_side(sparring_search(simulations), mctx_search(simulations))
        report(f"simulations, {simulations} for each move", ours, "mctx on Pgx", theirs)
    print(f"self-play's time outside the network: {share_outside_the_network():.1%}")
