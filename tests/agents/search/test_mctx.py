"""On the same inputs, and with no noise, the search is mctx's."""

import functools

import numpy as np
import pytest

import sparring
from helpers import midgame

jax, mctx = pytest.importorskip("jax"), pytest.importorskip("mctx")


@pytest.mark.parametrize(
    ("name", "plies", "method", "simulations"),
    [
        ("reversegam", 20, "gumbel", 50),
        ("reversegam-4x4", 6, "gumbel", 32),
        ("race-to-21", 9, "gumbel", 24),
        ("reversegam-4x4", 6, "puct", 32),
    ],
)
def test_visits_weights_and_values_agree(name, plies, method, simulations):
    game, count = sparring.make_game(name), 24
    state = midgame(game, plies, 2 * count)
    state = state[~state.terminated][:count]
    inputs = state.observation[0].size
    weights = (
        np.random.default_rng(0).normal(size=(inputs, game.action_count + 1)).astype(np.float32)
    )

    def network(observations, masks):
        outputs = observations.reshape(count, -1) @ weights / 5
        return np.where(masks, outputs[:, :-1], -1e9), np.tanh(outputs[:, -1])

    states = [state]  # mctx's embedding is an index into these, since our rules cannot be traced.

    def step(actions, numbers):
        before = sparring.State.concatenate([states[n][row] for row, n in enumerate(numbers)])
        states.append(after := game.step(before, actions))
        logits, values = network(after.observation, after.legal_action_mask)
        rewards, going = after.rewards[range(count), before.current_player], ~after.terminated
        return (
            np.float32([rewards, -1.0 * going, values * going]),
            logits,
            np.full(count, len(states) - 1, np.int32),
        )

    def recurrent(_, key, actions, numbers):
        shapes = (
            np.zeros((3, count), np.float32),
            np.zeros((count, game.action_count), np.float32),
            numbers,
        )
        (reward, discount, value), logits, numbers = jax.experimental.io_callback(
            lambda *given: step(*map(np.asarray, given)), shapes, actions, numbers
        )
        return mctx.RecurrentFnOutput(
            reward=reward, discount=discount, prior_logits=logits, value=value
        ), numbers

    logits, values = network(state.observation, state.legal_action_mask)
    root = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=np.zeros(count, np.int32))
    policy = {
        "gumbel": functools.partial(mctx.gumbel_muzero_policy, gumbel_scale=0),
        "puct": functools.partial(mctx.muzero_policy, dirichlet_fraction=0.0),
    }[method]
    theirs = policy(
        None,
        jax.random.key(0),
        root,
        recurrent,
        simulations,
        invalid_actions=~state.legal_action_mask,
    )
    ours, summary = (
        sparring.TreeSearch(network, simulations, method=method).run(game, state),
        theirs.search_tree.summary(),
    )

    assert np.array_equal(ours.visit_counts, summary.visit_counts)
    assert np.allclose(ours.action_weights, theirs.action_weights, atol=1e-3)
    assert np.allclose(ours.value, summary.value, atol=1e-5)
    if method == "gumbel":  # Only a proof overrules the choice. mctx's PUCT samples its own.
        for row in np.flatnonzero(ours.action != np.asarray(theirs.action)):
            results = np.sign(sparring.solve(game, state[row]).action_values)
            assert results[ours.action[row]] >= results[theirs.action[row]]
        assert np.mean(ours.action == np.asarray(theirs.action)) > 0.9
