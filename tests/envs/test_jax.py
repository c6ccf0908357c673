"""The JAX environments, held to our rules and to Pgx's interface."""

import numpy as np
import pytest

import sparring
from helpers import BOOK, GAMES, sample_actions
from noughts import Noughts
from sparring import make_game
from sparring.agents.registry import find_agent

pytestmark = pytest.mark.extras


@pytest.fixture
def jax():
    pytest.importorskip("pgx")
    return pytest.importorskip("jax")


def started(jax, env, count):
    return jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.key(0), count))


@pytest.mark.parametrize("name", [*GAMES, "race-to-21:goal=30,moves=2+3+7"])
def test_it_follows_our_rules(jax, name):
    game, env, rng = make_game(name), sparring.make_jax(name), np.random.default_rng(0)
    step, theirs, ours = jax.jit(jax.vmap(env.step)), started(jax, env, 2000), game.init(2000)
    first = np.asarray(theirs.current_player)
    assert 900 < first.sum() < 1100
    while not ours.terminated.all():
        actions, going = sample_actions(ours.legal_action_mask, rng), ~ours.terminated
        theirs, ours = step(theirs, actions), game.step(ours, actions)
        assert np.array_equal(theirs.terminated, ours.terminated)
        assert np.array_equal(theirs.legal_action_mask, ours.legal_action_mask)
        assert np.array_equal(theirs.observation, ours.observation)
        assert np.array_equal((theirs.current_player ^ first)[going], ours.current_player[going])
        assert np.array_equal(
            theirs.rewards, np.where(first[:, None], ours.rewards[:, ::-1], ours.rewards)
        )


@pytest.mark.parametrize("name", ["race-to-21", "reversegam", "reversegam-4x6"])
def test_pgxs_own_checks(jax, name, monkeypatch):
    import pgx

    # Pgx 2.6 samples a single game's mask along axis 1, which fails for its own games too.
    sample = jax.jit(lambda key, mask: jax.random.categorical(key, jax.numpy.log(mask * 1.0)))
    monkeypatch.setitem(pgx.api_test.__globals__, "act_randomly", sample)

    env = sparring.make_jax(name)
    pgx.api_test(env, 2)
    assert isinstance(env, pgx.Env)
    assert (env.num_actions, env.observation_shape) == (
        env.game.action_count,
        env.game.observation_shape,
    )


def test_it_replaces_pgxs_othello(jax, tmp_path):
    import pgx
    from pgx.experimental import act_randomly, auto_reset

    def script(env):
        step, state, seen = (
            jax.jit(jax.vmap(auto_reset(env.step, env.init))),
            started(jax, env, 4),
            [],
        )
        for key in jax.random.split(jax.random.key(1), 70):
            state = step(
                state, act_randomly(key, state.legal_action_mask), jax.random.split(key, 4)
            )
            seen += [value for name, value in vars(state).items() if name[0] != "_"]
        pgx.save_svg(state, tmp_path / "board.svg")
        return seen, (tmp_path / "board.svg").read_text()

    (ours, our_picture), (theirs, picture) = map(
        script, (sparring.make_jax("reversegam"), pgx.make("othello"))
    )
    assert [(a.dtype, a.tolist()) for a in ours] == [(a.dtype, a.tolist()) for a in theirs]
    assert our_picture == picture


@pytest.mark.parametrize("name", ["race-to-21", "reversegam-6x6"])
def test_an_illegal_action_loses_and_a_slip_is_refused(jax, name):
    env = sparring.make_jax(name)
    before = started(jax, env, 4)
    after = jax.jit(jax.vmap(env.step))(before, np.array([-1, 2, 37, 2**30]))
    assert after.terminated.all()
    assert after.rewards[np.arange(4), before.current_player].tolist() == [-1] * 4
    with pytest.raises(sparring.SparringError, match="vmap it"):
        env.step(before, np.zeros(4, int))
    with pytest.raises(sparring.SparringError, match="unknown JAX policy"):
        env.policy("expert")


@pytest.mark.parametrize(
    ("name", "agents"),
    [
        ("reversegam", [*BOOK, "weighted", "search:depth=1"]),
        ("reversegam-6x6", ["search:depth=1"]),
        ("reversegam-4x6", BOOK),
        ("race-to-21", ["optimal", "optimal-stall"]),
    ],
)
def test_a_policy_chooses_among_the_moves_of_its_namesake(jax, name, agents):
    game, env, rng = make_game(name), sparring.make_jax(name), np.random.default_rng(0)
    step, states = jax.jit(jax.vmap(env.step)), [started(jax, env, 6)]
    while not states[-1].terminated.all():
        states.append(
            step(states[-1], sample_actions(np.asarray(states[-1].legal_action_mask), rng))
        )
    every = jax.tree.map(lambda *parts: np.concatenate(parts), *states)
    state = jax.tree.map(lambda whole: whole[~every.terminated], every)
    positions = game.rules.from_observations(state.observation.astype(np.int8))
    for agent in agents:
        policy = jax.jit(jax.vmap(jax.vmap(env.policy(agent), (0, None)), (None, 0)))
        actions = np.asarray(policy(jax.random.split(jax.random.key(0), 1000), state))
        shares = (actions[..., None] == np.arange(game.action_count)).mean(axis=1)
        expected = find_agent(game, agent).action_probabilities(positions)
        assert np.array_equal(shares > 0, expected > 0)
        assert abs(shares - expected).max() < 0.07


def test_a_game_in_numpy_is_refused():
    sparring.register_game("noughts", Noughts)
    with pytest.raises(sparring.SparringError, match="cannot trace"):
        sparring.make_jax("noughts")


def test_an_illegal_action_differs_from_pgxs_only_as_the_manual_says(jax):
    import pgx

    envs = sparring.make_jax("reversegam"), pgx.make("othello")
    before = started(jax, envs[0], 3)
    ours, theirs = (
        jax.jit(jax.vmap(env.step))(started(jax, env, 3), np.array([0, 27, 64])) for env in envs
    )
    for name in ("rewards", "terminated", "truncated", "legal_action_mask"):
        assert np.array_equal(getattr(ours, name), getattr(theirs, name))
    assert np.array_equal(ours.observation, before.observation)
    assert np.array_equal(ours.current_player, before.current_player)
    assert np.array_equal(theirs.current_player, 1 - before.current_player)
    assert theirs.observation[0, 0, 0].any()
