"""REINFORCE against a baseline, with the whole of training in one `jit`. Needs the `jax` extra.

Run: python examples/train_jax.py [--updates N]
"""

import argparse

import jax
import jax.numpy as jnp

import sparring

GAMES, OPENING_MOVES, TURNS, HIDDEN, LEARNING_RATE = 256, 6, 31, 128, 3e-3
env = sparring.make_jax("reversegam")
opponent, init, step = map(jax.vmap, (env.policy("corner-best"), env.init, env.step))
at_random = jax.vmap(env.policy("random"))


def logits(weights, observations, masks):
    hidden = jax.nn.relu(observations.reshape(len(masks), -1) @ weights[0])
    return jnp.where(masks, hidden @ weights[1], -1e9)


def open_randomly(key):
    """From the one start position, the learner would learn a few lines by heart."""

    def ply(state, key):
        return step(state, at_random(jax.random.split(key, GAMES), state)), None

    seats, plies = jax.random.split(key)
    start = init(jax.random.split(seats, GAMES))
    return jax.lax.scan(ply, start, jax.random.split(plies, OPENING_MOVES))[0]


def reply(key, state):
    """The learner is player 0, whom `init` seats first or second at random."""
    after = step(state, opponent(jax.random.split(key, GAMES), state))
    keep = jax.vmap(
        lambda moves, new, old: jax.tree.map(lambda a, b: jnp.where(moves, a, b), new, old)
    )
    return keep((state.current_player == 1) & ~state.terminated, after, state)


def loss(weights, key):
    def turn(state, key):
        ours, theirs = jax.random.split(key)
        scores = jax.nn.log_softmax(logits(weights, state.observation, state.legal_action_mask))
        actions = jax.random.categorical(ours, scores)
        chosen = scores[jnp.arange(GAMES), actions] * ~state.terminated
        state = reply(theirs, step(state, actions))
        return state, (chosen, state.rewards[:, 0])

    opening, first, turns = jax.random.split(key, 3)
    state = reply(first, open_randomly(opening))
    log_probabilities, rewards = jax.lax.scan(turn, state, jax.random.split(turns, TURNS))[1]
    results = rewards.sum(axis=0)
    return -jnp.mean((results - results.mean()) * log_probabilities.sum(axis=0)), results.mean()


def update(carried, key):
    """One step of RMSprop."""
    weights, squares = carried
    slopes, result = jax.grad(loss, has_aux=True)(weights, key)
    squares = jax.tree.map(lambda old, slope: 0.9 * old + 0.1 * slope**2, squares, slopes)
    steps = jax.tree.map(lambda slope, square: slope / (jnp.sqrt(square) + 1e-6), slopes, squares)
    return (jax.tree.map(lambda w, s: w - LEARNING_RATE * s, weights, steps), squares), result


@jax.jit
def train(keys):
    weights = 0.1 * jax.random.normal(keys[0], (128, HIDDEN)), jnp.zeros((HIDDEN, env.num_actions))
    (weights, _), results = jax.lax.scan(
        update, (weights, jax.tree.map(jnp.zeros_like, weights)), keys
    )
    return weights, results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--updates", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    weights, results = train(jax.random.split(jax.random.key(arguments.seed), arguments.updates))
    print(f"mean result: {results[:10].mean():+.2f} at first, {results[-10:].mean():+.2f} at last")

    @sparring.batched(pad_to=1024)
    @jax.jit
    def reinforce(observations, masks):
        return logits(weights, observations, masks).argmax(axis=1)

    print(sparring.bench("reversegam", [reinforce], opening_moves=OPENING_MOVES))
